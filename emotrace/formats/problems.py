"""What a reader has to say about a file."""

from collections.abc import Callable

from msgspec import Struct

from emotrace.schemas import limits


class Problem(Struct, frozen=True):
    """Something that could not be read, or, when not `fatal`, a notice. Reading goes on after both."""

    place: str
    message: str
    fatal: bool = True

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


Report = Callable[[Problem], None]

TOO_LONG = f"a record is over the limit of {limits.RECORD_CHARS:,} characters (save one run or event a line)"
