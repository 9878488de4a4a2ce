"""Reading a subject as a whole: how it feels, and what consolidation would do to it."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from emotrace.errors import EmotraceError
from emotrace.recall.affect.views import subject_fields
from emotrace.schemas.requests import AffectBody, Name
from emotrace.scoring.affect.consolidation import consolidate
from emotrace.server.access import Reader
from emotrace.server.answers import Answer
from emotrace.server.services import App, as_json
from emotrace.store.keys import subject_keys

router = APIRouter(tags=["read"])


class MoodPoint(Answer):
    time: str
    memory: str
    session: str
    emotion: str | None
    affect: AffectBody
    mood: AffectBody


class SubjectState(Answer):
    subject: str
    memories: int
    affect: AffectBody | None
    emotion: str | None
    mood: AffectBody | None
    momentum: dict[str, dict[str, float]] | None
    history: list[MoodPoint]
    contradictions: list[dict[str, dict[str, Any]]]


class Merge(Answer):
    keep: str
    drop: list[str]


class DryRun(Answer):
    subject: str
    budget: int
    memories: int
    remaining: int
    merge: list[Merge]
    prune: list[str]


@router.get("/v1/subject", response_model=SubjectState)
def get_subject(app: App, caller: Reader, subject: Name) -> Response:
    """A subject's core affect, momentum and mood, the history of its mood, and its contradictions."""
    with app.indexes.open(subject_keys(caller.tenant, subject)) as index:
        return as_json({"subject": subject, **subject_fields(index)})


@router.get("/v1/consolidation", response_model=DryRun)
def get_consolidation(
    app: App,
    caller: Reader,
    subject: Name,
    budget: Annotated[int | None, Query(ge=1, le=10**9, description="By default, `memory_budget`.")] = None,
) -> Response:
    """A dry run: what would be merged and pruned to keep a subject within a budget. Nothing is changed."""
    if (budget := budget or caller.settings.memory_budget) is None:
        raise EmotraceError('this tenant has no "memory_budget"; add "budget" to try one')
    with app.indexes.open(subject_keys(caller.tenant, subject)) as index:
        memories, dimensions = list(index), index.dimensions
    plan = consolidate(memories, budget, dimensions)
    return as_json(
        {
            "subject": subject,
            "budget": budget,
            "memories": len(memories),
            "remaining": len(memories) - len(plan.dropped),
            "merge": [{"keep": keep, "drop": drop} for keep, drop in plan.merges.items()],
            "prune": plan.prunes,
        }
    )
