"""Reading sessions: one episode, a session's present state, and pages of episodes."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Response
from pydantic import Field
from redis import Redis

from emotrace.errors import EmotraceError
from emotrace.recall.answers.offers import read_offers
from emotrace.schemas.events import Outcome
from emotrace.schemas.masking import mask_shared
from emotrace.schemas.requests import Body, Name, PageSize
from emotrace.schemas.states import State, Step
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.schemas.stored.troubles import Trouble
from emotrace.schemas.times import format_time
from emotrace.scoring.episode import trajectory
from emotrace.server import answers
from emotrace.server.access import Reader
from emotrace.server.services import App, Services, as_json
from emotrace.store.episodes import read_episode, read_later_alerts
from emotrace.store.fleet import decode_alerts, read_running
from emotrace.store.keys import SubjectKeys, subject_keys
from emotrace.store.sessions import MOST_STEPS, read_now, read_sessions, session_names

router = APIRouter(tags=["read"])

# The stored arc of a running session is renewed only at a new state, so these are read afresh.
_RUNNING_COMPARED = 2_000

# The name of an episode, its session, and what the page adds to its summary.
_Row = tuple[str, SessionRecord, dict[str, Any]]


class _EpisodeListing(Body):
    subject: Name
    state: State | None = Field(None, description="Only those that passed through this state.")
    outcome: Outcome | None = None
    like: Name | None = Field(None, description="A session; those with the most similar arcs come first.")
    cursor: str | None = None
    limit: PageSize = 100


@router.get("/v1/now", response_model=answers.Now)
def get_now(app: App, caller: Reader, subject: Name, session: Name) -> Response:
    """A session's present state and advice: the Redis lookup, over HTTP."""
    return as_json(
        read_now(app.redis, subject_keys(caller.tenant, subject), session, caller.settings.mask_personal)
    )


@router.get("/v1/episode", response_model=answers.Episode)
def get_episode(
    app: App,
    caller: Reader,
    subject: Name,
    session: Name,
    last: Annotated[
        int, Query(ge=1, le=MOST_STEPS, description="Only this many of the latest `steps` and `states`.")
    ] = MOST_STEPS,
) -> Response:
    """The record of one session. An unknown session is one of no events."""
    where, personal = subject_keys(caller.tenant, subject), caller.settings.mask_personal
    stored, now = read_episode(app.redis, where, session, last)
    held, steps, later_alerts = stored.session or SessionRecord(), stored.steps, stored.later_alerts
    # A session stored before calls were counted has only its steps to show them.
    held.tracker.tool_calls = max(held.tracker.tool_calls, sum(step.kind == "tool" for step in steps))
    held.tracker.failed_calls = max(held.tracker.failed_calls, sum(step.failed for step in steps))
    # Steps that an earlier release stored have no risk.
    scored = held.tracker.steps > 0
    return as_json(
        summary(where, session, held, later_alerts)
        | {
            "states": [_state(step, scored) for step in steps if step.reading],
            "steps": [_step(step) for step in steps],
            "trajectory": trajectory(held.tracker).tolist() if held.tracker.reading else None,
            "advice": mask_shared(now.get(b"advice", b"").decode(), personal),
            "withheld": bool(held.withheld),
            "offers": read_offers(app.redis, where, held, now, personal),
            "troubles": [_trouble(trouble) for trouble in held.troubles.met.values()],
        }
    )


@router.get("/v1/episodes", response_model=answers.Episodes)
def get_episodes(app: App, caller: Reader, listing: Annotated[_EpisodeListing, Query()]) -> Response:
    """A subject's episodes, by the name of their session."""
    where = subject_keys(caller.tenant, listing.subject)
    state, like, cursor, limit = listing.state, listing.like, listing.cursor, listing.limit
    rows = _by_name(app.redis, where, cursor) if like is None else _by_arc(app, where, like, cursor)
    matching = (
        (name, held, more)
        for name, held, more in rows
        if (state is None or state in held.tracker.states) and listing.outcome in (None, held.tracker.outcome)
    )
    page = list(islice(matching, limit + 1))
    alerts = read_later_alerts(app.redis, where, [name for name, _, _ in page])
    episodes = [
        summary(where, name, held, own) | more for (name, held, more), own in zip(page, alerts, strict=False)
    ]
    return as_json(
        {"episodes": episodes[:limit], "next": page[limit - 1][0].encode().hex() if page[limit:] else None}
    )


