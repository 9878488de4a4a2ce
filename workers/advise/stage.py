"""The `advise` stage: for a session that is stuck, look up what worked before the agent asks."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from emotrace import metrics
from emotrace.recall.fixes import advice_text, rank_fixes
from emotrace.recall.service import session_query
from emotrace.schemas.requests import RecallRequest
from emotrace.schemas.stored.items import AlertNotice
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.store import keys
from emotrace.store.backend.checkpoints import checkpoint_field, read_checkpoints
from emotrace.store.keys import SubjectKeys, subject_keys
from emotrace.store.memories import decode_arc, decode_memory
from emotrace.store.sessions import alert_id, give_advice, read_sessions
from emotrace.streams.topics import partition_of
from emotrace.workers.runtime.stage import Effects, Entry, Stage

_CANDIDATES = 8
_PATIENCE_SECONDS = 3.0


class Advise(Stage):
    name = "advise"
    batch_size = 200

    def process(self, entries: Sequence[Entry], effects: Effects) -> None:
        subjects: dict[tuple[str, str], dict[str, AlertNotice]] = defaultdict(dict)
        for entry in entries:
            notice = entry.item
            if isinstance(notice, AlertNotice) and notice.kind == "stuck" and notice.status == "raised":
                subjects[notice.tenant, notice.subject][notice.session] = notice
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for key, notices in subjects.items():
            where = subject_keys(*key)
            stuck = self._still_stuck(where, notices, deadline)
            if stuck:
                self._await_fixes(where, deadline)
            for name, session in stuck.items():
                self._advise(where, name, session, effects)

    def _still_stuck(
        self, where: SubjectKeys, notices: dict[str, AlertNotice], deadline: float
    ) -> dict[str, SessionRecord]:
        """`detect` sends an alert before it commits, so its session may not show it for a moment."""
        while True:
            sessions = read_sessions(self.redis, where, list(notices))
            known = {alert_id(where, name, a) for name, each in sessions.items() for a in each.tracker.alerts}
            if all(n.id.partition("-")[0] in known for n in notices.values()) or self._waited(deadline):
                return {name: session for name, session in sessions.items() if session.stuck_alert}

    def _await_fixes(self, where: SubjectKeys, deadline: float) -> None:
        """Give `remember` a moment to store the fixes that were drafted before the alert."""
        count = self.resources.partitions["memories"]
        field = checkpoint_field("memories", partition_of(count, where.tenant, where.subject))
        drafted = max(checkpoint.sent.get(field, 0) for checkpoint in read_checkpoints(self.redis).values())
        while read_checkpoints(self.redis)[field].offset < drafted and not self._waited(deadline):
            pass

    def _waited(self, deadline: float) -> bool:
        return time.monotonic() > deadline or self.resources.stopping.wait(0.005)

    def _advise(self, where: SubjectKeys, name: str, session: SessionRecord, effects: Effects) -> None:
        request = RecallRequest(subject=where.subject, session=name, kind=["fix"], k=_CANDIDATES)
        with self.resources.indexes.open(where) as index:
            hits = rank_fixes(index, session_query(request, session), self.resources.embedder, {}).hits
        fixes = []
        for hit in hits:
            # Quoted as they stand at the commit, so that none was erased or has failed in the meantime.
            fields = ((where.memories, hit.memory.id), (where.arcs, keys.digest(hit.memory.session)))
            stored: Any = [self.redis.hget(*field) for field in fields]
            if all(stored) and decode_arc(stored[1]).outcome != "failure":
                fixes.append(decode_memory(stored[0]))
                for field, value in zip(fields, stored, strict=True):
                    effects.writes.only_if(*field, value)
        if fixes:
            give_advice(
                effects.writes, where, name, session, advice_text(fixes), " ".join(f.id for f in fixes)
            )
        effects.counts[metrics.ADVICE, "found" if fixes else "none"] += 1
