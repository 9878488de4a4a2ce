"""The bodies of recall and feedback requests."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    WithJsonSchema,
    model_validator,
)

from emotrace.schemas import limits
from emotrace.schemas.checking import well_formed
from emotrace.schemas.events import Affect, Context, Outcome
from emotrace.schemas.states import State
from emotrace.schemas.stored.affect import Bounded
from emotrace.schemas.stored.memories import MemoryKind
from emotrace.schemas.times import parse_time

Strategy = Literal["auto", "semantic", "fused", "vivid", "mood"]
_MOST_METADATA = 32


def _mended(value: object) -> object:
    return well_formed(value) if isinstance(value, str) else value


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _some(values: list[MemoryKind]) -> list[MemoryKind]:
    return sorted(set(values))


Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARS), BeforeValidator(_mended)]
Label = Annotated[str, Field(max_length=limits.NAME_CHARS), BeforeValidator(_mended)]
Text = Annotated[str, Field(max_length=limits.TEXT_CHARS), BeforeValidator(_mended)]
Axis = Annotated[float, Field(ge=-1, le=1)]
Time = Annotated[
    float,
    BeforeValidator(parse_time),
    WithJsonSchema({"type": ["string", "number"], "description": "ISO 8601 or epoch"}),
]
# A larger page is cut down, not refused: its `next` says that there is more.
PageSize = Annotated[int, Field(ge=1), AfterValidator(lambda size: min(size, limits.PAGE))]
Kinds = Annotated[
    list[MemoryKind],
    Field(min_length=1),
    BeforeValidator(_listed, json_schema_input_type=MemoryKind | list[MemoryKind]),
    AfterValidator(_some),
]


class Body(BaseModel):
    """A misspelt field is refused, since ignoring a filter would give a wrong answer."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: object) -> object:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


class AffectBody(Body):
    valence: Axis | None = None
    arousal: Axis | None = None
    dominance: Axis | None = None

    def struct(self) -> Affect:
        return Affect(self.valence, self.arousal, self.dominance)


class ContextBody(Body):
    """As on an event, it may hold more than we rank by."""

    model_config = ConfigDict(extra="ignore")

    task_type: Label = ""
    domain: Label = ""
    complexity: Label = ""

    def struct(self) -> Context:
        return Context(self.task_type, self.domain, self.complexity)


class Where(Body):
    """Filters on memories; all that are given must hold."""

    state: State | None = Field(default=None, description="For an episode, any state that it passed through.")
    outcome: Outcome | None = None
    session: Name | None = None
    since: Time | None = None
    until: Time | None = None
    as_of: Time | None = Field(default=None, description="Only what was true at that time.")
    metadata: dict[Label, JsonValue] = Field(
        default={}, max_length=_MOST_METADATA, description="Values that the event's metadata must equal."
    )
    before_breakthrough: bool = False
    emotion: Label | None = None
    emotion_before: Label | None = None
    narrative: Literal["setup", "rising", "climax", "falling", "resolution"] | None = None
    at_least: dict[Bounded, float] = Field(default={}, description="Lower bounds on affective measures.")
    at_most: dict[Bounded, float] = Field(default={}, description="Upper bounds on affective measures.")


# Shared, since pydantic would make a deep copy of a plain default for each request.
_ANYWHERE = Where()


class RecallRequest(Body):
    subject: Name
    query: Text = ""
    k: int = Field(default=10, ge=1, le=limits.HITS)
    strategy: Strategy = "auto"
    kind: Kinds | None = None
    session: Name | None = None
    context: ContextBody | None = None
    affect: AffectBody | None = None
    where: Where = Field(default_factory=lambda: _ANYWHERE)
    split: bool = Field(default=False, description="Let the LLM tier split the query, if it is on.")
    min_relevance: float = Field(
        default=0.0, ge=0, le=1, description="Leave out hits whose `relevance` is below this."
    )
    rerank: bool = Field(
        default=False, description="Have a cross-encoder read the best 30 of `auto`. It is far slower."
    )

    @model_validator(mode="after")
    def _only_auto_reranks(self) -> Self:
        if self.rerank and self.strategy != "auto":
            raise ValueError(f'"rerank" works with the strategy auto, not {self.strategy}')
        return self


class NarrowedRecall(RecallRequest):
    """A recall that the server makes for itself, which passes over the memories with these ids."""

    without: tuple[str, ...] = ()


class FeedbackRequest(Body):
    recall_id: Name
    useful: list[Name] = Field(max_length=limits.HITS)
