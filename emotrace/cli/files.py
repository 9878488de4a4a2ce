"""Reading files with progress, and telling of their problems."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from emotrace.cli.output import note
from emotrace.errors import EmotraceError

if TYPE_CHECKING:
    from emotrace.schemas.events import Event

Files = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="Files or folders of traces; - is standard input.")
]

_PROGRESS_SECONDS = 5


@contextmanager
def events_in(files: list[str]) -> Iterator[Iterator["Event"]]:
    """What cannot be read is printed and passed over, and the command exits with 1 after doing the rest."""
    from emotrace.formats import Problem, read_events
    from emotrace.offline.reading import admit

    refused = False

    def report(problem: Problem) -> None:
        nonlocal refused
        refused |= problem.fatal
        note(str(problem))

    try:
        yield with_progress(admit(read_events(files, report=report)))
    except sqlite3.OperationalError as error:
        raise EmotraceError(
            f"cannot use a temporary file ({error}); set TMPDIR to a folder with room"
        ) from None
    if refused:
        raise typer.Exit(1)


def with_progress(events: Iterator["Event"]) -> Iterator["Event"]:
    shown = time.monotonic()
    for count, event in enumerate(events):
        if count % 1000 == 0 and time.monotonic() - shown > _PROGRESS_SECONDS:
            note(f"read {count:,} events")
            shown = time.monotonic()
        yield event
