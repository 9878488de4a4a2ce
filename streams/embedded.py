"""The log on Redis Streams, for one server with no broker."""

import time
from collections.abc import Sequence
from typing import Any

from redis import Redis

from emotrace.store.backend.cluster import as_cluster
from emotrace.store.backend.journal import journal_of
from emotrace.streams.log import Offsets, Parcel, Record
from emotrace.streams.topics import STAGE_TOPICS, Partitions, Topic

READ_RECORDS = 64

# Entry 1-N is offset N. A script, so that a full Redis takes all of an append or none of it.
_APPEND = """#!lua
local ids = {}
for i, key in ipairs(KEYS) do
  ids[i] = redis.call('XADD', key, '1-*', 'at', ARGV[1], 'form', ARGV[2 * i], 'value', ARGV[2 * i + 1])
end
return ids
"""
_BOUNDS = """#!lua flags=no-writes
local bounds = {}
for i, key in ipairs(KEYS) do
  local info, length, last = redis.pcall('XINFO', 'STREAM', key), 0, '1--1'
  for j = 1, #info, 2 do
    if info[j] == 'length' then length = info[j + 1] end
    if info[j] == 'last-generated-id' then last = info[j + 1] end
  end
  bounds[i] = {length, last}
end
return bounds
"""


class EmbeddedLog:
    """Each topic has one partition and one reader, and is trimmed in that reader's commit."""

    name = "embedded"

    def __init__(self, redis: Redis) -> None:
        self.partitions: Partitions = dict.fromkeys(STAGE_TOPICS.values(), 1)
        self._redis = redis
        self._append = redis.register_script(_APPEND)
        self._bounds = redis.register_script(_BOUNDS)

    def append(self, parcels: Sequence[Parcel]) -> Offsets:
        if not parcels:
            return {}
        if cluster := as_cluster(self._redis):
            at = str(time.time())
            added = [
                ("XADD", _key(p.topic), "1-*", "at", at, "form", p.form, "value", p.value) for p in parcels
            ]
            journal_of(cluster).append(cluster, added)
            topics = list(dict.fromkeys(parcel.topic for parcel in parcels))
            return {(topic, 0): _offset(self._bounds([_key(topic)])[0][1]) + 1 for topic in topics}
        fields = [field for parcel in parcels for field in (parcel.form, parcel.value)]
        ids = self._append([_key(parcel.topic) for parcel in parcels], [time.time(), *fields])
        return {(parcel.topic, 0): _offset(id) + 1 for parcel, id in zip(parcels, ids, strict=True)}

    def read(self, topic: Topic, offset: int, wait: float) -> list[Record]:
        after = f"1-{offset - 1}" if offset else "0-0"
        streams: Any = self._redis.xread(
            {_key(topic): after}, count=READ_RECORDS, block=int(wait * 1000) or None
        )
        return [
            Record(_offset(id), float(fields[b"at"]), fields[b"form"], fields[b"value"])
            for _, entries in streams
            for id, fields in entries
        ]

    def starts(self) -> Offsets:
        return {(topic, 0): _offset(last) + 1 - length for topic, (length, last) in self._extents()}

    def ends(self) -> Offsets:
        return {(topic, 0): _offset(last) + 1 for topic, (_, last) in self._extents()}

    def release(self, topic: Topic, partition: int, offset: int) -> list[tuple[Any, ...]]:
        return [("XTRIM", _key(topic), "MINID", f"1-{offset}")]

    def close(self) -> None:
        """The connection belongs to the caller."""

    def _extents(self) -> list[tuple[Topic, tuple[int, bytes]]]:
        if as_cluster(self._redis):
            return [(topic, self._bounds([_key(topic)])[0]) for topic in self.partitions]
        return list(zip(self.partitions, self._bounds([_key(t) for t in self.partitions]), strict=True))


def _key(topic: Topic) -> str:
    return f"emotrace:log:{topic}"


def _offset(entry_id: bytes) -> int:
    return int(entry_id[2:])
