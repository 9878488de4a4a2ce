"""One step is told several times: in its own span, in the next chat's history, in a log, and by a guard.

Ids remove exact repeats. They cannot pair a tool span with its echo in a history, because call ids are
reused or missing and the two may reach different servers. That takes this little state per session.
"""

import zlib
from typing import Any

from msgspec import Struct, field

from emotrace.schemas.events import Event
from emotrace.schemas.stored.model_calls import CLOCK_SLACK, ModelCalls, owe, settle, take_call, thread_of

# The key in an event's metadata under which its source is described: origin, trace, span, parent, call.
OTEL = "otel"
_REMEMBERED = 64
_TOKENS = "tokens"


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
    # The other origins that have told of it.
    echoed: list[str] = []


class Echoes(Struct, omit_defaults=True):
    """One session's; `Echoes()` is a new session."""

    begun: bool = False
    chatted: bool = False
    # Tool spans have been seen to lack content that the histories hold.
    prefers_history: bool = False
    unpaired: list[_Sighting] = []
    # The latest trace in which a span stated the outcome, which the mere end of its root must not undo.
    judged: str = ""
    calls: ModelCalls = field(default_factory=ModelCalls)
    # What a guard or hook reports in this session, and telemetry need not: kinds of event, and tokens.
    guarded: list[str] = []
    # A checksum of the latest message that telemetry told.
    said: int = 0
    # The trace whose end is the latest event.
    ended: str = ""
    # The agent's own process reports its calls, so an MCP server's spans repeat them.
    called: bool = False


def is_echo(echoes: Echoes, event: Event) -> bool:
    """Whether to drop `event`. Call it once for each new id, and remember the id either way.

    An event that is kept gains its thread and the usage of the model call behind it. Where it is kept in
    place of a span that had no content, it takes on the span's status.
    """
    mark = event.metadata.get(OTEL) if event.metadata else None
    if not isinstance(mark, dict):
        return False
    origin = str(mark.get("origin"))
    if origin in ("usage", "total"):
        counts = _TOKENS not in echoes.guarded
        if counts and origin == "usage":
            take_call(echoes.calls, event, mark)
        elif counts and not echoes.calls.recent:
            # An agent's total counts only where its model calls are not traced.
            owe(echoes.calls, event, event.thread)
        return True
    told = _was_told(echoes, event, origin, mark)
    # A file's reader has dropped its echoes already, but they may yet come live.
    if event.imported:
        return False
    if not told:
        _complete(echoes, event, origin, mark)
    return told


def _complete(echoes: Echoes, event: Event, origin: str, mark: dict[str, Any]) -> None:
    echoes.ended = str(mark.get("trace", "")) if event.kind == "outcome" else ""
    if origin == "guard" and event.tokens:
        echoes.calls.owed.clear()
        _note_guarded(echoes, _TOKENS)
    if origin in ("tool", "chat"):
        event.thread = event.thread or thread_of(echoes.calls, event, mark)
    if echoes.calls.owed and event.kind != "user":
        settle(echoes.calls, event, everything=not event.thread)


def _was_told(echoes: Echoes, event: Event, origin: str, mark: dict[str, Any]) -> bool:
    trace = str(mark.get("trace", ""))
    if origin == "end":
        again = trace == echoes.judged or (trace == echoes.ended and event.outcome == "unknown")
        return not echoes.begun or (again and bool(trace)) or "outcome" in echoes.guarded
    if origin == "verdict":
        echoes.judged = trace
    begun, echoes.begun = echoes.begun, True
    if origin == "opening":
        return begun
    if event.kind == "tool":
        if origin == "served" and (echoes.chatted or echoes.called):
            return True
        echoes.called |= origin != "served"
        return _pairs_off(echoes, event, origin, mark)
    checksum = zlib.crc32(f"{event.kind} {event.text.strip()}".encode())
    if origin == "guard":
        first = event.kind not in echoes.guarded
        _note_guarded(echoes, event.kind)
        return first and event.kind != "outcome" and echoes.said == checksum
    echoes.chatted |= origin == "chat"
    if (origin == "agent" and echoes.chatted) or (event.kind in echoes.guarded and origin != "verdict"):
        return True
    echoes.said = checksum
    return False


def _note_guarded(echoes: Echoes, what: str) -> None:
    if what not in echoes.guarded:
        echoes.guarded.append(what)


def _pairs_off(echoes: Echoes, event: Event, origin: str, mark: dict[str, Any]) -> bool:
    call, parent = str(mark.get("call") or ""), str(mark.get("parent", ""))
    blank = event.input is None and event.output is None
    deferred = blank and origin == "tool" and echoes.prefers_history and "tool" not in echoes.guarded
    if origin == "guard":
        _note_guarded(echoes, "tool")
    new = _Sighting(
        origin, event.tool, call, parent, event.time or 0.0, event.ok, event.duration, blank, deferred
    )
    span = mark.get("span")
    for index, old in enumerate(echoes.unpaired):
        if old.parent == span and old.origin == origin == "tool" and old.tool == new.tool:
            # Two instrumentations wrapped the same call.
            old.call, old.parent = call or old.call, parent
            return True
        if origin != old.origin and origin not in old.echoed and _is_same_call(old, new):
            old.echoed.append(origin)
            origins = {old.origin, *old.echoed}
            if {"tool", "chat"} <= origins and ("guard" in origins or "tool" not in echoes.guarded):
                del echoes.unpaired[index]
            echoes.prefers_history |= origin == "chat" and old.origin == "tool" and old.blank and not blank
            stands_in, old.deferred = old.deferred, False
            if stands_in:
                event.ok = False if old.ok is False else event.ok
                event.duration = old.duration
            return not stands_in
    echoes.unpaired.append(new)
    del echoes.unpaired[:-_REMEMBERED]
    return deferred


def _is_same_call(old: _Sighting, new: _Sighting) -> bool:
    # A history cannot hold the result of a call that ended after the chat began.
    if old.origin == "chat" and new.origin != "guard" and new.time > old.time + CLOCK_SLACK:
        return False
    if old.call and new.call:
        return old.call == new.call
    # A client may put the MCP server's name before the tool's.
    return new.tool.endswith(old.tool) if old.origin == "served" else old.tool == new.tool
