"""Reading across a tenant's subjects: its sessions by state, and the subjects themselves."""

import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field
from redis import Redis

from emotrace.recall.answers.briefing import read_lessons
from emotrace.schemas.events import Outcome
from emotrace.schemas.requests import Body, Label, Name, PageSize
from emotrace.schemas.states import AlertKind, State
from emotrace.schemas.times import format_time
from emotrace.server.access import Reader
from emotrace.server.answers import Answer, EpisodeSummary
from emotrace.server.routes.episodes import summary
from emotrace.server.services import App, as_json
from emotrace.store.episodes import read_episodes
from emotrace.store.fleet import Fleet, FleetFilter, read_subjects
from emotrace.store.keys import subject_keys
from emotrace.store.sessions import GROUPS

router = APIRouter(tags=["read"])

_RECENT = 24
# For this long after it has fallen idle, a silent session stays among the first.
_SILENT_SECONDS = 3_600
_ADVISED_SUBJECTS = 50
_COUNTED_SIGNATURES = 20
_USES = ("offered", "followed", "helped")


class _SessionListing(Body):
    group: State | Literal["stuck", "none"] | None = Field(
        None, description="Only this group's sessions. It does not narrow `counts`."
    )
    subject: Name | None = Field(None, description="Only this subject's sessions.")
    name: Label = Field("", description="Text that SUBJECT/SESSION must hold, in any case.")
    text: Label = Field(
        "", description="Words that must each be in the names, the goal, the first errors or the last alert."
    )
    running: bool = Field(False, description="Only those with no outcome that have not fallen idle.")
    outcome: Outcome | Literal["none"] | None = Field(None, description="Only those with this outcome.")
    alert: AlertKind | Literal["standing", "any", "none"] | None = Field(
        None, description="Only those that had such an alert; `standing`: those that need attention now."
    )
    offset: int = Field(0, ge=0, le=10**9, description="How many to skip.")
    limit: PageSize = Field(50, description="The size of the page.")


class _SubjectListing(Body):
    name: Label = Field("", description="Text that the name must hold, in any case. An exact match is first.")
    offset: int = Field(0, ge=0, le=10**9, description="How many to skip.")
    limit: PageSize = Field(100, description="The size of the page.")


class FleetSession(EpisodeSummary):
    recent: list[State]
    standing: bool = Field(description="It runs under an alert that pages, or has lately fallen silent.")


class FleetPage(Answer):
    counts: dict[str, int]
    standing: int
    sessions: list[FleetSession]


class SubjectRow(Answer):
    subject: str
    sessions: int
    updated: str


class Subjects(Answer):
    subjects: list[SubjectRow]
    total: int


class SubjectAdvice(Answer):
    subject: str
    lessons: int
    offered: int
    followed: int
    helped: int


class FleetAdvice(Answer):
    subjects: list[SubjectAdvice]


@router.get("/v1/fleet", response_model=FleetPage)
def get_fleet(app: App, caller: Reader, asked: Annotated[_SessionListing, Query()]) -> Response:
    """The tenant's sessions: those with a standing alert, then the rest by state; and each group's count."""
    wanted = FleetFilter(**asked.model_dump(include=set(FleetFilter._fields)))
    fleet = Fleet(app.redis, caller.tenant, wanted, time.time() - app.settings.idle_seconds - _SILENT_SECONDS)
    page = fleet.page([asked.group] if asked.group else GROUPS, asked.offset, asked.limit)
    sessions = _summaries(app.redis, caller.tenant, page)
    return as_json({"counts": fleet.counts, "standing": fleet.standing, "sessions": sessions})


@router.get("/v1/fleet/advice", response_model=FleetAdvice)
def get_fleet_advice(app: App, caller: Reader) -> Response:
    """How often advice was offered, followed and of help: the 20 commonest repairs of 50 largest subjects."""
    largest = sorted(read_subjects(app.redis, caller.tenant), key=lambda row: -row[1])[:_ADVISED_SUBJECTS]
    rows = []
    for subject, _, _ in largest:
        if lessons := read_lessons(app.redis, subject_keys(caller.tenant, subject), _COUNTED_SIGNATURES):
            uses = {name: sum(getattr(lesson, name) for lesson in lessons) for name in _USES}
            rows.append({"subject": subject, "lessons": sum(each.is_offered for each in lessons), **uses})
    return as_json({"subjects": rows})


@router.get("/v1/subjects", response_model=Subjects)
def get_subjects(app: App, caller: Reader, asked: Annotated[_SubjectListing, Query()]) -> Response:
    """The subjects that were heard from last, and how many there are in all."""
    text = asked.name.casefold()
    found = [row for row in read_subjects(app.redis, caller.tenant) if text in row[0].casefold()]
    found.sort(key=lambda row: row[0] != asked.name)
    page = found[asked.offset : asked.offset + asked.limit]
    rows = [{"subject": name, "sessions": count, "updated": format_time(at)} for name, count, at in page]
    return as_json({"subjects": rows, "total": len(found)})


def _summaries(redis: Redis, tenant: str, page: list[tuple[str, str, bool]]) -> list[dict[str, Any]]:
    named = [(subject_keys(tenant, subject), name) for subject, name, _ in page]
    return [
        summary(subject_keys(tenant, subject), name, stored.session, stored.later_alerts)
        | {"standing": standing, "recent": [step.reading.state for step in stored.steps if step.reading]}
        for (subject, name, standing), stored in zip(page, read_episodes(redis, named, _RECENT), strict=True)
        if stored.session
    ]
