"""Subjects' histories over events from files, as `detect` keeps them on a server."""

from cachetools import LRUCache
from msgspec import Struct, field

from emotrace.schemas.events import Event
from emotrace.schemas.stored.tracker import Norms, Tracker
from emotrace.scoring.alerts.norms import remember_run
from emotrace.scoring.episode import Observation, Rules, observe

_SUBJECTS_IN_MEMORY = 2_000
# Fewer steps in a row may be the start of a session that runs beside others.
_FEWEST_STEPS = 5


class _Subject(Struct):
    norms: Norms = field(default_factory=Norms)
    # The latest session, while no other's event has come between its own.
    name: str = ""
    unbroken: Tracker | None = None


class Histories:
    def __init__(self) -> None:
        self._subjects: LRUCache[tuple[str, str], _Subject] = LRUCache(_SUBJECTS_IN_MEMORY)

    def observe(self, tracker: Tracker, event: Event, rules: Rules) -> Observation:
        """Nothing falls idle in a file, so a session read in one piece has ended when the next begins."""
        key = event.tenant, event.subject
        subject = self._subjects.get(key) or self._subjects.setdefault(key, _Subject())
        if event.session != subject.name:
            last, begins = subject.unbroken, not tracker.events
            if begins and last and not last.closed and last.steps >= _FEWEST_STEPS:
                remember_run(subject.norms, subject.name, last)
            subject.name, subject.unbroken = event.session, tracker if begins else None
        seen = observe(tracker, event, rules, subject.norms)
        if tracker.closed:
            remember_run(subject.norms, event.session, tracker)
        return seen
