"""What a recall asks for, with what is known of the session that asks."""

from collections.abc import Sequence

from msgspec import Struct

from emotrace.schemas.events import Affect, Context
from emotrace.schemas.requests import Strategy, Where
from emotrace.schemas.states import State
from emotrace.schemas.stored.attempts import Attempt
from emotrace.schemas.stored.memories import DEFAULT_KINDS, MemoryKind
from emotrace.scoring.fixes.lessons import Lesson
from emotrace.scoring.vectors import Floats


class Query(Struct, kw_only=True):
    text: str = ""
    k: int = 10
    strategy: Strategy = "auto"
    kinds: tuple[MemoryKind, ...] = DEFAULT_KINDS
    where: Where = Where()
    min_relevance: float = 0.0
    rerank: bool = False
    context: Context = Context()
    affect: Affect | None = None
    # Whether the caller gave the affect; otherwise it is an estimate.
    affect_supplied: bool = False
    # The session that asks, and what the detector knows of it.
    session: str | None = None
    state: State | None = None
    trajectory: Floats | None = None
    process: Floats | None = None
    goal: str = ""
    trouble: str = ""
    attempt: Attempt | None = None
    # The lessons for its present failure, best first, where fixes are asked for.
    lessons: Sequence[Lesson] = ()
    # Memories whose scores `Ranking.shown` must hold, wherever they rank.
    include: tuple[str, ...] = ()
    # Memories that are no candidates, since the caller has them already.
    without: tuple[str, ...] = ()
