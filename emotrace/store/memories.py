"""A subject's memories in Redis: the view that `remember` changes, and the log that readers follow."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.stored.memories import Arc, Change, Memory
from emotrace.store import mentions
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys, digest

# A reader that falls more commits behind than this loads the subject afresh.
_CHANGES_KEPT = 1_000
_PAGE = 2_000
_SHORT_PAGE = 128

encode = msgspec.msgpack.Encoder().encode
decode_memory = msgspec.msgpack.Decoder(Memory).decode
decode_arc = msgspec.msgpack.Decoder(Arc).decode
_decode_change = msgspec.msgpack.Decoder(Change).decode


def session_part(session: str, name: str) -> str:
    """The name of a part that is erased with its session; with "", only with its subject."""
    return f"{digest(session)}:{name}"


def read_memories(redis: Redis, where: SubjectKeys, ids: Sequence[str]) -> dict[str, Memory | None]:
    stored: Any = redis.hmget(where.memories, list(ids)) if ids else []
    return {id: decode_memory(value) if value else None for id, value in zip(ids, stored, strict=True)}


def read_version(redis: Redis, where: SubjectKeys) -> bytes:
    """The id of the subject's last change; empty if nothing is stored for it."""
    last: Any = redis.xrevrange(where.changes, count=1)
    return last[0][0] if last else b""


def read_changes(redis: Redis, where: SubjectKeys, version: bytes) -> dict[bytes, Change]:
    """By id, oldest first, from that version on. It is among them unless the log no longer reaches it."""
    entries: Any = redis.xrange(where.changes, version)
    return {id: _decode_change(fields[b"c"]) for id, fields in entries}


def read_arcs(redis: Redis, where: SubjectKeys, fields: Sequence[str]) -> list[bytes | None]:
    stored: Any = redis.hmget(where.arcs, list(fields)) if fields else []
    return list(stored)


def scan_hash(redis: Redis, key: str) -> Iterator[dict[bytes, bytes]]:
    """Pages of a hash that may be too large to read at once. A field may come twice."""
    cursor = 0
    while True:
        answer: Any = redis.hscan(key, cursor, count=_PAGE)
        cursor, page = answer
        yield page
        if not cursor:
            return


def record_change(writes: Writes, where: SubjectKeys, change: Change) -> None:
    writes.add("XADD", where.changes, "MAXLEN", "~", _CHANGES_KEPT, "*", "c", encode(change))
    writes.add("UNLINK", where.cache)


