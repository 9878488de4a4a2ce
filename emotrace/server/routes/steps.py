"""/v1/step: record what an agent just did, and answer with what follows from it."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from emotrace import metrics
from emotrace.schemas.checking import check_events, event_schema
from emotrace.schemas.events import Event
from emotrace.schemas.requests import Name
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.server.access import Caller, Reader, ReaderAndWriter
from emotrace.server.answers import Accepted, AlertView, Now, or_pending
from emotrace.server.bodies import event_values, read_body
from emotrace.server.budget import within_budget
from emotrace.server.services import App, Services, as_json
from emotrace.store.backend.checkpoints import checkpoint_field, read_checkpoint
from emotrace.store.keys import subject_keys
from emotrace.store.seen import have_been_seen
from emotrace.store.sessions import read_now, read_sessions
from emotrace.store.traces import note_guarded
from emotrace.streams.scopes import has_passed
from emotrace.streams.topics import Topic

router = APIRouter()

_MOST_EVENTS = 1_000
# How long a step that raised an alert waits for `advise`. What comes later is in the next step's answer.
_ADVICE_SECONDS = 0.015
_TOTALS = ("risk", "steps", "wasted_steps", "tokens", "wasted_tokens")
_EVENT = event_schema() | {"required": ["subject", "session"]}
_BODY = {"oneOf": [_EVENT, {"type": "array", "items": _EVENT, "minItems": 1, "maxItems": _MOST_EVENTS}]}
_Timeout = Annotated[float, Query(ge=0, le=120, description="Seconds to wait for the state.")]


class StepAnswer(Now, Accepted):
    current: bool = Field(description="False, with 202, if the step is recorded but has not been read yet.")
    alert: AlertView | None = Field(
        description="The alert that this step raised, or else a standing `stuck`."
    )
    risk: float
    steps: int
    wasted_steps: int
    tokens: int
    wasted_tokens: int


@router.post(
    "/v1/step",
    response_model=StepAnswer,
    responses=or_pending(StepAnswer),
    tags=["write"],
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _BODY}}}},
)
async def post_step(
    request: Request,
    app: App,
    caller: ReaderAndWriter,
    budget: Annotated[
        int | None, Query(ge=1, description="Cut the advice to so many tokens, estimated on the high side.")
    ] = None,
    timeout: _Timeout = 5,
) -> Response:
    """Record a finished call, or an array of one session's events, and answer with the state after them.

    `kind` may be left out of a tool call. It waits for this session's events alone, never for embedding.
    """
    deadline = time.monotonic() + timeout
    events, rejected = await read_body(request, partial(_take, app, caller))
    look = partial(_look, app, caller.tenant, events, budget)
    answer = await _poll(app, partial(look, only_current=True), deadline)
    current = answer is not None
    answer = answer or await run_in_threadpool(look, only_current=False) or {}
    alert = answer["alert"]
    if alert and alert["kind"] == "stuck" and alert["event"] in {event.id for event in events}:
        soon = min(deadline, time.monotonic() + _ADVICE_SECONDS)
        if not answer["advice"]:
            advised = partial(_advice, app, caller.tenant, events[0], budget)
            answer["advice"] = await _poll(app, advised, soon) or ""
    counts = {"accepted": len(events), "rejected": rejected, "current": current}
    return as_json(counts | answer, 200 if current else 202)


@router.get("/v1/step", response_model=Now, tags=["read"])
async def get_step(app: App, caller: Reader, subject: Name, session: Name, timeout: _Timeout = 5) -> Response:
    """As `/v1/now`, once the session's events that were accepted so far have been read.

    A stuck session also waits for its fixes, for at most an eighth of `timeout`.
    """
    deadline, key = time.monotonic() + timeout, (caller.tenant, subject)
    read = partial(read_now, app.redis, subject_keys(*key), session)
    await _caught_up(app, "events", (*key, session), deadline)
    now = await run_in_threadpool(read)
    if now["stuck"]:
        await _caught_up(app, "alerts", key, min(deadline, time.monotonic() + timeout / 8))
        now = await run_in_threadpool(read)
    return as_json(now)


async def _caught_up(app: Services, topic: Topic, key: tuple[str, ...], deadline: float) -> None:
    place = topic, app.partition(topic, *key)
    end, field = (await run_in_threadpool(app.log.ends))[place], checkpoint_field(*place)

    def passed() -> bool | None:
        return has_passed(app.redis, field, read_checkpoint(app.redis, field)[0], end, [key]) or None

    await _poll(app, passed, deadline)


def _take(app: Services, caller: Caller, body: bytes) -> tuple[list[Event], list[dict[str, Any]]]:
    values = event_values(body, _MOST_EVENTS)
    events, rejected = check_events(
        {"kind": "tool"} | value if isinstance(value, dict) else value for value in values
    )
    metrics.REJECTS.labels("api").inc(len(rejected))
    if not events:
        raise HTTPException(422, rejected[0]["reason"] if rejected else "the body holds no event")
    if len({(event.subject, event.session) for event in events}) > 1:
        raise HTTPException(422, "a step's events are of one subject and session; send others to /v1/events")
    app.accept(caller.tenant, caller.settings, events, live=True)
    note_guarded(app.redis, caller.tenant, events)
    return events, rejected


def _look(
    app: Services, tenant: str, events: list[Event], budget: int | None, only_current: bool
) -> dict[str, Any] | None:
    where, session = subject_keys(tenant, events[0].subject), events[0].session
    ids = [event.id for event in events]
    if only_current and not have_been_seen(app.redis, where, ids):
        return None
    now = read_now(app.redis, where, session)
    record = read_sessions(app.redis, where, [session]).get(session) or SessionRecord()
    raised = [alert for alert in record.tracker.alerts if alert.event in ids and not alert.cleared]
    alert = min(raised, key=lambda alert: alert.kind != "stuck", default=record.stuck_alert)
    totals = {name: getattr(record.tracker, name) for name in _TOTALS}
    return now | totals | {"advice": _cut(now["advice"], budget), "alert": msgspec.to_builtins(alert)}


def _advice(app: Services, tenant: str, event: Event, budget: int | None) -> str | None:
    now = read_now(app.redis, subject_keys(tenant, event.subject), event.session)
    return _cut(now["advice"], budget) or None


def _cut(advice: str, budget: int | None) -> str:
    return advice if budget is None else within_budget(advice, budget)


async def _poll(app: Services, read: Callable[[], Any], deadline: float) -> Any:
    """What `read` first gives other than None; None if the time runs out."""
    pause = 0.001
    while True:
        await asyncio.sleep(pause)
        value = await run_in_threadpool(read)
        if value is not None or time.monotonic() >= deadline or app.closing.is_set():
            return value
        pause = min(pause * 1.2, 0.05)
