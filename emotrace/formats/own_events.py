"""Our own events."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

import msgspec

from emotrace.formats.problems import Problem, Report
from emotrace.formats.reader import InputRecord, Reader
from emotrace.formats.spellings import FIELDS, respell
from emotrace.schemas.checking import BadEvent, check_event
from emotrace.schemas.events import Event

_NAMES_COMPARED = 10_000
_encode = msgspec.json.Encoder(order="deterministic").encode


class OwnEvents(Reader):
    name = "emotrace events"

    def __init__(self, subject: str | None, report: Report) -> None:
        super().__init__(subject, report)
        self._positions: Counter[tuple[str, str]] = Counter()
        self._sessions: set[tuple[str, str]] = set()
        self._spellings: dict[tuple[str, ...], tuple[str, str]] = {}

    def recognises(self, value: dict[str, Any]) -> bool:
        if "kind" in value and "session" in value:
            return True
        names = {key.strip().lower() for key in value}
        return len(names & {"subject", "session", "kind"}) >= 2 and not names & {"messages", "role"}

    def read(self, record: InputRecord) -> Iterable[Event]:
        event = self._check(record.value)
        session = event.subject, event.session
        if session not in self._sessions and len(self._sessions) < _NAMES_COMPARED:
            self._compare_names(session, record)
        if not event.id:
            self._positions[session] += 1
            # Remarks and accounting, added later, do not make the events new.
            bare = msgspec.structs.replace(event, metadata=None, thread="", model="", usage=None, cost=None)
            if event.usage and "tokens" not in record.value:
                bare.tokens = None
            content = _encode((self._positions[session], bare))
            event.id = blake2b(content, digest_size=12).hexdigest()
        # An outcome alone is worth reading: it labels a session that was sent before.
        self.files_with_steps.add(record.file)
        return (self.admit(event, record.file),)

    def end_file(self) -> Iterable[Event]:
        self._positions.clear()
        return super().end_file()

    def _compare_names(self, session: tuple[str, str], record: InputRecord) -> None:
        self._sessions.add(session)
        folded = tuple(unicodedata.normalize("NFKC", name).casefold().strip(" .") for name in session)
        if (other := self._spellings.setdefault(folded, session)) != session:
            names = " and ".join(ascii("/".join(each)) for each in (other, session))
            message = f"{names} are read as two sessions; if they are one, spell them alike"
            self.report(Problem(record.place, message, fatal=False))

    def _check(self, raw: dict[str, Any]) -> Event:
        chosen = {"subject": self.subject} if self.subject else {}
        try:
            event = check_event(raw | chosen if chosen else raw)
            # An unknown field may be one of ours in other letters.
            if not event.metadata or FIELDS.isdisjoint(key.strip().lower() for key in raw.keys() - FIELDS):
                return event
        except BadEvent:
            pass
        return check_event(respell(raw) | chosen)
