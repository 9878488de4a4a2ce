"""What one span tells, and which session it belongs to."""

from collections.abc import Iterator

from msgspec import Struct

from emotrace.formats.reader import Step, digest
from emotrace.schemas.checking import BadEvent, check_event
from emotrace.schemas.events import Event
from emotrace.schemas.stored.echoes import OTEL


class Told(Struct):
    """Each step's `id` is unique in its session."""

    trace: str
    span: str
    parent: str
    start: float
    end: float
    subject: str
    # The session that the span names, if any, and the one it belongs to otherwise.
    named: str
    implied: str
    # `tool`, `chat`, `agent`, `chain` (any other part of an agent's run), or empty.
    role: str
    steps: list[Step] = []
    # The name of the agent that the span is, or belongs to.
    agent: str = ""
    # A model call that holds no reply in its history, and so starts a run.
    opens: bool = False
    # For a root that is no agent's, such as a web request: its steps, if its trace proves to be a session.
    ending: list[Step] = []

    def events(self, session: str) -> Iterator[Event | BadEvent]:
        for step in self.steps:
            names = {"subject": self.subject, "session": session, "id": digest(session, step["id"])}
            try:
                yield check_event(step | names)
            except BadEvent as error:
                yield error

    def without(self, *origins: str) -> None:
        self.steps = [step for step in self.steps if origin_of(step) not in origins]


def origin_of(step: Step) -> str:
    origin: str = step["metadata"][OTEL]["origin"]
    return origin


def place(told: Told, placed: dict[str, str], ahead: dict[str, str]) -> str:
    """The span's session. Often only some spans of a trace name it, and the others must follow them.

    `placed` has the session that each trace's latest steps went to, and is updated. `ahead` has the
    names given by spans that are in hand but end later.
    """
    earlier = placed.get(told.trace)
    if earlier == told.trace and told.role not in ("chat", "tool"):
        # If the root brings a name, it is too late for the steps under it.
        told.steps = told.steps or told.ending
        return earlier
    session = told.named or earlier or ahead.get(told.trace) or told.implied
    if told.steps or told.named:
        placed[told.trace] = session
    return session
