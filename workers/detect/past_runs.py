"""The finished runs of each subject on one partition, which set the limits of its next."""

from collections.abc import Iterable
from itertools import islice

from redis import Redis

from emotrace.schemas.stored.tracker import Norms, Tracker
from emotrace.scoring.alerts.norms import erase_run, remember_run
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys
from emotrace.store.norms import read_norms, write_norms

_CACHED_SUBJECTS = 1_000


class PastRuns:
    def __init__(self, redis: Redis, partition: int) -> None:
        self._redis, self._partition = redis, partition
        # By the name of the key, least recently loaded first.
        self._cache: dict[str, Norms] = {}
        self._changed: dict[str, SubjectKeys] = {}

    def load(self, subjects: Iterable[SubjectKeys]) -> None:
        """In one round trip at most. A subject must be loaded before any other use in a batch."""
        cache, absent = self._cache, []
        for where in subjects:
            if where.norms in cache:
                cache[where.norms] = cache.pop(where.norms)
            else:
                absent.append(where)
        if absent:
            found = read_norms(self._redis, self._partition, absent)
            cache.update(zip((where.norms for where in absent), found, strict=True))

    def of(self, where: SubjectKeys) -> Norms:
        return self._cache[where.norms]

    def note(self, where: SubjectKeys, session: str, tracker: Tracker) -> None:
        """Keep the run, if it has ended."""
        if tracker.closed and tracker.steps:
            remember_run(self.of(where), session, tracker)
            self._changed[where.norms] = where

    def erase(self, where: SubjectKeys, sessions: Iterable[str], writes: Writes) -> None:
        self.load([where])
        for session in sessions:
            if erase_run(self.of(where), session):
                self._changed[where.norms] = where
        self.save(writes)

    def save(self, writes: Writes) -> None:
        for where in self._changed.values():
            write_norms(writes, self._partition, where, self.of(where))
        self._changed.clear()
        for key in list(islice(self._cache, max(0, len(self._cache) - _CACHED_SUBJECTS))):
            del self._cache[key]
