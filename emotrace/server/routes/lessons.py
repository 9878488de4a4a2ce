"""Lessons: the briefing, the list, people's edits, and the comparison with sessions that got no advice."""

import asyncio
import time
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BeforeValidator, Field

from emotrace.errors import EmotraceError, Unavailable
from emotrace.recall.answers.briefing import lesson_fields, read_briefing, read_lessons
from emotrace.schemas.checking import well_formed
from emotrace.schemas.events import Context
from emotrace.schemas.masking import mask
from emotrace.schemas.requests import Body, Label, Name, PageSize
from emotrace.schemas.stored.items import EditLesson, LessonsShown
from emotrace.schemas.stored.troubles import LessonEdit, LessonStatus
from emotrace.scoring.fixes import trial
from emotrace.scoring.fixes.catalogue import Catalogue
from emotrace.scoring.fixes.lessons import Lesson, Status, signature_in, written_id
from emotrace.server.access import Admin, Caller, Reader, Writer
from emotrace.server.answers import Answer, Done, or_pending
from emotrace.server.services import App, Services, as_json
from emotrace.store.keys import SubjectKeys, subject_keys
from emotrace.store.lessons import StoredLessons
from emotrace.store.sessions import read_sessions, session_names
from emotrace.streams.scopes import Scope

router = APIRouter(tags=["lessons"])

_LISTED_SIGNATURES = 1_000
_MOST_EDITS = 1_000
_ID = r"^[0-9a-f]{20}$"

_Tidied = BeforeValidator(lambda value: well_formed(value).strip() if isinstance(value, str) else value)
_Error = Annotated[
    str, Field(min_length=4, max_length=1_000, description="Words of the error's output."), _Tidied
]
_Repair = Annotated[str, Field(min_length=1, max_length=600, description="What to do about it."), _Tidied]
_Example = Annotated[str, Field(max_length=400, description="A call that worked."), _Tidied]
_LessonId = Annotated[str, Path(pattern=_ID)]


class LessonPlaces(Answer):
    tools: list[str]
    programs: list[str]
    domains: list[str]


class LessonView(Answer):
    id: str
    signature: str
    error: str
    repair: str
    example: str
    runs: int = Field(description="Sessions that met the error.")
    tried: int = Field(description="Recent sessions that tried the repair.")
    worked: int = Field(description="Those of them that got past the error by it.")
    offered: int = Field(description="Recent sessions that had it as advice.")
    shown: int = Field(description="Those of them that confirmed showing it to the model.")
    followed: int = Field(description="Those that tried it after it was offered.")
    helped: int = Field(description="Those that followed it and got past the error.")
    where: LessonPlaces
    status: Status
    author: Literal["mined", "corrected", "written"]
    last_seen: str


class Lessons(Answer):
    lessons: list[LessonView]


class Briefing(Lessons):
    text: str
    tokens: int
    withheld: bool


class DifferenceView(Answer):
    advised: float | None
    withheld: float | None
    difference: float | None = Field(description="Advised less withheld.")
    interval: tuple[float, float] | None = Field(description="95%, of the difference.")


class AdviceComparison(Answer):
    share: float
    sessions: dict[Literal["advised", "withheld"], int]
    measures: dict[Literal["failed_calls", "steps", "tokens", "cost", "success"], DifferenceView]


class _BriefingRequest(Body):
    subject: Name
    budget: int = Field(600, ge=1, le=100_000, description="Tokens, estimated on the high side.")
    goal: str = Field("", max_length=4_000, description="The task. Lessons that share its words come first.")
    context: str = Field(
        "", max_length=2_000, description="A domain or task type, or an event's `context` as JSON."
    )
    session: Label = Field("", description="The session that will read it, so that it can be withheld.")


class NewLesson(Body):
    subject: Name
    error: _Error
    repair: _Repair
    example: _Example = ""
    pinned: bool = False


class LessonChange(Body):
    subject: Name
    repair: _Repair | None = None
    example: _Example | None = None
    status: LessonStatus | None = None


class ShownNotice(Body):
    subject: Name
    session: Name
    what: Literal["advice", "briefing"] = "advice"
    lessons: list[Annotated[str, Field(pattern=_ID)]] = Field(
        [], max_length=1_000, description="Their ids. For advice, by default the latest that was offered."
    )


@router.get("/v1/briefing", response_model=Briefing)
def get_briefing(app: App, caller: Reader, asked: Annotated[_BriefingRequest, Query()]) -> Response:
    """What the subject's sessions keep tripping on, and the way round, as text for a prompt."""
    where, context = subject_keys(caller.tenant, asked.subject), _context(asked.context)
    return as_json(
        read_briefing(app.redis, where, caller.settings, asked.budget, asked.goal, context, asked.session)
    )


@router.get("/v1/lessons", response_model=Lessons)
def get_lessons(
    app: App,
    caller: Reader,
    subject: Name,
    status: Annotated[Status | None, Query(description="By default, all but the `unproven`.")] = None,
    limit: PageSize = 100,
) -> Response:
    """A subject's lessons: pinned ones, then those that worked most often."""
    lessons = read_lessons(app.redis, subject_keys(caller.tenant, subject), _LISTED_SIGNATURES)
    wanted = [each for each in lessons if each.status == status or (not status and each.status != "unproven")]
    wanted.sort(key=lambda e: (not e.is_offered, e.status != "pinned", -e.worked * e.reliability, e.id))
    return as_json({"lessons": [lesson_fields(e, caller.settings.mask_personal) for e in wanted[:limit]]})