class SubjectMemories:
    """One subject within one batch. Reads see the batch's own changes; `save` turns those into writes."""

    def __init__(self, redis: Redis, where: SubjectKeys) -> None:
        self.where = where
        self._redis = redis
        self._memories: dict[str, Memory | None] = {}
        self._added: dict[str, Memory] = {}
        self._changed: dict[str, Memory] = {}
        self._removed: dict[str, Memory] = {}
        self._growth = 0
        self._arcs: dict[str, Arc | None] = {}
        self._noted: dict[str, None] = {}
        self._parts: dict[str, bytes | None] = {}
        self._changed_parts: set[str] = set()
        self._withdrawn: list[str] = []
        self._indexing = False

    def load(self, ids: Iterable[str]) -> list[Memory]:
        """Those of `ids` that exist, in one round trip."""
        ids = list(ids)
        self._memories |= read_memories(self._redis, self.where, [i for i in ids if i not in self._memories])
        return [memory for id in ids if (memory := self._memories[id])]

    def load_all(self) -> list[Memory]:
        stored: Any = self._redis.zrange(self.where.order, 0, -1)
        ids = [id for value in stored if (id := value.decode()) not in self._removed] + list(self._added)
        return [memory for at in range(0, len(ids), _PAGE) for memory in self.load(ids[at : at + _PAGE])]

    def ranks(self, ids: Sequence[str]) -> list[tuple[int, str]]:
        """Their places in the order of writing, as the batch found it, lowest first."""
        with self._redis.pipeline(transaction=False) as pipeline:
            for id in ids:
                pipeline.zrank(self.where.order, id)
            return sorted(
                (rank, id) for rank, id in zip(pipeline.execute(), ids, strict=True) if rank is not None
            )

    def load_ranks(self, start: int, end: int) -> list[Memory]:
        return self.load(self._ids_at(start, end)) if start < end else []

    def from_rank(self, start: int) -> Iterator[tuple[str, Memory | None]]:
        """Each id from there on, with its memory unless the batch has removed it."""
        while ids := self._ids_at(start, start := start + _SHORT_PAGE):
            self.load(ids)
            yield from ((id, self._memories[id]) for id in ids)

    def _ids_at(self, start: int, end: int) -> list[str]:
        stored: Any = self._redis.zrange(self.where.order, start, end - 1)
        return [id.decode() for id in stored]

    def has_mentions_indexed(self) -> bool:
        """If not, `save` indexes them."""
        self._indexing = not mentions.are_indexed(self._redis, self.where)
        return not self._indexing

    def load_mentioning(self, ids: Iterable[str], sessions: Iterable[str]) -> list[Memory]:
        """At least those of other sessions that link to these, and those merged from these sessions'."""
        return self.load({*mentions.mentioning(self._redis, self.where, ids, sessions), *self._changed})

    def get(self, id: str) -> Memory | None:
        if id not in self._memories:
            self.load([id])
        return self._memories[id]

    def __contains__(self, id: str) -> bool:
        return self.get(id) is not None

    def __getitem__(self, id: str) -> Memory:
        if (memory := self.get(id)) is None:
            raise KeyError(id)
        return memory

    def __setitem__(self, id: str, memory: Memory) -> None:
        if id not in self:
            self._added[id] = memory
            self._growth += 1
        self._memories[id] = self._changed[id] = memory

    def __len__(self) -> int:
        return self._stored_count + self._growth

    @cached_property
    def _stored_count(self) -> int:
        count: Any = self._redis.hlen(self.where.memories)
        return int(count)

    def update(self, memories: Iterable[Memory]) -> None:
        for memory in memories:
            self[memory.id] = memory

    def remove(self, ids: Iterable[str]) -> list[Memory]:
        """Returns those that were there."""
        removed = self.load(dict.fromkeys(ids))
        for memory in removed:
            self._memories[memory.id] = None
            self._removed[memory.id] = memory
            self._added.pop(memory.id, None)
            self._changed.pop(memory.id, None)
        self._growth -= len(removed)
        return removed

    def session_ids(self, sessions: Sequence[str]) -> list[str]:
        with self._redis.pipeline(transaction=False) as pipeline:
            for session in sessions:
                pipeline.zrangebylex(self.where.members, f"({digest(session)} ", f"({digest(session)}!")
            stored = [
                member.decode().split(" ", 1)[1] for members in pipeline.execute() for member in members
            ]
        named = set(sessions)
        added = [id for id, memory in self._added.items() if memory.session in named]
        return [id for id in stored if id not in self._removed] + added

    def sessions(self) -> list[str]:
        """Every session that had an arc when the batch began; each that has memories does."""
        pages = scan_hash(self._redis, self.where.arcs)
        return sorted({decode_arc(value).session for page in pages for value in page.values()})

    def put_arc(self, arc: Arc) -> None:
        self._arcs[arc.session] = arc

    def note_session(self, session: str) -> None:
        """Make sure that it has an arc, by which an erasure of the subject finds its parts."""
        self._noted[session] = None

    def remove_arc(self, session: str) -> None:
        self._arcs[session] = None

    def part(self, name: str) -> bytes | None:
        """A value that is no memory, named by `session_part`. Exports carry it."""
        if name not in self._parts:
            stored: Any = self._redis.hget(self.where.parts, name)
            self._parts[name] = stored
        return self._parts[name]

    def part_names(self) -> list[str]:
        stored: Any = self._redis.hkeys(self.where.parts)
        return sorted({name.decode() for name in stored} | self._changed_parts)

    def put_part(self, name: str, value: bytes | None) -> None:
        self._parts[name] = value
        self._changed_parts.add(name)

    def withdraw_advice(self, ids: Iterable[str]) -> None:
        self._withdrawn += ids

    def save(self, writes: Writes) -> None:
        where = self.where
        writes.add_many("HDEL", where.memories, list(self._removed))
        writes.add_many("ZREM", where.order, list(self._removed))
        writes.add_many("ZREM", where.members, [_member(memory) for memory in self._removed.values()])
        writes.add_many(
            "HSET", where.memories, [x for id, m in self._changed.items() for x in (id, encode(m))]
        )
        writes.add_many("ENQUEUE", where.order, list(self._added))
        writes.add_many("ZADD", where.members, [x for m in self._added.values() for x in (0, _member(m))])
        self._save_mentions(writes)
        fixes = [id for id, memory in self._removed.items() if memory.kind == "fix"]
        writes.add_many("UNADVISE", where.advised, self._withdrawn + fixes)
        named = [*self._noted, *(memory.session for memory in self._added.values())]
        arcless = {session: None for session in named if session and session not in self._arcs}
        for session in arcless:
            writes.add("HSETNX", where.arcs, digest(session), encode(Arc(session)))
        arcs = {digest(session): encode(arc) if arc else None for session, arc in self._arcs.items()}
        _write_fields(writes, where.arcs, arcs)
        _write_fields(writes, where.parts, {name: self._parts[name] for name in sorted(self._changed_parts)})
        change = Change(list(self._removed | self._changed), [digest(s) for s in self._arcs | arcless])
        if change.memories or change.arcs:
            record_change(writes, where, change)
            writes.add("ORPHANS", where.arcs, where.changes)

    def _save_mentions(self, writes: Writes) -> None:
        erased = [session for session, arc in self._arcs.items() if arc is None]
        mentions.remove_mentions(writes, self.where, self._removed, erased)
        whole = self._indexing or any(m.imprint and m.imprint.order == 1 for m in self._added.values())
        memories = self.load_all() if whole else self._changed.values()
        mentions.add_mentions(writes, self.where, memories, self._memories, whole)
        if self._removed:
            writes.add("ORPHANS", self.where.memories, self.where.mentions)


def _member(memory: Memory) -> str:
    return f"{digest(memory.session)} {memory.id}"


def _write_fields(writes: Writes, key: str, values: dict[str, bytes | None]) -> None:
    writes.add_many("HDEL", key, [name for name, value in values.items() if value is None])
    writes.add_many("HSET", key, [x for pair in values.items() if pair[1] is not None for x in pair])
