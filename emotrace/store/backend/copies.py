"""Where a cluster's journal lies: beside the checkpoints, and again on another shard."""

from typing import Any

import msgspec
from msgspec import Struct
from redis.commands.core import Script

from emotrace.schemas.stored.runtime import JournalHeader
from emotrace.store import keys
from emotrace.store.backend.cluster import Cluster
from emotrace.store.backend.slots import SLOTS, settled, slot_key, slot_of

HOME = slot_of(keys.CHECKPOINTS)
# The second copy goes to the first of these that is on another shard than HOME.
_MIRRORS = [(HOME + SLOTS // 2 + step * SLOTS // 17) % SLOTS for step in range(17)]
_STAMP_DIGITS = 16

_decode = msgspec.msgpack.Decoder(JournalHeader).decode

_BEGIN = b"""#!lua
local headers, bodies, numbers = KEYS[1], KEYS[2], KEYS[3]
local id, field, number, header, body = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4], ARGV[5]
local last, held = tonumber(redis.call('HGET', numbers, field) or 0), redis.call('HGET', headers, id)
local function keep()
  redis.call('HSET', headers, id, header)
  if body ~= '' then redis.call('HSET', bodies, id, body) end
  if number > last then redis.call('HSET', numbers, field, number) end
  return header
end
"""
# One node's clock stamps every writer's commits, which gives the order in which they are made again.
_CLAIM = (
    _BEGIN
    + b"""
if held and held:sub(17) == header then return held end
if number ~= last + 1 or (redis.call('HGET', KEYS[5], field) or '') ~= ARGV[6] then return false end
local now = redis.call('TIME')
header = string.format('%010d%06d', now[1], now[2]) .. header
return keep()
"""
)
_COPY = (
    _BEGIN
    + b"""
if held == header then return held end
if number > last or (held and ARGV[6] == 'replace') then return keep() end
return false
"""
)


class Commit(Struct):
    """One entry of the journal. Its body, which holds the writes, is read only to make them again."""

    header: JournalHeader
    # The time in microseconds, then the header.
    stored: bytes

    @classmethod
    def of(cls, stored: bytes) -> "Commit":
        return cls(_decode(stored[_STAMP_DIGITS:]), stored)

    @property
    def id(self) -> str:
        return _id(self.header)

    @property
    def time(self) -> float:
        return int(self.stored[:_STAMP_DIGITS]) / 1e6


class Copy(Struct):
    """What one slot holds of the journal."""

    commits: dict[str, Commit]
    with_bodies: set[str]
    # Each writer's last number.
    numbers: dict[str, int]


def mirror(cluster: Cluster) -> int | None:
    home = cluster.primary_of(HOME).name
    return next((slot for slot in _MIRRORS if cluster.primary_of(slot).name != home), None)


def claim(cluster: Cluster, header: JournalHeader, body: bytes, expected: bytes) -> Commit | None:
    """Enter a writer's next commit at HOME, unless another has its number or the checkpoint has moved."""
    arguments: Any = [
        _id(header),
        header.field,
        header.number,
        msgspec.msgpack.encode(header),
        body,
        expected,
    ]
    stored: Any = Script(cluster, _CLAIM)([*_keys(HOME), settled(HOME), keys.CHECKPOINTS], arguments)
    return Commit.of(stored) if stored else None


def copy_to(cluster: Cluster, slot: int, commit: Commit, body: bytes) -> bool:
    """A mirror refuses a number that another commit has. HOME, which had lost that one, gives way."""
    header, how = commit.header, "replace" if slot == HOME else ""
    arguments: Any = [commit.id, header.field, header.number, commit.stored, body, how]
    return bool(Script(cluster, _COPY)([*_keys(slot), settled(slot)], arguments))


def last_number(cluster: Cluster, field: str) -> int:
    number: Any = cluster.hget(slot_key(HOME, "numbers"), field)
    return int(number or 0)


def read_copies(cluster: Cluster) -> dict[int, Copy]:
    """HOME's first. A resharding may have left earlier commits on any of the mirrors."""
    slots = [HOME, *_MIRRORS]
    with cluster.pipeline() as pipeline:
        for headers, bodies, numbers in map(_keys, slots):
            # Numbers first: one that is read must have its header read too.
            pipeline.hgetall(numbers)
            pipeline.hgetall(headers)
            pipeline.hkeys(bodies)
        answers = iter(pipeline.execute())
    return {
        slot: Copy(
            {id.decode(): Commit.of(stored) for id, stored in headers.items()},
            {id.decode() for id in bodies},
            {field.decode(): int(number) for field, number in numbers.items()},
        )
        for slot, numbers, headers, bodies in zip(slots, answers, answers, answers, strict=False)
    }


def in_order(copies: dict[int, Copy]) -> list[Commit]:
    """Oldest first. Where two have one number, the mirror's counts, since only that one was applied."""
    commits = {id: commit for copy in copies.values() for id, commit in copy.commits.items()}
    # A writer's numbers keep their order even if the clock went back at a failover.
    ordered, latest = [], dict[str, float]()
    for commit in sorted(commits.values(), key=lambda commit: commit.header.number):
        latest[commit.header.field] = time = max(commit.time, latest.get(commit.header.field, 0))
        ordered.append((time, commit))
    return [commit for _, commit in sorted(ordered, key=lambda pair: pair[0])]


def read_body(cluster: Cluster, copies: dict[int, Copy], commit: Commit) -> bytes:
    """Empty once it has been dropped."""
    for slot, copy in reversed(copies.items()):
        body: Any = copy.commits.get(commit.id) == commit and cluster.hget(
            slot_key(slot, "bodies"), commit.id
        )
        if body:
            return bytes(body)
    return b""


def drop(cluster: Cluster, copies: dict[int, Copy], bodies: set[str], headers: set[str]) -> None:
    with cluster.pipeline() as pipeline:
        for slot, copy in copies.items():
            for name, ids in (
                ("bodies", bodies & copy.with_bodies),
                ("headers", headers & copy.commits.keys()),
            ):
                if ids:
                    pipeline.hdel(slot_key(slot, name), *ids)
        pipeline.execute()


def _id(header: JournalHeader) -> str:
    return f"{header.field} {header.number}"


def _keys(slot: int) -> list[str]:
    return [slot_key(slot, name) for name in ("headers", "bodies", "numbers")]
