"""Traces tell of one step several times: in its own span, in the next chat's history, in the agent's span.

Ids remove exact repeats. They cannot pair a tool span with its echo in a history, because call ids are
reused or missing and the two may reach different servers. That takes this little state per session.
"""

from typing import Any

from msgspec import Struct

from emotrace.schemas.events import Event

# The key in an event's metadata under which its span is described: origin, span, parent, call.
OTEL = "otel"
_REMEMBERED = 64


class _Sighting(Struct, array_like=True):
    origin: str
    tool: str
    call: str
    parent: str
    time: float
    ok: bool | None
    duration: float | None
    # Without arguments or result.
    blank: bool
    # Dropped in favour of its echo.
    deferred: bool


class Echoes(Struct, omit_defaults=True):
    """One session's; `Echoes()` is a new session."""

    begun: bool = False
    chatted: bool = False
    # Tool spans have been seen to lack content that the histories hold.
    prefers_history: bool = False
    unpaired: list[_Sighting] = []
    # The latest trace in which a span stated the outcome, which the mere end of its root must not undo.
    judged: str = ""


def is_echo(echoes: Echoes, event: Event) -> bool:
    """Whether to drop `event`. Call it once for each new id, and remember the id either way.

    Where an echo is kept in place of a span that had no content, it takes on the span's status.
    """
    mark = event.metadata.get(OTEL) if event.metadata else None
    # A file's reader has dropped its echoes already, but they may yet come live.
    return isinstance(mark, dict) and _was_told(echoes, event, mark) and not event.imported


def _was_told(echoes: Echoes, event: Event, mark: dict[str, Any]) -> bool:
    origin = mark.get("origin")
    if origin == "end":
        return not echoes.begun or echoes.judged == mark.get("trace")
    if origin == "verdict":
        echoes.judged = str(mark.get("trace", ""))
    echoes.begun = True
    if event.kind == "tool":
        return _pairs_off(echoes, event, mark)
    echoes.chatted |= origin == "chat"
    return origin == "agent" and echoes.chatted


def _pairs_off(echoes: Echoes, event: Event, mark: dict[str, Any]) -> bool:
    origin, call, parent = (str(mark.get(name, "")) for name in ("origin", "call", "parent"))
    blank = event.input is None and event.output is None
    deferred = blank and origin == "tool" and echoes.prefers_history
    new = _Sighting(
        origin, event.tool, call, parent, event.time or 0.0, event.ok, event.duration, blank, deferred
    )
    for index, old in enumerate(echoes.unpaired):
        if old.origin == origin == "tool" and old.tool == new.tool and old.parent == mark.get("span"):
            # Two instrumentations wrapped the same call.
            old.call, old.parent = call or old.call, parent
            return True
        same_call = old.call == call if old.call and call else old.tool == new.tool
        # A history cannot hold the result of a call that ended after the chat began.
        in_time = origin == "chat" or new.time <= old.time
        if old.origin != origin and same_call and in_time:
            del echoes.unpaired[index]
            echoes.prefers_history |= origin == "chat" and old.blank and not blank
            if old.deferred:
                event.ok = False if old.ok is False else event.ok
                event.duration = old.duration
            return not old.deferred
    echoes.unpaired.append(new)
    del echoes.unpaired[:-_REMEMBERED]
    return deferred
