"""Learned weights, and what a recall keeps for its feedback."""

from msgspec import Struct, field

from emotrace.schemas.events import Affect, Context


class Guard(Struct, array_like=True):
    """Fading sums of the learned weights' gain in reciprocal rank, and of its square."""

    gain: float = 0.0
    squares: float = 0.0


class Shown(Struct, frozen=True, array_like=True):
    """What a recall must keep for feedback: its best candidates in order, the first `count` of them shown."""

    signals: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    # float16, a row for each id.
    values: bytes = b""
    count: int = 0


class Learned(Struct, omit_defaults=True):
    """What one context has learned, or all of a tenant's together."""

    observations: int = 0
    # By signal: how far its weight is from the level above's, and how much evidence there is for that.
    shift: dict[str, float] = {}
    precision: dict[str, float] = {}
    guard: Guard = field(default_factory=Guard)
    outcomes: int = 0
    success_rate: float = 0.5
    published: dict[str, float] = {}


class ContextWeights(Struct, omit_defaults=True):
    context: Context = Context()
    emotion: str = ""
    learned: Learned = field(default_factory=Learned)


class Showing(Struct):
    """What learning needs to know of a recall."""

    context: Context
    emotion: str
    shown: bytes
    vector: bytes
    affect: Affect | None


class Notes(Struct):
    """Kept beside a cached answer. `stamp` digests all that the answer depended on."""

    stamp: bytes
    showing: Showing


class RecallRecord(Struct):
    showing: Showing
    made: float
    # The request, sealed with a key that only the recall's id holds: Redis never sees a query's text.
    request: bytes
