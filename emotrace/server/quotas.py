"""The operator's bounds on what one tenant may store. Each server counts what it has let through itself."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

from fastapi import HTTPException
from redis import Redis, RedisError

from emotrace.schemas.events import Event
from emotrace.settings import Settings
from emotrace.store import subjects
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import subject_keys
from emotrace.store.recalls import expire_recalls
from emotrace.store.tenants import retention_cutoffs

# A subject and its session, or "" for the subject itself.
Name = tuple[str, str]

# Counting a tenant's memories reads each subject, so a count is kept for this many times what it took.
_KEPT_FACTOR = 20


class _Tenant:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        # Sessions that were let through, and may still be in the log.
        self.coming: set[Name] = set()
        self.memories, self.counted_until = 0, 0.0


class Quotas:
    def __init__(self, settings: Settings, redis: Redis, backlog: Callable[[], int]) -> None:
        self._settings, self._redis, self._backlog = settings, redis, backlog
        self.any = bool(settings.max_subjects or settings.max_sessions or settings.max_memories)
        self._tenants: defaultdict[str, _Tenant] = defaultdict(_Tenant)

    @contextmanager
    def for_events(self, tenant: str, events: Sequence[Event]) -> Iterator[None]:
        """The tool steps and outcomes of sessions that have begun are never refused."""
        names = {(event.subject, event.session) for event in events} if self.any else ()
        texts = self.any and any(event.kind in ("message", "note") for event in events)
        with self.admitting(tenant, names, int(texts)):
            yield

    @contextmanager
    def admitting(self, tenant: str, names: Collection[Name], memories: int = 0) -> Iterator[None]:
        """Around the append to the log. Refuses with 403, since sending it again will not help."""
        if not self.any or not (memories or subjects.unknown_sessions(self._redis, tenant, names)):
            yield
            return
        redis, settings, own = self._redis, self._settings, self._tenants[tenant]
        with own.lock:
            if own.coming and not self._backlog():
                own.coming.clear()
            own.coming = subjects.unknown_sessions(redis, tenant, own.coming)
            sessions = subjects.unknown_sessions(redis, tenant, [n for n in names if n[1]]) - own.coming
            new = subjects.unknown_subjects(redis, tenant, {subject for subject, _ in names})
            if new:
                _check("subjects", settings.max_subjects, subjects.count_subjects(redis, tenant), len(new))
            if sessions:
                held = subjects.count_sessions(redis, tenant) + len(own.coming)
                _check("sessions", settings.max_sessions, held, len(sessions))
            if settings.max_memories and (memories or sessions):
                _check("memories", settings.max_memories, self._memories(tenant, own), max(1, memories))
            # Before the append, so that an erasure which follows it finds them listed.
            writes = Writes()
            for subject in new:
                subjects.list_subject(writes, subject_keys(tenant, subject), time.time())
            if new:
                writes.commit(redis)
            yield
            own.coming |= sessions

    def _memories(self, tenant: str, own: _Tenant) -> int:
        if (began := time.monotonic()) > own.counted_until:
            own.memories = subjects.count_memories(self._redis, tenant)
            own.counted_until = began + _KEPT_FACTOR * (time.monotonic() - began)
        return own.memories


def _check(what: str, most: int, held: int, wanted: int) -> None:
    if most and held + wanted > most:
        raise HTTPException(
            403,
            f"this tenant has {held:,} {what}, and {wanted:,} more would pass its quota of {most:,}, so none "
            f"of this was accepted; erase some, set retention_days, or raise EMOTRACE_MAX_{what.upper()}",
        )


def expire_recall_records(redis: Redis, stopping: threading.Event) -> None:
    """Until the process stops. They are not in the log, so no stage's retention reaches them."""
    while not stopping.wait(1):
        with suppress(RedisError):
            for tenant, before in retention_cutoffs(redis, time.time()).items():
                expire_recalls(redis, tenant, before)
