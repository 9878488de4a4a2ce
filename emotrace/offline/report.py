"""Analysed sessions as one HTML file, with the console's views of sessions, troubles and cost."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from emotrace.console.inlining import inline_page
from emotrace.errors import EmotraceError
from emotrace.offline.analysis import AnalysedSession
from emotrace.offline.troubles import Findings
from emotrace.schemas.events import DEFAULT_TENANT
from emotrace.schemas.states import Step
from emotrace.scoring.episode import trajectory

# Characters kept of each step's text and output; see `step_of`.
EXCERPT = 500

Analysed = tuple[AnalysedSession, list[Step]]


def check_destination(path: Path) -> None:
    """Before any work is done; a file of traces must not be written over by a slip of the arguments."""
    with _explained(path):
        if path.is_dir() or not path.parent.is_dir():
            raise EmotraceError(
                f"--html is {path}, which is not a file in a folder that exists; try report.html"
            )
        if path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
            raise EmotraceError(f"--html would write over {path}, which is not a page; try report.html")


def reported(analysed: Iterator[Analysed], path: Path, findings: Findings) -> Iterator[Analysed]:
    """Passes each session on as it is written. The file is opened only once all input has been read."""
    first, (opening, closing) = list(islice(analysed, 1)), inline_page("report.js")
    if not first and path.is_file() and path.stat().st_size:
        raise EmotraceError(f"no session was read, so {path} was left as it is")
    with _explained(path), path.open("wb") as file:
        # One element for all: a browser's parser pauses at each script, and thousands of them take seconds.
        file.write(f'{opening}<script type="application/x-ndjson" id="sessions">'.encode())
        for session, steps in chain(first, analysed):
            # The page parses a session's steps only when it shows them.
            file.write(_line(_summary(session, steps)) + _line(list(_rows(steps))))
            yield session, steps
        file.write(b'</script>\n<script type="application/json" id="troubles">' + _line(findings.report()))
        file.write(f"</script>\n{closing}".encode())


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EmotraceError(f"cannot write {path}: {error.strerror}; give --html another place") from None


def _summary(session: AnalysedSession, steps: list[Step]) -> dict[str, Any]:
    tracker, tenant = session.tracker, "" if session.tenant == DEFAULT_TENANT else f"{session.tenant}/"
    return {
        "subject": tenant + session.subject,
        "session": session.name,
        "state": tracker.reading and tracker.reading.state,
        "visited": tracker.states,
        "stuck": tracker.was_stuck,
        "events": tracker.events,
        "outcome": tracker.outcome,
        "closed": True,
        "goal": next((step.text for step in steps if step.kind == "user" and step.text), session.file),
        "context": tracker.context,
        "alerts": tracker.alerts,
        "alerts_dropped": max(0, tracker.alerts_raised - len(tracker.alerts)),
        "taken": session.steps,
        "wasted": session.wasted,
        "arc": b64encode((trajectory(tracker) * 32_767).round().astype("<i2").tobytes()).decode(),
    }


def _rows(steps: Iterable[Step]) -> Iterator[tuple[object, ...]]:
    for step in steps:
        reading = step.reading and msgspec.structs.astuple(step.reading)
        yield step.event, step.kind, step.tool, step.failed, step.text, step.output, step.time, reading


def _line(value: object) -> bytes:
    """With no `<` left in it, nothing in the value can end the script element or open a comment."""
    return msgspec.json.encode(value).replace(b"<", rb"\u003c") + b"\n"
