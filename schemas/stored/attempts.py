"""What `detect` keeps of a session's attempt at its goal, to draft fixes from."""

from msgspec import Struct, field

# How many errors a session is known by.
ERRORS = 4

ARROW = " → "


class Quote(Struct, array_like=True, gc=False):
    event: str
    position: int
    tool: str
    input: str
    result: str

    @property
    def line(self) -> str:
        call = f"{self.tool}: {self.input}" if self.input else self.tool
        return f"{call}{ARROW}{self.result}" if self.result else call


class Struggle(Struct, array_like=True, gc=False):
    """Tries at one thing. `errors` holds the first and the latest that differ."""

    event: str
    position: int
    time: float | None
    errors: list[Quote]
    loop: bool = False
    solved: bool = False
    # Calls that worked since the last error, or since it was solved.
    since: int = 0


class Attempt(Struct, omit_defaults=True, gc=False):
    goal: str = ""
    goal_event: str = ""
    first_event: str = ""
    first_time: float | None = None
    # Whether the agent's last message asked for something, so that the user's next is an answer.
    asked: bool = False
    calls: int = 0
    failures: int = 0
    tools: list[str] = field(default_factory=list)
    last_error: Quote | None = None
    # Checksums of the latest calls, to tell another lap of a loop from a way out of it.
    recent: list[int] = field(default_factory=list)
    stuck: bool = False
    # The one touched last comes last.
    struggles: list[Struggle] = field(default_factory=list)
    # The latest calls that worked; outside a struggle, only the last.
    worked: list[Quote] = field(default_factory=list)

    @property
    def trouble(self) -> str:
        """The errors that the session has not got past, a line each, the latest last."""
        unsolved = [error for each in self.struggles if not each.solved for error in each.errors]
        return "\n".join(error.line for error in unsolved[-ERRORS:])
