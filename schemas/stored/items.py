"""What travels between stages. Items stay in logs across upgrades, so they only ever gain fields."""

from typing import Literal

from msgspec import Struct, field

from emotrace.schemas.events import Affect, Context, Event
from emotrace.schemas.states import AlertKind, Reading, State
from emotrace.schemas.stored.affect import Appraisal
from emotrace.schemas.stored.edits import Author, Block, Edit, Fact
from emotrace.schemas.stored.memories import Arc, Memory, MemoryKind
from emotrace.schemas.stored.troubles import LessonEdit


class _Item(Struct, tag=True, omit_defaults=True, gc=False):
    pass


class Tick(_Item):
    """Time passing, as a record: sessions last heard from before `idle_before` have gone idle."""

    idle_before: float


class Forwarded(_Item):
    """An event that a foreign producer put on another partition."""

    event: Event
    arrived: float


class Erase(_Item):
    """Erase one memory, or some sessions, or else all of the subject that `partition` of events feeds."""

    tenant: str
    subject: str
    partition: int
    sessions: list[str] = field(default_factory=list)
    memory: str = ""
    memory_kind: MemoryKind | None = None
    event: str = ""
    # Set by retention: a session that has been heard from since is spared.
    idle_before: float | None = None


class Draft(_Item):
    """Memories that have no vectors yet, and their session's arc as it then stood."""

    tenant: str
    subject: str
    memories: list[Memory]
    arc: Arc
    # Whether an `escalate` alert of `detect` stood.
    escalated: bool = False
    # The running sums from which the arc's vectors are made; see `workers/runtime/arcs.py`.
    sums: bytes = b""
    imported: bool = False


class Feedback(_Item):
    """What a recall showed, with its scores, and either what was useful or how its session ended."""

    tenant: str
    subject: str
    # The same for the same feedback, however often it is sent.
    id: str
    context: Context
    emotion: str
    # An encoded `Shown`.
    shown: bytes
    useful: list[str] = field(default_factory=list)
    success: bool | None = None
    # The query's embedding, as int8, and its affect.
    vector: bytes = b""
    affect: Affect | None = None
    # The same for all feedback on one recall; empty for an outcome.
    recall: str = ""


class Confirm(_Item):
    """Feedback named these memories useful for a query with this embedding and affect."""

    tenant: str
    subject: str
    useful: list[str]
    vector: bytes = b""
    affect: Affect | None = None


class ResetWeights(_Item):
    tenant: str


class EditBlock(_Item):
    """The session "" stands for the subject as a whole."""

    tenant: str
    subject: str
    session: str
    name: Block
    text: str
    append: bool = False


class Revise(_Item):
    """Changes to a subject's memories. `read` has each that its author saw, with the time that it arrived."""

    tenant: str
    subject: str
    author: Author
    read: dict[str, float]
    facts: list[Fact] = field(default_factory=list)
    appraisals: dict[str, Appraisal] = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)


class EditLesson(_Item):
    """Write, correct, pin or retire a lesson; or erase all that people did to it."""

    tenant: str
    subject: str
    edit: LessonEdit
    erase: bool = False


class LessonsShown(_Item):
    """Advice or a briefing was put before the model. With no `lessons`, it was the latest advice."""

    tenant: str
    subject: str
    session: str
    what: Literal["advice", "briefing"] = "advice"
    lessons: list[str] = field(default_factory=list)


class Readvise(_Item):
    """These sessions are in trouble, and the lessons for it have changed since they were advised."""

    tenant: str
    subject: str
    sessions: list[str]


class Restore(_Item):
    """One row of an export; `value` is as the store holds it."""

    tenant: str
    subject: str
    what: Literal["session", "steps", "advice", "offered", "lesson", "memory", "arc", "part", "weights"]
    name: str
    value: bytes


Item = (
    Tick
    | Forwarded
    | Erase
    | Draft
    | Feedback
    | Confirm
    | ResetWeights
    | EditBlock
    | Revise
    | Restore
    | EditLesson
    | LessonsShown
    | Readvise
)


class StateNotice(Struct, gc=False):
    """An element of a record on the `states` topic."""

    tenant: str
    subject: str
    session: str
    event: str
    state: State
    confidence: float
    intensity: float
    cause: tuple[str, ...]

    @classmethod
    def of(cls, event: Event, read: Reading) -> "StateNotice":
        return cls(
            event.tenant,
            event.subject,
            event.session,
            event.id,
            read.state,
            read.confidence,
            read.intensity,
            read.cause,
        )


class AlertNotice(Struct, gc=False):
    """An element of a record on the `alerts` topic, and the body of a webhook."""

    id: str
    status: Literal["raised", "cleared"]
    tenant: str
    subject: str
    session: str
    event: str
    kind: AlertKind
    evidence: str
    time: str
