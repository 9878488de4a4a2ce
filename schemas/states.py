"""What the detector says about an event and about a session."""

from typing import Literal, get_args

from msgspec import Struct

from emotrace.schemas.events import Usage

State = Literal["confident", "uncertain", "confused", "frustrated", "insight", "breakthrough"]
STATES: tuple[State, ...] = get_args(State)

AlertKind = Literal["stuck", "escalate", "silent", "false_success", "untested", "costly"]
# The other kinds are recorded, and call nobody unless asked to.
PAGING: frozenset[AlertKind] = frozenset({"stuck", "escalate", "silent"})


class Reading(Struct, frozen=True, gc=False):
    """The state at one event. `cause` names the signals that led to it."""

    state: State
    confidence: float
    intensity: float
    cause: tuple[str, ...] = ()


class Alert(Struct, gc=False):
    """`event` raised it, at index `position` of its session; `cleared` is the event that ended it."""

    kind: AlertKind
    event: str
    position: int
    evidence: str
    cleared: str | None = None


class Step(Struct, array_like=True, omit_defaults=True, gc=False):
    """One event as an episode keeps it. `reading` is None where the emotional space is off."""

    event: str
    kind: str
    reading: Reading | None
    time: float | None
    tool: str
    failed: bool
    # The text or the tool's input, and the tool's output. A long one lacks its middle.
    text: str
    output: str
    # From 0 to 1; see `scoring/alerts/alarm.py`.
    risk: float = 0.0
    # The step failed or got nowhere. Its wasted tokens are its own and those of the message that led to it.
    wasted: bool = False
    wasted_tokens: int = 0
    # As the event gave them.
    tokens: int | None = None
    usage: Usage | None = None
    model: str = ""
    cost: float | None = None
    thread: str = ""