def summary(
    where: SubjectKeys, name: str, session: SessionRecord, later_alerts: bytes | None = None
) -> dict[str, Any]:
    """`later_alerts` are those that `remember` raised, as stored."""
    tracker = session.tracker
    alerts = tracker.alerts + (decode_alerts(later_alerts) if later_alerts else [])
    return {
        "subject": where.subject,
        "session": name,
        "state": tracker.reading and tracker.reading.state,
        "intensity": tracker.reading and tracker.reading.intensity,
        "visited": tracker.states,
        "stuck": tracker.stuck,
        "events": tracker.events,
        "tool_calls": tracker.tool_calls,
        "failed_calls": tracker.failed_calls,
        "tokens": tracker.tokens,
        "outcome": tracker.outcome,
        "closed": tracker.closed,
        "goal": session.attempt.goal,
        "context": msgspec.to_builtins(tracker.context),
        "updated": format_time(session.arrived) if tracker.events else None,
        "alerts": msgspec.to_builtins(sorted(alerts, key=lambda alert: alert.position)),
        "alerts_dropped": max(0, tracker.alerts_raised - len(tracker.alerts)),
    }


def _state(step: Step, scored: bool) -> dict[str, Any]:
    return {
        "event": step.event,
        **msgspec.to_builtins(step.reading),
        **({"risk": step.risk} if scored else {}),
    }


def _step(step: Step) -> dict[str, Any]:
    fields = {
        name: getattr(step, name) for name in ("event", "kind", "tool", "failed", "text", "output", "risk")
    }
    return fields | {"time": None if step.time is None else format_time(step.time)}


def _trouble(trouble: Trouble) -> dict[str, Any]:
    names = ("signature", "error", "tool", "event", "own", "loop", "over", "failures", "steps", "tokens")
    return {name: getattr(trouble, name) for name in names} | {"repaired": trouble.repaired}


def _after(cursor: str | None) -> str | None:
    try:
        return bytes.fromhex(cursor).decode() if cursor else None
    except ValueError:
        raise EmotraceError('"cursor" is not one that a page gave; pass its "next" unchanged') from None


def _by_name(redis: Redis, where: SubjectKeys, cursor: str | None) -> Iterator[_Row]:
    for names in session_names(redis, where, _after(cursor)):
        yield from ((name, held, {}) for name, held in read_sessions(redis, where, names).items())


def _by_arc(app: Services, where: SubjectKeys, like: str, cursor: str | None) -> Iterator[_Row]:
    model, after = read_sessions(app.redis, where, [like]).get(like), _after(cursor)
    if not model or not model.tracker.reading:
        return
    arc = trajectory(model.tracker)
    with app.indexes.open(where) as index:
        similarity = dict(index.similar_arcs(arc))
    running = read_running(app.redis, where, range(app.log.partitions["events"]))[:_RUNNING_COMPARED]
    for name, held in read_sessions(app.redis, where, running).items():
        if held.tracker.reading:
            similarity[name] = float(trajectory(held.tracker) @ arc)
    names = sorted(similarity.keys() - {like}, key=lambda name: (-similarity[name], name))
    if after is not None and after not in names:
        raise EmotraceError('the episode that "cursor" names is gone; ask for the first page again')
    for start in range(0 if after is None else names.index(after) + 1, len(names), 200):
        for name, held in read_sessions(app.redis, where, names[start : start + 200]).items():
            yield name, held, {"similarity": similarity[name]}
