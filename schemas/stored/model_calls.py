"""A session's traced model calls: what each used, and which of them ran side by side.

A call that only asks for a tool gives no event, and the tool's span may reach another server. So its
usage travels in an event of its own, waits here, and goes onto the next step.
"""

from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from emotrace.schemas.events import Event, Usage

_RECENT = 8
_THREADS = 32
# Clocks of some SDKs give a span's start in whole milliseconds.
CLOCK_SLACK = 0.002


class _ModelCall(Struct, array_like=True):
    span: str
    parent: str
    # The parent span, or the run of a subgraph.
    scope: str
    start: float
    end: float
    tokens: int
    name: str = ""


class _Owed(Struct, array_like=True):
    thread: str
    tokens: int
    usage: Usage | None
    model: str
    cost: float | None


class ModelCalls(Struct, omit_defaults=True):
    recent: list[_ModelCall] = []
    owed: list[_Owed] = []
    # The first agent that was named, which is taken for the main one.
    main: str = ""
    # Scopes whose model calls overlapped another's.
    concurrent: list[str] = []


def thread_name(agent: str, scope: str) -> str:
    return f"{agent or 'agent'}#{scope[-6:]}"


def thread_of(calls: ModelCalls, event: Event, mark: dict[str, Any]) -> str:
    """For a step whose agent's span has not come yet."""
    agent, scope = str(mark.get("agent", "")), _scope(mark)
    calls.main = calls.main or agent
    if scope in calls.concurrent:
        return thread_name(agent, scope)
    # An agent that was handed the conversation still hears the person.
    return "" if agent == calls.main or event.kind == "user" else agent


def take_call(calls: ModelCalls, event: Event, mark: dict[str, Any]) -> None:
    """Keep a model call's usage, unless another span around it or inside it has told it."""
    span, parent, start = str(mark.get("span", "")), str(mark.get("parent", "")), mark.get("start")
    end = event.time or 0.0
    new = _ModelCall(
        span, parent, _scope(mark), start if isinstance(start, float) else end, end, event.tokens or 0
    )
    new.name = str(mark.get("name", ""))
    for old in calls.recent:
        if _is_same(old, new):
            old.span, old.parent = (span, old.parent) if old.span == parent else (old.span, parent)
            return
    beside = {old.scope for old in calls.recent if old.scope != new.scope and _overlap(old, new)}
    if beside:
        calls.concurrent += sorted({new.scope, *beside}.difference(calls.concurrent, [""]))
        del calls.concurrent[:-_THREADS]
    calls.recent.append(new)
    del calls.recent[:-_RECENT]
    owe(calls, event, event.thread or thread_of(calls, event, mark))


def owe(calls: ModelCalls, event: Event, thread: str) -> None:
    same = next((owed for owed in calls.owed if owed.thread == thread), None)
    if same or len(calls.owed) == _THREADS:
        _add(same or calls.owed[0], event)
    else:
        calls.owed.append(_Owed(thread, event.tokens or 0, event.usage, event.model, event.cost))


def settle(calls: ModelCalls, event: Event, everything: bool) -> None:
    """Move the usage that waits for the event's thread, or all of it, onto the event."""
    for owed in [owed for owed in calls.owed if everything or owed.thread == event.thread]:
        calls.owed.remove(owed)
        _add(event, owed)


def _add(total: Event | _Owed, more: Event | _Owed) -> None:
    total.tokens = (total.tokens or 0) + (more.tokens or 0)
    total.model = more.model or total.model
    if more.cost is not None:
        total.cost = (total.cost or 0.0) + more.cost
    if more.usage:
        pairs = zip(astuple(total.usage or Usage()), astuple(more.usage), strict=True)
        total.usage = Usage(*map(sum, pairs))


def _scope(mark: dict[str, Any]) -> str:
    return str(mark.get("scope") or mark.get("parent", ""))


def _is_same(old: _ModelCall, new: _ModelCall) -> bool:
    if not new.span:
        return False
    # Two instrumentations that do not know of each other name their spans differently.
    enclosed = (old.start - new.start) * (old.end - new.end) <= CLOCK_SLACK**2
    twins = old.name != new.name and old.tokens == new.tokens and enclosed and _overlap(old, new)
    return old.parent == new.span or old.span == new.parent or twins


def _overlap(old: _ModelCall, new: _ModelCall) -> bool:
    return min(old.end, new.end) - max(old.start, new.start) > CLOCK_SLACK
