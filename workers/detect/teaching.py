"""Lessons in `detect`: file each session's troubles, and answer a failure with what worked for others."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from redis import Redis

from emotrace.schemas.events import Event
from emotrace.schemas.stored.items import EditLesson, LessonsShown
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.schemas.stored.troubles import Encounter, Offer, Trouble
from emotrace.scoring.fixes import troubles
from emotrace.scoring.fixes.advice import lessons_text
from emotrace.scoring.fixes.catalogue import Catalogue
from emotrace.scoring.fixes.lessons import Lesson, edited
from emotrace.scoring.fixes.signatures import signature_of
from emotrace.store import keys
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys
from emotrace.store.lessons import LessonWrites, StoredLessons, revision_of
from emotrace.workers.detect.watches import SubjectWatches, Watch

_OFFERS = 100
_READVISED_BY_A_BATCH = 20


class _Changed(NamedTuple):
    session: SessionRecord
    troubles: dict[str, Trouble]


class Teaching:
    """One subject's part of a batch."""

    def __init__(
        self, redis: Redis, writes: Writes, where: SubjectKeys, watches: SubjectWatches, personal: bool
    ) -> None:
        """`personal` says to mask personal details in advice."""
        self._stored, self._watches, self._personal = StoredLessons(redis, where), watches, personal
        self._catalogue, self._writes = Catalogue(self._stored, watches.common), LessonWrites(writes, where)
        self._revisions: dict[bytes, bytes] | None = None
        self._changed: dict[str, _Changed] = {}
        self._advice: dict[str, list[Lesson]] = {}
        self._learned: set[str] = set()
        self._sign = cache(signature_of)

    def read_ahead(self, failing: Iterable[Event]) -> None:
        """Fetch the lessons that these calls will need, which would take a round trip or two for each."""
        found = (self._sign(event.tool, event.input or "", event.output or "") for event in failing)
        if wanted := {id for each in found if each and not each.own for id in (each.id, each.ending)}:
            self._read_revisions()
            self._catalogue.read(wanted)

    def observe(self, name: str, session: SessionRecord, event: Event, failed: bool) -> list[str]:
        """Take in an event. Returns the sessions with no advice that may now have some."""
        state, tracker = session.troubles, session.tracker
        domain = tracker.context.domain or tracker.context.task_type
        changed = troubles.follow(state, event, failed, tracker.stuck, session.arrived, domain, self._sign)
        if not changed and name not in self._watches.sessions:
            return []
        learned = [trouble for trouble in changed if self._file(name, session, trouble, event)]
        if (failure := state.standing) is None:
            self.release(name)
        elif event.kind == "tool" and failure.since == 0:
            self.advise(name, session, session.arrived)
        signatures = {each for trouble in learned for each in (trouble.signature, trouble.ending)}
        return self._watches.meeting(signatures, advised=False)

    def affected(self) -> list[str]:
        """The watched sessions whose lessons this batch has changed. Any beyond the limit wait for `due`."""
        advised, others = (self._watches.meeting(self._learned, each) for each in (True, False))
        return (advised + others)[:_READVISED_BY_A_BATCH]

    def advise(self, name: str, session: SessionRecord, time: float) -> bool:
        """Bring the session's advice up to date. Returns whether that changed its record."""
        failure = session.troubles.standing
        if failure is None or session.tracker.closed:
            self.release(name)
            return False
        own, common = self._read_revisions()
        lessons = self._catalogue.advise(failure)
        signatures, ids = (failure.signature, failure.ending), [lesson.id for lesson in lessons]
        fresh = self._watches.common.merged.keys().isdisjoint(signatures)
        revision = revision_of(own if fresh else common, signatures)
        self._watches.put(name, Watch(signatures, revision, bool(lessons)))
        self._advice[name] = [] if session.withheld else lessons
        last = next((offer for offer in reversed(session.offers) if offer.what == "advice"), None)
        if (
            not ids
            or session.tracker.imported
            or (last and (last.signature, last.lessons) == (failure.signature, ids))
        ):
            return False
        event, calls = session.tracker.last_event, session.troubles.calls
        self._offer(name, session, Offer("advice", event, time, ids, failure.signature, calls))
        return True

    def release(self, name: str) -> None:
        """The session is in no trouble."""
        if self._watches.drop(name):
            self._advice[name] = []

    def note_shown(self, name: str, session: SessionRecord, shown: LessonsShown, time: float) -> None:
        if session.withheld:
            return
        if shown.what == "briefing":
            event, calls = session.tracker.last_event, session.troubles.calls
            self._offer(name, session, Offer("briefing", event, time, shown.lessons, "", calls, shown=True))
            return
        for offer in reversed(session.offers):
            if offer.what == "advice" and set(offer.lessons) >= set(shown.lessons):
                offer.shown = True
                self._touch(name, session, session.troubles.met.get(offer.signature))
                return

    def edit(self, order: EditLesson) -> None:
        edits, id = self._catalogue.edits, order.edit.id
        if order.erase:
            edits.pop(id, None)
        else:
            edits[id] = edited(edits.get(id), order.edit)
        self._writes.edit(id, edits.get(id))
        self._catalogue.forget_merges()
        self._learned.update(each for watch in self._watches.sessions.values() for each in watch.signatures)

    def replace(self, name: str, old: SessionRecord, new: SessionRecord) -> None:
        """An import puts `new` in the place of `old`."""
        self._changed.pop(name, None)
        for trouble in old.troubles.met.values():
            self._writes.delete(name, trouble)
            self._catalogue.put(name, trouble, None)
        if old.troubles.met:
            self._writes.withdraw([name])
        for trouble in new.troubles.met.values():
            trouble.listed = 0
            self._touch(name, new, trouble)
            if trouble.tries:
                self._learn(name, new, trouble)

    def save(self) -> None:
        """Before the sessions are saved, since it notes in them how their troubles are counted."""
        for name, (session, changed) in self._changed.items():
            for trouble in changed.values():
                self._writes.save(name, _encounter(session, trouble))
        self._writes.finish()
        for name, lessons in self._advice.items():
            ids = [lesson.id for lesson in lessons]
            same = keys.digest(*ids, *(lesson.repair for lesson in lessons))
            quoted = [(lesson.signature, source) for lesson in lessons for source in set(lesson.quoted)]
            self._writes.teach(name, lessons_text(lessons, self._personal), [same, *ids], sorted(quoted))

    def _read_revisions(self) -> tuple[dict[bytes, bytes], dict[bytes, bytes]]:
        """The batch's, and the common lessons'. Read before any record, so that no later change is missed."""
        if self._revisions is None:
            self._revisions = self._stored.revisions()
        if self._watches.common_revisions is None:
            self._watches.common_revisions = self._revisions
        return self._revisions, self._watches.common_revisions

    def _file(self, name: str, session: SessionRecord, trouble: Trouble, event: Event) -> bool:
        """Returns whether it changes a lesson."""
        if session.troubles.met.get(trouble.signature) is not trouble:
            self._changed.get(name, _Changed(session, {})).troubles.pop(trouble.signature, None)
            self._writes.delete(name, trouble)
            self._catalogue.put(name, trouble, None)
            if trouble.repaired:
                self._writes.withdraw([name])
            return False
        self._touch(name, session, trouble)
        if event.kind == "outcome" and any(repair.refuted for repair in trouble.tries):
            self._writes.withdraw([name])
        tried = event.kind == "tool" and any(
            each.position == session.troubles.calls for each in trouble.tries
        )
        if learned := tried or (event.kind == "outcome" and bool(trouble.tries)):
            self._learn(name, session, trouble)
        return learned

    def _learn(self, name: str, session: SessionRecord, trouble: Trouble) -> None:
        self._catalogue.put(name, trouble, _encounter(session, trouble))
        self._writes.note_learned(trouble)
        self._learned.update((trouble.signature, trouble.ending))

    def _offer(self, name: str, session: SessionRecord, offer: Offer) -> None:
        offer.withheld = bool(session.withheld)
        session.offers = [*session.offers[1 - _OFFERS :], offer]
        self._touch(name, session, session.troubles.met.get(offer.signature))

    def _touch(self, name: str, session: SessionRecord, trouble: Trouble | None) -> None:
        if trouble:
            self._changed.setdefault(name, _Changed(session, {})).troubles[trouble.signature] = trouble


def _encounter(session: SessionRecord, trouble: Trouble) -> Encounter:
    return Encounter(trouble, [offer for offer in session.offers if offer.signature == trouble.signature])
