"""What every format's reader is given, and what they share."""

import os
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec import Struct

from emotrace.formats.blindness import Blindness
from emotrace.formats.problems import Problem, Report
from emotrace.schemas.checking import BadEvent, check_event
from emotrace.schemas.events import Event

# An event's fields before they are checked. Its `id`, if any, is the format's own, such as a call id.
# `spent` stands for `model`, `usage` and `cost`.
Step = dict[str, Any]


class InputRecord(Struct, gc=False):
    """One JSON value, table row or batch of spans."""

    value: Any
    file: str
    line: int = 0
    # Which of the file's arrays holds it, and where; 0 outside any.
    group: int = 0
    item: int = 0

    @property
    def place(self) -> str:
        line = f" line {self.line}" if self.line else ""
        return f"{self.file}{line}, item {self.item}" if self.item else self.file + line


class Home(NamedTuple):
    """Where an agent keeps its transcripts, and the environment variable that moves that folder."""

    variable: str
    folder: str
    patterns: tuple[str, ...]


class Reader(ABC):
    """Turns one format's records into events. One reader serves all the files of a command."""

    name: str
    home: Home | None = None
    # What a file that gave no step was missing.
    needs = "a message, or a tool call with its result"
    # What the format never records, said once of its files.
    caveat = ""
    # Whether one run may lie in several files, of which some give no step.
    spans_files = False
    # Whether a record that cannot be read is an error, or only a notice.
    strict = True

    def __init__(self, subject: str | None, report: Report) -> None:
        self.subject = subject
        self.report = report
        self.files_with_steps: set[str] = set()
        self._names: dict[str, dict[tuple[str, int], str]] = {}
        self._copies: Counter[str] = Counter()
        self._blindness: defaultdict[str, Blindness] = defaultdict(Blindness)

    @abstractmethod
    def recognises(self, value: dict[str, Any]) -> bool:
        """Whether the record is of this format. A line with no mark of its own may go by earlier ones."""

    @abstractmethod
    def read(self, record: InputRecord) -> Iterable[Event]: ...

    def end_file(self) -> Iterable[Event]:
        """What was held back until the file's end."""
        self._copies.clear()
        return ()

    def end(self) -> Iterable[Event]:
        """What was held back until the last file's end."""
        notices = [
            (file, notice)
            for file, seen in self._blindness.items()
            if (notice := self.caveat or seen.notice())
        ]
        for notice in dict.fromkeys(notice for _, notice in notices):
            file, *others = (file for file, said in notices if said == notice)
            place = f"{file} and {len(others)} more" if others else file
            self.report(Problem(place, notice, fatal=False))
        return ()

    def admit(self, event: Event, file: str) -> Event:
        event.imported = True
        self._blindness[file].count(event)
        if event.kind != "outcome":
            self.files_with_steps.add(file)
        return event

    def events(
        self, record: InputRecord, subject: str, session: str, steps: Iterable[Step], start: int = 0
    ) -> Iterator[Event]:
        """Check a session's steps, and give each an id from its session, position and content."""
        for position, step in enumerate(steps, start):
            fields: Step = step | {
                "id": digest(session, position, fingerprint(step)),
                "subject": self.subject or subject,
                "session": session,
                "metadata": {"file": os.path.basename(record.file)},
            }
            if amount := fields.pop("spent", None):
                fields |= amount.fields()
            try:
                yield self.admit(check_event(fields), record.file)
            except BadEvent as error:
                self.report(Problem(f"{record.place}, step {position + 1}", str(error)))

    def name_session(self, prefix: str, record: InputRecord, steps: list[Step]) -> str:
        """A name for a run that has none, from its opening: it holds when the run grows or is copied.

        Runs that open alike are told apart by the rest of their content, and equal runs in one file
        by their order.
        """
        prints = [fingerprint(step) for step in steps]
        reply = next((index for index, step in enumerate(steps) if step["kind"] != "user"), len(steps))
        name = f"{prefix}-{digest(prints[: reply + 1])[:12]}"
        whole = digest(prints)
        self._copies[whole] += 1
        copy = self._copies[whole]
        alike = self._names.setdefault(name, {})
        return alike.setdefault((whole, copy), f"{name}-{digest(whole, copy)[:6]}" if alike else name)


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


def fingerprint(step: Step) -> str:
    """Of what survives saving a file another way: not times, nor the order of keys."""
    if step["kind"] == "agent" and step.get("id"):
        # A message with an id of its own may still be growing.
        return digest(step["id"])
    content = (_ordered(step.get(name)) for name in ("text", "tool", "input", "output", "outcome"))
    return digest(step["kind"], step.get("id") or "", *content)


def _ordered(value: object) -> object:
    if isinstance(value, dict):
        return sorted((str(key), _ordered(item)) for key, item in value.items())
    return [_ordered(item) for item in value] if isinstance(value, list) else value
