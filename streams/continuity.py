"""Noticing that Kafka no longer holds the log that the checkpoints point into.

Offsets cannot show it once the log has grown back. A replaced topic has a new id. A truncated one keeps
its id, but has another record where the last one read used to be.
"""

import zlib
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from redis import Redis, RedisError

from emotrace.errors import EmotraceError
from emotrace.streams.kafka import KafkaLog
from emotrace.streams.log import SKIP_GAPS, Record
from emotrace.streams.topics import STAGE_TOPICS, Topic

# The ids by "cluster" and by topic, and a `LastRead` by "topic:partition".
KEY = "emotrace:{log}:read"


class LastRead(Struct, array_like=True):
    offset: int
    arrived: float
    checksum: int

    @classmethod
    def of(cls, record: Record) -> "LastRead":
        return cls(record.offset, record.arrived, zlib.crc32(record.value))

    def describe_loss(self, topic: Topic, partition: int) -> str:
        return (
            f"the log was truncated: {topic} partition {partition} no longer holds the record that was read "
            f"at offset {self.offset}. Restore the log, {SKIP_GAPS}"
        )


class Continuity:
    def __init__(self, redis: Redis, log: KafkaLog) -> None:
        self._redis, self._log = redis, log

    def replaced(self, claim: bool = True) -> dict[Topic, str]:
        """The message for each replaced topic. With `claim`, a store with no ids takes the present ones."""
        ids = self._log.ids()
        for name in ids.keys() - self._known().keys() if claim else ():
            self._redis.hsetnx(KEY, name, ids[name])
        known = ids | self._known()
        changed = {
            name: f"has the id {id}, not {known[name]}" for name, id in ids.items() if id != known[name]
        }
        return {
            topic: f"the log was replaced: {what} {changed[name]}. Point --kafka at the old one, {SKIP_GAPS}"
            for topic in STAGE_TOPICS.values()
            # Where both have changed, the cluster is the one to name.
            for name, what in ((topic, f"the {topic} topic"), ("cluster", "the Kafka cluster"))
            if name in changed
        }

    def check_ids(self) -> None:
        for message in self.replaced().values():
            raise EmotraceError(message)

    def note(self, topic: Topic, partition: int, record: Record) -> None:
        """Before the commit that passes `record`. If Redis is away, the note before still holds."""
        with suppress(RedisError):
            self._redis.hset(KEY, f"{topic}:{partition}", msgspec.json.encode(LastRead.of(record)))

    def missing(self, topic: Topic, partition: int) -> LastRead | None:
        """The last record read, if the log has lost it otherwise than to retention."""
        stored: Any = self._redis.hget(KEY, f"{topic}:{partition}")
        if stored is None:
            return None
        last = msgspec.json.decode(stored, type=LastRead)
        first, record = self._log.read_one(topic, partition, last.offset)
        return None if last.offset < first or (record and LastRead.of(record) == last) else last

    def check_records(self, topic: Topic, partition: int) -> None:
        if last := self.missing(topic, partition):
            self.check_ids()
            raise EmotraceError(last.describe_loss(topic, partition))

    def accept(self, moved: list[tuple[Topic, int]]) -> None:
        """Follow the present log, now that these partitions' checkpoints point into it."""
        self._redis.hdel(KEY, *(f"{topic}:{partition}" for topic, partition in moved))
        for name, id in self._log.ids().items():
            self._redis.hset(KEY, name, id)

    def _known(self) -> dict[str, str]:
        stored: Any = self._redis.hgetall(KEY)
        return {name.decode(): value.decode() for name, value in stored.items()}
