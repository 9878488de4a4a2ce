"""The `advise` stage: for a session that is stuck, look up what worked before the agent asks.

Advice takes effect only while its alert stands, and giving it twice changes nothing. So it is written as soon
as it is found, outside the batch's commit, and sought again whenever the subject has new fixes.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from emotrace import metrics
from emotrace.recall.filters import allowed
from emotrace.recall.fixes import lessons_for, rank_fixes
from emotrace.recall.service import session_query
from emotrace.schemas.requests import RecallRequest, Where
from emotrace.schemas.stored.items import AlertNotice, Item
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.scoring.fixes.advice import fixes_text
from emotrace.store.backend.checkpoints import checkpoint_field, read_checkpoints
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys, subject_keys
from emotrace.store.sessions import (
    alert_id,
    give_advice,
    has_fixes,
    latest_open,
    quotable_fixes,
    read_sessions,
)
from emotrace.store.tenants import read_settings
from emotrace.streams.scopes import has_passed
from emotrace.streams.topics import partition_of
from emotrace.workers.runtime.stage import Effects, Entry, Stage

_CANDIDATES = 8
_SEARCHES_A_TURN = 8
_PATIENCE_SECONDS = 3.0
# How long one round of looking again may take from new alerts.
_ROUND_SECONDS = 0.25
# After a round that ran out of time. In a busy fleet there are always new fixes, and `detect` needs the CPU.
_REST_SECONDS = 1.0
# In place of a count of fixes: the session has not been looked at; it must be looked at again.
_NEW, _AGAIN = -1, -2


class Advise(Stage):
    name = "advise"
    batch_size = 200
    _rests_until = 0.0

    @cached_property
    def _waiting(self) -> dict[tuple[str, str], dict[str, int]]:
        """Stuck sessions by tenant and subject, each with how many fixes there were when it last looked."""
        waiting: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        for partition in range(self.resources.partitions["events"]):
            for where, name, session in latest_open(self.redis, partition, self._is_mine):
                if session.stuck_alert and not has_fixes(self.redis, where, name):
                    waiting[where.tenant, where.subject][name] = 0
        return waiting

    def prepare(self, entries: Sequence[Entry]) -> int:
        searches = [index for index, entry in enumerate(entries) if _stuck_notice(entry)]
        return searches[_SEARCHES_A_TURN] if searches[_SEARCHES_A_TURN:] else len(entries)

    def process(self, entries: Sequence[Entry], effects: Effects) -> None:
        subjects: dict[tuple[str, str], dict[str, AlertNotice]] = defaultdict(dict)
        for notice in filter(None, map(_stuck_notice, entries)):
            subjects[notice.tenant, notice.subject][notice.session] = notice
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for key, notices in subjects.items():
            self._await_alerts(subject_keys(*key), notices, deadline)
            self._waiting[key].update(dict.fromkeys(notices, _NEW))
        behind = self._fixes_are_due()
        for key, notices in subjects.items():
            self._look(key, list(notices))
        if behind:
            for key, notices in subjects.items():
                self._waiting[key].update({name: _AGAIN for name in notices if name in self._waiting[key]})
        # Fixes that were drafted before the alert may be about to be stored. A new alert goes first.
        while (
            (behind := self._fixes_are_due())
            and not self._has_news(entries[-1])
            and not self._waited(deadline)
        ):
            pass
        if not behind:
            self._look_again()

    def due(self, now: float) -> list[Item]:
        self._look_again()
        return []

    def _is_mine(self, where: SubjectKeys) -> bool:
        return (
            partition_of(self.resources.partitions["alerts"], where.tenant, where.subject) == self.partition
        )

    def _await_alerts(self, where: SubjectKeys, notices: dict[str, AlertNotice], deadline: float) -> None:
        """`detect` sends an alert before it commits, so its session may not show it for a moment."""
        while True:
            sessions = read_sessions(self.redis, where, list(notices))
            known = {alert_id(where, name, a) for name, each in sessions.items() for a in each.tracker.alerts}
            if all(n.id.partition("-")[0] in known for n in notices.values()) or self._waited(deadline):
                return

    def _fixes_are_due(self) -> bool:
        """Whether `remember` has yet to store drafts of a waiting subject, unless they are a backlog."""
        count, checkpoints = self.resources.partitions["memories"], read_checkpoints(self.redis)
        subjects = defaultdict(list)
        for key in (key for key, some in self._waiting.items() if some):
            subjects[checkpoint_field("memories", partition_of(count, *key))].append(key)
        sent = {
            field: max((c.sent.get(field, 0) for c in checkpoints.values()), default=0) for field in subjects
        }
        return not all(has_passed(self.redis, f, checkpoints[f], sent[f], [], subjects[f]) for f in subjects)

    def _has_news(self, last: Entry) -> bool:
        field = checkpoint_field("alerts", self.partition)
        return any(
            each.sent.get(field, 0) > last.offset + 1 for each in read_checkpoints(self.redis).values()
        )

    def _waited(self, deadline: float) -> bool:
        return time.monotonic() > deadline or self.resources.stopping.wait(0.005)

    def _look_again(self) -> None:
        """One round. Subjects and sessions take turns, so that each has one."""
        if time.monotonic() < self._rests_until:
            return
        deadline = time.monotonic() + _ROUND_SECONDS
        for key in list(self._waiting):
            self._waiting[key] = sessions = self._waiting.pop(key)
            self._look(key, list(sessions), deadline)
            if not sessions:
                del self._waiting[key]
            if time.monotonic() > deadline:
                self._rests_until = time.monotonic() + _REST_SECONDS
                return

    def _look(self, key: tuple[str, str], names: list[str], deadline: float = float("inf")) -> None:
        where, waiting = subject_keys(*key), self._waiting[key]
        sessions = {
            n: each
            for n, each in read_sessions(self.redis, where, names).items()
            if each.stuck_alert and not each.withheld
        }
        for name in set(names) - set(sessions):
            del waiting[name]
        if not sessions or not self.resources.indexes.warm(where):
            return
        with self.resources.indexes.open(where) as index:
            fixes = int(allowed(index, ("fix",), Where()).sum())
        for name, session in sessions.items():
            if waiting[name] != fixes and time.monotonic() < deadline:
                found = self._advise(where, name, session)
                if (looked := waiting.pop(name)) == _NEW:
                    metrics.ADVICE.labels("found" if found else "none").inc()
                if looked == _NEW or not found:
                    waiting[name] = _AGAIN if found is None else fixes

    def _advise(self, where: SubjectKeys, name: str, session: SessionRecord) -> bool | None:
        """Whether there is a precedent; None if one changed meanwhile."""
        request = RecallRequest(subject=where.subject, session=name, kind=["fix"], k=_CANDIDATES)
        query = session_query(request, session)
        query.lessons = lessons_for(self.redis, where, session)
        hits = self.resources.indexes.search(
            where,
            None,
            self.resources.embedder,
            lambda index, embedder: rank_fixes(index, query, embedder, {}).hits,
        )
        writes = Writes()
        fixes = quotable_fixes(self.redis, writes, where, [hit.memory for hit in hits])
        if not (text := fixes_text(fixes, read_settings(self.redis, where.tenant).mask_personal)):
            return False
        give_advice(writes, where, name, session, text, " ".join(fix.id for fix in fixes), time.time())
        return writes.commit(self.redis) or None


def _stuck_notice(entry: Entry) -> AlertNotice | None:
    notice = entry.item
    return (
        notice
        if isinstance(notice, AlertNotice) and (notice.kind, notice.status) == ("stuck", "raised")
        else None
    )
