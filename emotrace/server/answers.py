"""The shapes on the OpenAPI page. Routes build their JSON directly, and tests hold them to these."""

from typing import Any, get_args

from pydantic import BaseModel, ConfigDict

from emotrace.schemas.events import SIGNALS, Kind, Outcome
from emotrace.schemas.requests import AffectBody, ContextBody
from emotrace.schemas.states import AlertKind, State
from emotrace.schemas.stored.memories import NARRATIVE, MemoryKind

_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
EventBody: dict[str, Any] = {
    "type": "object",
    "required": ["subject", "session", "kind"],
    "properties": {
        **dict.fromkeys(("subject", "session", "id", "text", "speaker", "tool", "emotion"), _TEXT),
        **dict.fromkeys(("duration", "importance", "tokens"), _NUMBER),
        **dict.fromkeys(("ok", "imported"), {"type": "boolean"}),  # noqa: RUF024
        **dict.fromkeys(("input", "output"), {"description": "Text, or any JSON."}),  # noqa: RUF024
        "kind": {"enum": list(get_args(Kind))},
        "outcome": {"enum": list(get_args(Outcome))},
        "narrative": {"enum": list(NARRATIVE)},
        "time": {"type": ["string", "number"], "description": "ISO 8601 or epoch"},
        "context": ContextBody.model_json_schema(),
        "affect": AffectBody.model_json_schema(),
        "signals": {"type": "object", "properties": dict.fromkeys(SIGNALS, _NUMBER)},
        "logprobs": {"type": "array", "items": _NUMBER},
        "activations": {"type": "object", "additionalProperties": _NUMBER},
        "metadata": {"type": "object"},
    },
}


class Answer(BaseModel):
    """Later releases may add fields."""

    model_config = ConfigDict(extra="allow")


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


class Memories(Answer):
    memories: list[MemoryView]
    next: str | None


class HitView(MemoryView):
    score: float
    scores: dict[str, float]


class Recalled(Answer):
    recall_id: str
    cached: bool
    weights: dict[str, float]
    hits: list[HitView]


class Learning(Answer):
    observations: int
    weights: dict[str, float]


class Weights(Answer):
    default: dict[str, float]
    tenant: Learning
    contexts: dict[str, Learning]
