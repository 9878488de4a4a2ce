"""Bounded, ordered collections whose entries can be erased by subject: dead letters and outboxes."""

from collections.abc import Iterator
from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.stored.runtime import DeadLetter
from emotrace.store import keys
from emotrace.store.backend.slots import order_key
from emotrace.store.backend.writes import Writes

MOST_DEAD_LETTERS = 10_000


def add_dead_letter(writes: Writes, letter: DeadLetter, arrived: float) -> None:
    writes.add(
        "SHELVE", keys.DEAD_LETTERS, letter.id, arrived, msgspec.msgpack.encode(letter), MOST_DEAD_LETTERS
    )


def remove_dead_letters(writes: Writes, ids: list[str]) -> None:
    writes.add_many("UNSHELVE", keys.DEAD_LETTERS, ids)


def dead_letters(redis: Redis) -> Iterator[DeadLetter]:
    """Oldest first."""
    ids: Any = redis.zrange(order_key(redis, keys.DEAD_LETTERS), 0, -1)
    for id in ids:
        stored: Any = redis.hget(keys.DEAD_LETTERS, id)
        if stored:
            yield msgspec.msgpack.decode(stored, type=DeadLetter)


def count_dead_letters(redis: Redis) -> int:
    count: Any = redis.hlen(keys.DEAD_LETTERS)
    return int(count)


def subject_letters(redis: Redis, tenant: str, subject: str) -> Iterator[DeadLetter]:
    """Those that are filed under the subject and no session."""
    for _, stored in redis.hscan_iter(keys.DEAD_LETTERS, keys.owner(tenant, subject, "") + "*", 1_000):
        yield msgspec.msgpack.decode(stored, type=DeadLetter)


def purge_shelves(writes: Writes, tenant: str, subject: str, sessions: list[str]) -> None:
    """Erase what belongs to these sessions, or with none to the whole subject."""
    for collection in (keys.DEAD_LETTERS, keys.LLM_TASKS):
        writes.add_many("PURGE", collection, keys.owners(tenant, subject, sessions))


def purge_webhooks(writes: Writes, tenant: str, subject: str, sessions: list[str]) -> None:
    """Of just these sessions: on another partition, the subject may already be in use again."""
    for collection in (keys.WEBHOOKS, keys.tenant_keys(tenant).standing):
        writes.add_many("PURGE", collection, [keys.owner(tenant, subject, session) for session in sessions])
