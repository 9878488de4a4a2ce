"""The indexes of recently used subjects, each following its subject's change log in Redis."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import TypeVar

from cachetools import LRUCache
from redis import Redis, RedisError

from emotrace.errors import Unavailable
from emotrace.models.embedder import Embedder
from emotrace.recall.index.subject import SubjectIndex
from emotrace.scoring.vectors import Floats
from emotrace.store.keys import SubjectKeys
from emotrace.store.memories import (
    decode_arc,
    decode_memory,
    read_arcs,
    read_changes,
    read_memories,
    read_version,
    scan_hash,
)
from emotrace.store.subjects import memories_of

# What even an empty index takes, roughly.
_BASE_BYTES = 20_000
# An index of more memories than this takes long to load.
_LOADED_AT_ONCE = 1_000
_BRIEF_SECONDS = 0.005
# Each has a thread.
_MOST_WAITING = 500

T = TypeVar("T")
_Blocking = Callable[[], AbstractContextManager[object]]


class _Follower:
    def __init__(self, where: SubjectKeys, dimensions: int) -> None:
        self.where, self.index = where, SubjectIndex(dimensions)
        self.lock = threading.Lock()
        self.places = threading.Semaphore(_MOST_WAITING)
        self.charged = 0
        # How often the index has been changed.
        self.changes = 0
        # The id of the last change applied. Ids hold the time, so a Redis that lost writes never reuses one.
        self.version = b""
        self._sessions: dict[str, str] = {}

    def catch_up(self, redis: Redis) -> None:
        changes = read_changes(redis, self.where, self.version) if self.version else {}
        if not changes.pop(self.version, None):
            return self._load(redis)
        later = changes.values()
        self.changes += bool(later)
        ids = list(dict.fromkeys(id for change in later for id in change.memories))
        fields = list(dict.fromkeys(field for change in later for field in change.arcs))
        memories = read_memories(redis, self.where, ids)
        arcs = read_arcs(redis, self.where, fields)
        self.index.remove([id for id, memory in memories.items() if memory is None])
        self.index.put([memory for memory in memories.values() if memory])
        for field, value in zip(fields, arcs, strict=True):
            self._set_arc(field, value)
        self.version = next(reversed(changes), self.version)
        return None

    def _load(self, redis: Redis) -> None:
        # Read first: what is committed during the scan is then applied again, which is harmless.
        version, self.version = read_version(redis, self.where), b""
        self.index, self._sessions = SubjectIndex(self.index.dimensions), {}
        self.changes += 1
        if version:
            for page in scan_hash(redis, self.where.memories):
                self.index.put([decode_memory(value) for value in page.values()])
            for page in scan_hash(redis, self.where.arcs):
                for field, value in page.items():
                    self._set_arc(field.decode(), value)
        self.version = version

    def _set_arc(self, field: str, value: bytes | None) -> None:
        if value:
            arc = decode_arc(value)
            self._sessions[field] = arc.session
            self.index.put_arc(arc)
        elif field in self._sessions:
            self.index.remove_arc(self._sessions.pop(field))


class _Changed(Exception):
    pass


class _Unlocking:
    """An embedder that lets go of an index while it works, until it once finds the index changed."""

    def __init__(self, embedder: Embedder, follower: _Follower, blocking: _Blocking) -> None:
        self.name, self.dimensions = embedder.name, embedder.dimensions
        self.reads_prefixes, self.unknown_share = embedder.reads_prefixes, embedder.unknown_share
        self._embed, self._follower, self._blocking = embedder.embed, follower, blocking
        self._vectors: dict[tuple[str, ...], Floats] = {}
        self._unlocks = True

    def embed(self, texts: Sequence[str]) -> Floats:
        if (key := tuple(texts)) in self._vectors or not self._unlocks:
            return self._vectors[key] if key in self._vectors else self._embed(texts)
        follower, changes = self._follower, self._follower.changes
        follower.lock.release()
        try:
            self._vectors[key] = self._embed(texts)
        finally:
            if not follower.lock.acquire(timeout=_BRIEF_SECONDS):
                with self._blocking():
                    follower.lock.acquire()
        if follower.changes != changes:
            self._unlocks = False
            raise _Changed
        return self._vectors[key]


class Indexes:
    """Bounded in bytes, except that the index in use is always kept."""

    def __init__(self, redis: Redis, dimensions: int, most_bytes: int) -> None:
        self._redis, self._dimensions = redis, dimensions
        self._followers: LRUCache[str, _Follower] = LRUCache(
            most_bytes, lambda follower: min(follower.charged, most_bytes)
        )
        self._lock = threading.Lock()
        self._warming: set[str] = set()
        # Entered by a thread that loads a subject or waits for another's use of it.
        self.blocking: _Blocking = nullcontext

    @contextmanager
    def open(self, where: SubjectKeys, version: bytes | None = None) -> Iterator[SubjectIndex]:
        """The subject's index, locked, with all that was committed before the call or up to `version`."""
        with self._hold(self._follower(where), version) as index:
            yield index

    def search(
        self,
        where: SubjectKeys,
        version: bytes | None,
        embedder: Embedder,
        read: Callable[[SubjectIndex, Embedder], T],
    ) -> T:
        """What `read` makes of the index, as from `open`. While it embeds, others may use the index.

        If one of them changes it, `read` is called again, and the index then stays locked.
        """
        follower = self._follower(where)
        with self._hold(follower, version) as index:
            unlocking = _Unlocking(embedder, follower, self.blocking)
            with suppress(_Changed):
                return read(index, unlocking)
            if not follower.version:
                follower.catch_up(self._redis)
            return read(follower.index, unlocking)

    def _follower(self, where: SubjectKeys) -> _Follower:
        with self._lock:
            follower = self._followers.get(where.changes) or _Follower(where, self._dimensions)
            self._followers[where.changes] = follower
        return follower

    @contextmanager
    def _hold(self, follower: _Follower, version: bytes | None) -> Iterator[SubjectIndex]:
        with ExitStack() as stack:
            if not (follower.version and follower.lock.acquire(timeout=_BRIEF_SECONDS)):
                if not follower.places.acquire(blocking=False):
                    raise Unavailable(f"{_MOST_WAITING} requests are waiting for this subject; try again")
                stack.callback(follower.places.release)
                stack.enter_context(self.blocking())
                follower.lock.acquire()
            stack.callback(follower.lock.release)
            stack.callback(self._charge, follower)
            if follower.version != version:
                follower.catch_up(self._redis)
            yield follower.index

    def warm(self, where: SubjectKeys) -> bool:
        """Whether `open` would be quick. If not, the index is loaded in the background."""
        with self._lock:
            follower = self._followers.get(where.changes)
        if (follower and follower.version) or memories_of(self._redis, [where]) <= _LOADED_AT_ONCE:
            return True
        if where.changes not in self._warming:
            self._warming.add(where.changes)
            threading.Thread(target=self._load, args=(where,), daemon=True).start()
        return False

    def _load(self, where: SubjectKeys) -> None:
        try:
            with suppress(RedisError, Unavailable), self.open(where):
                pass
        finally:
            self._warming.discard(where.changes)

    def sweep(self, only: SubjectKeys | None = None) -> None:
        """Bring every index up to date, so that erased text leaves those that no one asks for."""
        with self._lock:
            followers = [f for key, f in self._followers.items() if only is None or key == only.changes]
        for follower in followers:
            with self._hold(follower, None):
                pass

    def _charge(self, follower: _Follower) -> None:
        with self._lock:
            if self._followers.get(follower.where.changes) is not follower:
                return
            del self._followers[follower.where.changes]
            if follower.version:
                follower.charged = _BASE_BYTES + follower.index.nbytes
                self._followers[follower.where.changes] = follower
