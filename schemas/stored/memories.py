"""What is stored to be recalled. Stored structs only ever gain fields, each with a default."""

import hashlib
from typing import Any, Literal, get_args

from msgspec import Struct, field

from emotrace.schemas.events import Affect, Context, Outcome
from emotrace.schemas.states import State
from emotrace.schemas.stored.affect import Imprint

MemoryKind = Literal["message", "note", "fix", "episode", "fact"]
MEMORY_KINDS: tuple[MemoryKind, ...] = get_args(MemoryKind)
DEFAULT_KINDS: tuple[MemoryKind, ...] = ("message", "note", "fact")
NARRATIVE = ("setup", "rising", "climax", "falling", "resolution")

_A_YEAR = 366 * 86_400


class Memory(Struct, omit_defaults=True, gc=False):
    id: str
    kind: MemoryKind
    # The event that it came from; an episode's first.
    event: str
    session: str
    text: str
    # When its event reached the log.
    arrived: float
    # The producer's own time, if it gave one.
    time: float | None = None
    # Its event's index in the session, counting every kind, and its index among the session's texts.
    position: int = 0
    turn: int = 0
    # The kind of its event, for a message or a note.
    role: str = ""
    speaker: str = ""
    state: State | None = None
    intensity: float = 0.0
    affect: Affect | None = None
    emotion: str = ""
    # Whether the producer gave the affect or the emotion; otherwise it is estimated from the text.
    supplied: bool = False
    importance: float | None = None
    narrative: str = ""
    metadata: dict[str, Any] | None = None
    # The parts of a fix or an episode, from which its text is made. `goal_event` said the goal.
    goal: str = ""
    goal_event: str = ""
    trouble: str = ""
    steps: list[str] = field(default_factory=list)
    # The memories that a fact or a merged memory was made from.
    sources: list[str] = field(default_factory=list)
    # Embeddings as int8 rows, one for each passage; see `scoring/vectors.py`.
    vectors: bytes = b""
    imprint: Imprint | None = None
    # Whether its text may put an earlier memory out of date; see `recall/index/validity.py`.
    updates: bool = False
    # From when it holds, if not from its own time.
    valid_from: float | None = None
    # Set by an edit, after which no text changes its validity.
    valid_until: float | None = None
    superseded_by: str = ""
    validity_edited: bool = False
    # Whether an edit has changed its text.
    edited: bool = False

    @property
    def moment(self) -> float:
        """The time that ages are counted from. A far-future time would make all else look ancient."""
        return self.time if self.time is not None and self.time < self.arrived + _A_YEAR else self.arrived


class Arc(Struct, omit_defaults=True, gc=False):
    """What all the memories of a session share, kept once."""

    session: str
    # float16; the trajectory is empty where the emotional space is off.
    trajectory: bytes = b""
    process: bytes = b""
    context: Context = Context()
    outcome: Outcome | None = None
    # Every state that the session has been in, and the positions of its breakthroughs.
    states: list[State] = field(default_factory=list)
    breakthroughs: list[int] = field(default_factory=list)


def memory_id(kind: MemoryKind, origin: str) -> str:
    """The same origin (an event's id; for an episode its session) always gives the same id."""
    return hashlib.blake2b(f"{kind}:{origin}".encode(), digest_size=10).hexdigest()


class Change(Struct, array_like=True):
    """The fields of `memories` and of `arcs` that one commit wrote or deleted."""

    memories: list[str]
    arcs: list[str]
