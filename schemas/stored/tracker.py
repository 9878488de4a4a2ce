"""What `detect` keeps of a session to read its state and raise its alerts."""

from typing import Annotated

from msgspec import Meta, Struct, field

from emotrace.schemas.events import Context, Outcome
from emotrace.schemas.states import Alert, Reading, State

WINDOW = 24


class Rework(Struct, array_like=True, omit_defaults=True, gc=False):
    # Fingerprints, newest first: of files written and not yet run, of those run, and of each such run's kind.
    written: list[int] = []
    ran: list[int] = []
    kinds: list[int] = []
    # A fingerprint of the tests that last failed, their runs in a row, and whether an edit has come since.
    failing: int | None = None
    retests: int = 0
    edited: bool = False


class History(Struct, array_like=True, gc=False):
    """The lists are parallel, newest first, and hold fingerprints of the last `WINDOW` tool steps."""

    calls: list[int] = []
    outputs: list[int] = []
    # The call's fingerprint XOR that of its result less noise.
    steps: list[int] = []
    # How many times running the error had then been seen; 0 where the call worked, then or since.
    failures: list[int] = []
    # Messages since the last tool step.
    said: list[int] = []
    since_progress: int = 0
    since_pause: int = WINDOW
    pause: float = 0.0
    arguments: str = ""
    shortfall: int | None = None
    time: float | None = None
    # The pause was a sleep.
    slept: bool = False
    # Tokens of the messages since the last tool step.
    tokens: int = 0
    # Calls in a row that the harness could not read.
    reminders: int = 0
    # The agent has written a message.
    reasons: bool = False
    rework: Rework = field(default_factory=Rework)
    # Of the last call that came round again: a fingerprint of it and its result less numbers, and their sum.
    shape: int = 0
    total: int = 0


class Strain(Struct, array_like=True, gc=False):
    level: float = 0.0
    fruitful: int = 0
    # Steps in a row of each sort.
    gains: int = 0
    losses: int = 0
    # Fruitful steps that the loop itself holds, as the edit in edit, test, edit, test. Recovery takes more.
    loop_gains: int = 0
    only_talking: bool = False
    # Fruitless calls in a row, for tools that have a budget.
    spent: dict[str, int] = {}
    # The agent writes messages between its calls.
    reasons: bool = False


class Tally(Struct, array_like=True, gc=False):
    steps: int = 0
    worst_strain: float = 0.0
    counts: dict[str, int] = {}


class SignalState(Struct, array_like=True, gc=False):
    """What the signals carry from one event to the next."""

    # Fruitless steps and upset turns since things last went well, and the time that those steps took.
    attempts: int = 0
    seconds: float | None = None
    in_groundwork: bool = False
    # Since the last fruitful step.
    stalls: int | None = None
    failures: int | None = None
    loops: int | None = None
    contradictions: float | None = None
    clarifications: float | None = None
    gains: int = 0
    error_rate: float | None = None
    entropy: float | None = None
    # A person's upset turns, less one for each calm turn.
    upset: int = 0
    # No longer read.
    asked: int = 0


class Course(Struct, array_like=True, gc=False):
    """Running sums over a session's points. A point is a state or an emotion, with an intensity."""

    points: int = 0
    sums: dict[str, list[float]] = {}
    squares: float = 0.0
    changes: int = 0
    swings: float = 0.0
    first: str = ""
    last: str = ""
    intensity: float = 0.0


class Process(Struct, array_like=True, gc=False):
    counts: dict[int, int] = {}
    previous: int = 0


class Thread(Struct, array_like=True, gc=False):
    """A sub-agent. The tracker holds the same three parts for the main agent."""

    history: History = field(default_factory=History)
    strain: Strain = field(default_factory=Strain)
    struggle: SignalState = field(default_factory=SignalState)
    # The position of its latest event.
    position: int = 0


