"""The affective layers of a memory and of a subject. Stored structs only gain fields, each with a default."""

from enum import IntEnum
from typing import Literal, get_args

from msgspec import Struct, field

from emotrace.schemas.events import Affect

# Valence, arousal and dominance.
Pad = tuple[float, float, float]
NEUTRAL: Pad = (0.0, 0.0, 0.0)

LinkKind = Literal["semantic", "emotional", "temporal", "causal", "contrastive"]

# What a tenant can switch off. All act when a memory is written or confirmed.
Mechanism = Literal[
    "mood",
    "appraisal",
    "narrative",
    "links",
    "strengthening",
    "spacing",
    "reconsolidation",
    "drift",
    "separation",
    "contradictions",
    "escalation",
]
MECHANISMS: tuple[Mechanism, ...] = get_args(Mechanism)

# What `where.at_least` and `where.at_most` can bound. Mood and momentum are their valence.
Bounded = Literal[
    "valence",
    "arousal",
    "dominance",
    "mood",
    "velocity",
    "acceleration",
    "novelty",
    "goal_relevance",
    "coping_potential",
    "norm_congruence",
    "self_relevance",
    "importance",
    "vividness",
    "strength",
    "uses",
]


class Deferred(IntEnum):
    """The bits of `Imprint.deferred`."""

    LINKS = 1
    APPRAISAL = 2


class Feeling(Struct, frozen=True, array_like=True, gc=False):
    """How a subject felt at the moment `at`."""

    core: Pad = NEUTRAL
    velocity: Pad = NEUTRAL
    acceleration: Pad = NEUTRAL
    mood: Pad = NEUTRAL
    emotion: str = ""
    # None until the subject has felt anything.
    at: float | None = None


class Appraisal(Struct, frozen=True, array_like=True, gc=False):
    """Scherer's five checks. Norm congruence is in -1..1, and the others in 0..1."""

    novelty: float
    goal_relevance: float
    coping_potential: float
    norm_congruence: float
    self_relevance: float
    refined: bool = False


class Link(Struct, array_like=True, gc=False):
    """Followed in both directions, whichever memory keeps it."""

    kind: LinkKind
    target: str
    strength: float


class Origin(Struct, frozen=True, array_like=True, gc=False):
    """A memory that was merged into another."""

    id: str
    event: str
    session: str
    moment: float


class Imprint(Struct, omit_defaults=True, gc=False):
    """What the subject's affect stamped on a memory, and what use has done to it since."""

    # Its place among the subject's messages and notes, from 1. Other kinds have 0.
    order: int = 0
    feeling: Feeling | None = None
    emotion_before: str = ""
    # The producer's narrative position, or else the inferred one.
    narrative: str = ""
    tension: float = 0.0
    appraisal: Appraisal | None = None
    links: list[Link] = field(default_factory=list)
    # The earlier memory that this one contradicts.
    contradicts: str = ""
    # Confirmations by feedback; those of them that were spaced out; the moment of the last such.
    uses: int = 0
    rehearsals: int = 0
    rehearsed: float | None = None
    # The affect that it was written with, once reconsolidation has moved it.
    first_affect: Affect | None = None
    merged: list[Origin] = field(default_factory=list)
    # What was switched on when it was written, and is left to `recall/affect/associations.py`.
    deferred: int = 0


class SubjectAffect(Struct, omit_defaults=True, gc=False):
    """What `remember` carries from one of a subject's memories to the next. Its size is bounded."""

    feeling: Feeling = Feeling()
    # The last `Imprint.order` given out.
    order: int = 0
    # The latest moment of any memory, and when the last one arrived.
    latest: float = 0.0
    arrived: float = 0.0
    # The slots of `scoring/affect/window.py`, and how many plain and charged memories have entered them.
    recent: list[str] = field(default_factory=list)
    plain: int = 0
    charged: int = 0
    # Only an older version filled it.
    awaiting: list[str] = field(default_factory=list)
    # Confirmed memories whose affect can still change, each with the arrival time at which that ends.
    labile: dict[str, float] = field(default_factory=dict)
    # How upset each speaker of each session has been lately, if at all.
    distress: dict[str, float] = field(default_factory=dict)
    # How many memories the last consolidation left.
    spared: int = 0
