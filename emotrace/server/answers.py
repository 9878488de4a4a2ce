"""The shapes on the OpenAPI page. Routes build their JSON directly, and tests hold them to these."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from emotrace.schemas.events import Outcome
from emotrace.schemas.requests import AffectBody
from emotrace.schemas.states import AlertKind, State
from emotrace.schemas.stored.memories import MemoryKind


class Answer(BaseModel):
    """Later releases may add fields."""

    model_config = ConfigDict(extra="allow")


def or_pending(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    """For OpenAPI, the 202 of a write that may wait."""
    return {202: {"model": model, "description": "Recorded, but the wait ran out before it could be read."}}


class ErrorAnswer(Answer):
    error: str


class Reject(Answer):
    index: int
    reason: str


class Accepted(Answer):
    accepted: int
    rejected: list[Reject]


class Done(Answer):
    accepted: int


class Now(Answer):
    state: State | None
    intensity: float | None
    stuck: bool
    advice: str


class EventState(Answer):
    event: str
    state: State
    confidence: float
    intensity: float
    cause: list[str]


class AlertView(Answer):
    event: str
    kind: AlertKind
    evidence: str
    cleared: str | None


class EpisodeSummary(Answer):
    subject: str
    session: str
    state: State | None
    stuck: bool
    events: int
    tool_calls: int
    failed_calls: int
    tokens: int
    outcome: Outcome | None
    closed: bool
    alerts: list[AlertView]


class Episode(EpisodeSummary):
    states: list[EventState]
    trajectory: list[float] | None
    advice: str


class Episodes(Answer):
    episodes: list[EpisodeSummary]
    next: str | None


class MemoryView(Answer):
    id: str
    kind: MemoryKind
    event: str
    session: str
    time: str
    text: str
    state: State | None
    affect: AffectBody | None
    valid_from: str
    valid_until: str | None
    superseded_by: str | None


class Memories(Answer):
    memories: list[MemoryView]
    next: str | None


class HitView(MemoryView):
    score: float
    relevance: float
    scores: dict[str, float]


class Recalled(Answer):
    recall_id: str
    cached: bool
    context: dict[str, str]
    weights_from: str
    weights: dict[str, float]
    hits: list[HitView]


class Learning(Answer):
    observations: int
    weights: dict[str, float]


class Weights(Answer):
    default: dict[str, float]
    tenant: Learning
    contexts: dict[str, Learning]
    signals: dict[str, str]
