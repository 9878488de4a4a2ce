"""Reading a subject's lessons, and the briefing that is made from them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from redis import Redis

from emotrace.schemas.events import Context
from emotrace.schemas.masking import mask_shared
from emotrace.schemas.tenants import TenantSettings
from emotrace.schemas.times import format_time
from emotrace.scoring.fixes.briefing import brief
from emotrace.scoring.fixes.catalogue import Catalogue
from emotrace.scoring.fixes.lessons import Lesson
from emotrace.scoring.fixes.safety import without_ids
from emotrace.scoring.fixes.trial import group_of
from emotrace.scoring.text.tokens import count_tokens
from emotrace.store.keys import SubjectKeys
from emotrace.store.lessons import StoredLessons
from emotrace.store.sessions import read_sessions

_BRIEFED_SIGNATURES = 100
_PLACES = 5


def read_lessons(redis: Redis, where: SubjectKeys, signatures: int) -> list[Lesson]:
    """Those of the most repaired `signatures`, and all that people wrote or edited."""
    stored = StoredLessons(redis, where)
    return Catalogue(stored).all_lessons(stored.repaired(signatures))


def read_briefing(
    redis: Redis,
    where: SubjectKeys,
    settings: TenantSettings,
    budget: int,
    goal: str = "",
    context: Context | None = None,
    session: str | None = None,
) -> dict[str, Any]:
    """A `session` that has begun lends its goal and context, and may be one that gets no advice."""
    context, withheld = context or Context(), False
    if session and (record := read_sessions(redis, where, [session]).get(session)):
        goal, context = goal or record.attempt.goal, context.over(record.tracker.context)
        withheld = bool(record.withheld)
    elif session:
        withheld = bool(group_of(where.subject, session, settings.withhold_share))
    lessons = [] if withheld else read_lessons(redis, where, _BRIEFED_SIGNATURES)
    return briefing_fields(lessons, budget, goal, context, settings.mask_personal) | {"withheld": withheld}


def briefing_fields(
    lessons: Iterable[Lesson], budget: int, goal: str, context: Context, personal: bool
) -> dict[str, Any]:
    domains = context.domain, context.task_type
    text, chosen = brief(lessons, budget, " ".join((goal, *domains)), domains, personal)
    views = [lesson_fields(lesson, personal) for lesson in chosen]
    return {"text": text, "tokens": count_tokens(text), "lessons": views}


def lesson_fields(lesson: Lesson, personal: bool) -> dict[str, Any]:
    troubles = [source.trouble for source in lesson.sources]
    texts = {"error": without_ids(lesson.error), "repair": lesson.repair, "example": lesson.example}
    counts = ("runs", "tried", "worked", "offered", "shown", "followed", "helped")
    return {
        "id": lesson.id,
        "signature": lesson.signature,
        **{name: mask_shared(text, personal) for name, text in texts.items()},
        **{name: getattr(lesson, name) for name in counts},
        "where": {
            "tools": _commonest(each.tool for each in troubles),
            "programs": _commonest(mask_shared(each.program, personal) for each in troubles),
            "domains": _commonest(each.domain for each in troubles),
        },
        "status": lesson.status,
        "author": lesson.author,
        "last_seen": format_time(lesson.last_seen),
    }


def _commonest(names: Iterable[str]) -> list[str]:
    return [name for name, _ in Counter(filter(None, names)).most_common(_PLACES)]
