"""What a session spent and wasted, by time, model and trouble. It holds no text of an error."""

from typing import Literal

from msgspec import Struct

# A `test` is the task's own failing test.
TroubleKind = Literal["failure", "loop", "test"]


class Charge(Struct, array_like=True, omit_defaults=True, gc=False):
    """The steps from `first` to `last`. A time of 0 is unknown."""

    first: float
    last: float
    model: str = ""
    # None for all steps. Else only the wasted ones: of the trouble with this signature, or with "" of none.
    trouble: str | None = None
    kind: TroubleKind | None = None
    # Failing calls, or steps of a loop.
    count: int = 0
    steps: int = 0
    tokens: int = 0
    reported: float = 0.0
    # The rest is of steps with no reported cost. First their usage, and tokens given only as a total.
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    unsplit: int = 0
    # What the library's table makes of that usage, and the tokens for which it has no price.
    listed: float = 0.0
    unlisted: int = 0


class Account(Struct, array_like=True, omit_defaults=True, gc=False):
    charges: list[Charge] = []
    # By thread: the messages since its last call, which are wasted if the next step is.
    pending: dict[int, list[Charge]] = {}
    # The seconds that one charge may span.
    width: int = 900
    latest: float = 0.0


class Statement(Struct, array_like=True, gc=False):
    """A session's account as reports read it."""

    charges: list[Charge]
    # The signature of the trouble that it is in now.
    active: str = ""