class Dialogue(Struct, array_like=True, gc=False):
    """How a person's talk with the main agent is going. Texts are held as fingerprints."""

    friction: float = 0.0
    # A fading count of refusals, the person's last turn, and the words of their last few.
    refusals: float = 0.0
    said: int = 0
    requests: list[list[int]] = []
    # Of the agent's message since that turn, and the question that it put before it.
    answered: bool = False
    refused: bool = False
    confirms: bool = False
    question: int = 0
    last_question: int = 0


class Marks(Struct, array_like=True, gc=False):
    """How a run has gone, to set beside the subject's others. See `scoring/alerts/norms.py`."""

    drag: float = 0.0
    setbacks: int = 0
    worst_drag: float = 0.0
    # The highest pressure, the fruitful steps since, and the highest that enough of them followed.
    patch: float = 0.0
    since_patch: int = 0
    outlived: float = 0.0


class Limits(Struct, frozen=True, array_like=True, gc=False):
    """What a subject's history allows a run. Past `steps`, `tokens` or `cost` it is costly; 0 is unknown."""

    patience: Annotated[float, Meta(ge=1)]
    drag: Annotated[float, Meta(ge=1)]
    steps: float
    tokens: float
    cost: float


class PastRun(Struct, array_like=True, gc=False):
    sound: bool
    alerted: bool
    patch: float
    outlived: float
    drag: float
    steps: int
    tokens: int
    cost: float


class Norms(Struct, array_like=True, gc=False):
    """A subject's latest runs, oldest first, by a fingerprint of the session's name."""

    runs: dict[int, PastRun] = {}
    # Worked out from `runs` when next needed; and the runs added since.
    limits: Limits | None = None
    added: int = 0


class Checks(Struct, array_like=True, gc=False):
    # Source was edited, and no code has been run since; and the last test run failed.
    unchecked_edit: bool = False
    test_failed: bool = False
    # A person, and the agent, have written something.
    asked: bool = False
    spoken: bool = False
    # The last event leaves work open.
    mid_work: bool = False
    costly: bool = False
    # A `false_success` or an `untested` alert stands.
    flagged: bool = False


class Tracker(Struct, omit_defaults=True):
    """All that is kept of a session between its events. Its size is bounded."""

    events: int = 0
    reading: Reading | None = None
    outcome: Outcome | None = None
    context: Context = Context()
    # In order of first visit.
    states: list[State] = []
    breakthroughs: list[int] = []
    closed: bool = False
    stuck: bool = False
    escalated: bool = False
    silent: bool = False
    # Oldest first, cleared ones too.
    alerts: list[Alert] = []
    # With those that `alerts` no longer holds.
    alerts_raised: int = 0
    last_event: str = ""
    imported: bool = False
    heat: int = 0
    # Since the last breakthrough.
    was_frustrated: bool = False
    history: History = field(default_factory=History)
    strain: Strain = field(default_factory=Strain)
    # Kept only under a calibration, until its alert.
    tally: Tally | None = None
    was_stuck: bool = False
    struggle: SignalState = field(default_factory=SignalState)
    course: Course = field(default_factory=Course)
    process: Process = field(default_factory=Process)
    # By a fingerprint of the name, which is never 0.
    threads: dict[int, Thread] = {}
    # The thread whose steps raised the standing `stuck` alert; 0 for the main agent.
    stuck_thread: int = 0
    risk: float = 0.0
    # Running totals. Steps are tool calls and messages of the agent, and `cost` is as reported.
    steps: int = 0
    wasted_steps: int = 0
    tokens: int = 0
    wasted_tokens: int = 0
    cost: float = 0.0
    marks: Marks = field(default_factory=Marks)
    # From the subject's history, as it stood at the session's first event.
    limits: Limits | None = None
    checks: Checks = field(default_factory=Checks)
    dialogue: Dialogue | None = None
    tool_calls: int = 0
    failed_calls: int = 0
