"""Reading across a tenant's subjects: its sessions by state, and the subjects themselves."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field
from redis import Redis

from emotrace.schemas.requests import Body, Label, Name, PageSize
from emotrace.schemas.states import State
from emotrace.schemas.times import format_time
from emotrace.server.access import Reader
from emotrace.server.answers import Answer, EpisodeSummary
from emotrace.server.routes.episodes import summary
from emotrace.server.services import App, as_json
from emotrace.store.episodes import read_episodes
from emotrace.store.fleet import FilteredFleet, Fleet, read_subjects
from emotrace.store.keys import SubjectKeys, subject_keys
from emotrace.store.sessions import GROUPS

router = APIRouter(tags=["read"])

_RECENT = 24


class _SessionListing(Body):
    group: State | Literal["stuck", "none"] | None = Field(None, description="Only this group's sessions.")
    subject: Name | None = None
    name: Label = Field("", description="Text that SUBJECT/SESSION must hold, in any case.")
    running: bool = Field(False, description="Only those with no outcome that have not fallen idle.")
    offset: int = Field(0, ge=0, le=10**9)
    limit: PageSize = 50


class FleetSession(EpisodeSummary):
    recent: list[State]


class FleetPage(Answer):
    counts: dict[str, int]
    sessions: list[FleetSession]


class SubjectRow(Answer):
    subject: str
    sessions: int
    updated: str


class Subjects(Answer):
    subjects: list[SubjectRow]
    total: int


@router.get("/v1/fleet", response_model=FleetPage)
def get_fleet(app: App, caller: Reader, asked: Annotated[_SessionListing, Query()]) -> Response:
    """The tenant's sessions, stuck ones first and the rest by their present state, and each group's count."""
    if asked.subject or asked.name or asked.running:
        partitions = range(app.log.partitions["events"]) if asked.running else None
        fleet: Fleet = FilteredFleet(app.redis, caller.tenant, asked.subject, asked.name, partitions)
    else:
        fleet = Fleet(app.redis, caller.tenant)
    page = fleet.page([asked.group] if asked.group else GROUPS, asked.offset, asked.limit)
    named = [(subject_keys(caller.tenant, subject), session) for subject, session in page]
    return as_json({"counts": fleet.counts, "sessions": _summaries(app.redis, named)})


@router.get("/v1/subjects", response_model=Subjects)
def get_subjects(app: App, caller: Reader, limit: PageSize = 100) -> Response:
    """The subjects that were heard from last, and how many there are in all."""
    found = read_subjects(app.redis, caller.tenant)
    rows = [
        {"subject": name, "sessions": count, "updated": format_time(at)} for name, count, at in found[:limit]
    ]
    return as_json({"subjects": rows, "total": len(found)})


def _summaries(redis: Redis, named: list[tuple[SubjectKeys, str]]) -> list[dict[str, Any]]:
    return [
        summary(where, name, stored.session, stored.later_alerts)
        | {"recent": [step.reading.state for step in stored.steps if step.reading]}
        for (where, name), stored in zip(named, read_episodes(redis, named, _RECENT), strict=True)
        if stored.session
    ]