@router.post("/v1/lessons", response_model=LessonView)
async def post_lesson(app: App, caller: Writer, new: NewLesson) -> Response:
    """Write a lesson. It is offered to any failing call whose output holds `error`, or has its signature."""
    error, repair, example = (_masked(caller, text) or "" for text in (new.error, new.repair, new.example))
    edit = LessonEdit(written_id(error, repair), [], error, repair, example, "pinned" if new.pinned else None)
    return await _edit(app, caller, new.subject, edit)


@router.patch("/v1/lessons/{id}", response_model=LessonView)
async def patch_lesson(app: App, caller: Writer, id: _LessonId, change: LessonChange) -> Response:
    """Correct, pin or retire a lesson. `active` leaves it to its record of working again."""
    lesson = await run_in_threadpool(_find, app, subject_keys(caller.tenant, change.subject), id)
    repair, example = _masked(caller, change.repair), _masked(caller, change.example)
    return await _edit(
        app, caller, change.subject, LessonEdit(id, lesson.terms, "", repair, example, change.status)
    )


@router.delete("/v1/lessons/{id}", response_model=Done)
async def delete_lesson(app: App, caller: Admin, id: _LessonId, subject: Name) -> Response:
    """Erase a written lesson, or what people changed in a mined one. To stop a mined one, retire it."""
    stored = StoredLessons(app.redis, subject_keys(caller.tenant, subject))
    if found := id in await run_in_threadpool(stored.edits):
        await _commit(app, EditLesson(caller.tenant, subject, LessonEdit(id), erase=True))
    return as_json({"accepted": int(found)})


@router.post("/v1/shown", response_model=Done, responses=or_pending(Done))
async def post_shown(app: App, caller: Writer, shown: ShownNotice, wait: bool = False) -> Response:
    """Say that advice or a briefing was put before the model."""
    key = (caller.tenant, shown.subject, shown.session)
    await run_in_threadpool(app.send, "events", key, LessonsShown(*key, shown.what, shown.lessons))
    return await app.answer({"accepted": 1}, wait, Scope(caller.tenant, [shown.subject]))


@router.get("/v1/lessons/comparison", response_model=AdviceComparison)
def get_comparison(app: App, caller: Reader, subject: Name) -> Response:
    """Closed sessions that had advice, beside those from which `withhold_share` kept it: means a session."""
    where = subject_keys(caller.tenant, subject)
    names = ("failed_calls", "steps", "tokens", "cost", "success")
    groups: dict[bool, dict[str, list[float]]] = {
        each: {name: [] for name in names} for each in (False, True)
    }
    for page in session_names(app.redis, where):
        for session in read_sessions(app.redis, where, page).values():
            tracker = session.tracker
            if session.withheld is not None and tracker.closed and tracker.steps and not tracker.imported:
                success = None if tracker.outcome in (None, "unknown") else tracker.outcome == "success"
                spent = tracker.tokens or None, tracker.cost or None
                values = tracker.failed_calls, tracker.steps, *spent, success
                for name, value in zip(names, values, strict=True):
                    groups[session.withheld][name] += [] if value is None else [float(value)]
    compare = dict.fromkeys(names, trial.compare_means) | {"success": trial.compare_rates}
    return as_json(
        {
            "share": caller.settings.withhold_share,
            "sessions": {"advised": len(groups[False]["steps"]), "withheld": len(groups[True]["steps"])},
            "measures": {
                name: compare[name](groups[False][name], groups[True][name])._asdict() for name in names
            },
        }
    )


def _context(text: str) -> Context:
    if not text.lstrip().startswith("{"):
        return Context(domain=text)
    try:
        return msgspec.json.decode(text, type=Context)
    except msgspec.DecodeError as error:
        raise EmotraceError(
            f'"context" is not an event\'s context ({error}); write it as {{"domain": "sql"}}'
        ) from None


def _masked(caller: Caller, text: str | None) -> str | None:
    return mask(text) if text and caller.settings.mask_credentials else text


def _find(app: Services, where: SubjectKeys, id: str) -> Lesson:
    for lesson in Catalogue(StoredLessons(app.redis, where)).lessons(signature_in(id)):
        if lesson.id == id:
            return lesson
    raise HTTPException(404, f"{where.subject} has no lesson {id}; GET /v1/lessons lists them")


async def _edit(app: Services, caller: Caller, subject: str, edit: LessonEdit) -> Response:
    where = subject_keys(caller.tenant, subject)
    edits = await run_in_threadpool(StoredLessons(app.redis, where).edits)
    if len(edits) >= _MOST_EDITS and edit.id not in edits:
        raise EmotraceError(f"{subject} has {_MOST_EDITS:,} written or edited lessons already; delete some")
    edit.time = time.time()
    await _commit(app, EditLesson(caller.tenant, subject, edit))
    return as_json(
        lesson_fields(await run_in_threadpool(_find, app, where, edit.id), caller.settings.mask_personal)
    )


async def _commit(app: Services, order: EditLesson) -> None:
    """By way of the events, so that it keeps its order with an erasure. It waits for no other stage."""
    await run_in_threadpool(app.send, "events", (order.tenant, order.subject, ""), order)
    stored = StoredLessons(app.redis, subject_keys(order.tenant, order.subject))
    deadline = time.monotonic() + app.settings.wait_seconds
    while True:
        edit = (await run_in_threadpool(stored.edits)).get(order.edit.id)
        if edit is None if order.erase else edit and edit.time >= order.edit.time:
            return
        if time.monotonic() > deadline or app.closing.is_set():
            raise Unavailable("the change is in the log, and takes effect once the workers catch up")
        await asyncio.sleep(0.01)
