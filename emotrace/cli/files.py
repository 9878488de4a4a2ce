"""Reading files with progress, and telling of their problems."""

import os
import sqlite3
import sys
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
def events_in(
    files: list[str], subject: str | None = None, incidental: bool = False
) -> Iterator[Iterator["Event"]]:
    """What cannot be read is printed and passed over, and the command exits with 1 after doing the rest."""
    from emotrace.formats import Problem, read_events
    from emotrace.offline.reading import admit

    refused = False

    def report(problem: Problem) -> None:
        nonlocal refused
        refused |= problem.fatal
        note(str(problem))

    try:
        yield with_progress(admit(read_events(files, subject=subject, report=report, incidental=incidental)))
    except sqlite3.OperationalError as error:
        raise EmotraceError(
            f"cannot use a temporary file ({error}); set TMPDIR to a folder with room"
        ) from None
    if refused:
        raise typer.Exit(1)


def offer_transcripts(accepted: bool, only_listing: bool) -> list[str]:
    """The coding agents' transcripts on this machine, if the user takes them.

    With no terminal to ask at they are listed, which is a success if `only_listing` was to be expected.
    """
    from emotrace.formats.discovery import find_transcripts, usual_folders
    from emotrace.schemas.checking import printable

    if not (found := find_transcripts()):
        places = ", ".join(f"{agent} in {folder}" for agent, folder, _ in usual_folders())
        raise EmotraceError(f"no transcripts were found ({places}); give a file, a folder or -")
    asks = sys.stdin.isatty() and not accepted
    for each in found:
        folder, count = os.path.commonpath(each.files), len(each.files)
        line = printable(f"{each.agent}: {count:,} file{'s' * (count != 1)}, {folder}")
        typer.echo(line, err=accepted or not only_listing)
    if accepted or (asks and typer.confirm("Analyze them all? Nothing leaves this machine", True, err=True)):
        return [str(file) for each in found for file in each.files]
    typer.echo("Give one of these paths, or --found to read them all.", err=not only_listing)
    raise typer.Exit(0 if only_listing else 2)


def with_progress(events: Iterator["Event"]) -> Iterator["Event"]:
    shown = time.monotonic()
    for count, event in enumerate(events):
        if count % 1000 == 0 and time.monotonic() - shown > _PROGRESS_SECONDS:
            note(f"read {count:,} events")
            shown = time.monotonic()
        yield event
