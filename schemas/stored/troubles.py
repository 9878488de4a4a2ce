"""The troubles that a session met and what it tried. Lessons are merged from these records."""

from typing import Literal

from msgspec import Struct, field

# A lesson is judged by this many of the latest sessions that repaired its trouble, and as many that did not.
RECENT = 150

RepairKind = Literal["change", "instead", "first", "script", "edit", "retry"]
LessonStatus = Literal["active", "pinned", "retired"]


class Repair(Struct, omit_defaults=True, gc=False):
    """What a session changed between a failing call and its next try at it."""

    kind: RepairKind
    text: str
    example: str
    # Checksums of its words. One repair includes another if it has all of the other's.
    terms: list[int]
    # What another run's call or error must hold for it to apply.
    needs: list[str] = field(default_factory=list)
    position: int = 0
    worked: bool = False
    # One run is not enough to trust it.
    weak: bool = False
    # It asks for something else than the failing call did, and the run then ended in failure.
    refuted: bool = False
    # The error itself points to it.
    named: bool = False
    # It may well be its task's own, so it is not even offered until another run confirms it.
    local: bool = False


class Trouble(Struct, omit_defaults=True, gc=False):
    """All of one session's failures with one signature, or one of its loops."""

    signature: str
    # The signature as text, and the error's line as the session saw it.
    template: str
    error: str
    tool: str
    # The first failing event, and the times of the first and the last.
    event: str
    first: float
    last: float
    ending: str = ""
    program: str = ""
    call: str = ""
    domain: str = ""
    # The task's own failing test.
    own: bool = False
    loop: bool = False
    over: bool = False
    failures: int = 0
    # Spent from a failure until it was over.
    steps: int = 0
    tokens: int = 0
    tries: list[Repair] = field(default_factory=list)
    # How it is counted in the store as of the last commit: 1 as met, 2 as repaired too.
    listed: int = 0
    # The signature that came right after the repair.
    then: str = ""

    @property
    def repaired(self) -> bool:
        return any(each.worked for each in self.tries)


class Failure(Struct, omit_defaults=True, gc=False):
    """A failing call that has yet to work. `culprit` is the index of the command at fault."""

    signature: str
    ending: str
    tool: str
    input: str
    culprit: int
    line: str
    # The end of its output.
    output: str
    own: bool = False
    # Its output does not say what went wrong.
    vague: bool = False
    # Calls since, and the commands among them that may have changed something, as tool and text.
    since: int = 0
    steps: list[tuple[str, str]] = field(default_factory=list)
    # A repair led to another error, and is trusted once the call works.
    passed: bool = False
    trusted: bool = False
    # The session has since looked something up, so a new name in its next try is no guess.
    looked: bool = False


class Troubles(Struct, omit_defaults=True, gc=False):
    met: dict[str, Trouble] = field(default_factory=dict)
    # The latest comes last.
    failures: list[Failure] = field(default_factory=list)
    # The signature of the trouble that the session is in.
    current: str = ""
    calls: int = 0

    @property
    def standing(self) -> Failure | None:
        """The failure that calls for advice."""
        return next((each for each in self.failures if each.signature == self.current), None)


class Offer(Struct, omit_defaults=True, gc=False):
    """Lessons that were put before a session. It holds their ids, so it outlives no erased text."""

    what: Literal["advice", "briefing"]
    event: str
    time: float
    lessons: list[str]
    signature: str = ""
    # How many calls the session had made.
    position: int = 0
    shown: bool = False
    withheld: bool = False


class Encounter(Struct, omit_defaults=True, gc=False):
    """A session's trouble as other sessions read it."""

    trouble: Trouble
    offers: list[Offer] = field(default_factory=list)


class LessonEdit(Struct, omit_defaults=True, gc=False):
    """What a person made of a lesson. Only one that they wrote has an `error`."""

    id: str
    terms: list[int] = field(default_factory=list)
    error: str = ""
    repair: str | None = None
    example: str | None = None
    status: LessonStatus | None = None
    time: float = 0.0
