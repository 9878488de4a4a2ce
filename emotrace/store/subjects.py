"""A tenant's list of its subjects, each with the time of the last thing stored for it."""

import time
from collections.abc import Collection, Iterator
from typing import Any

from redis import Redis

from emotrace.store import keys
from emotrace.store.backend.writes import Writes
from emotrace.store.exports import subjects
from emotrace.store.keys import SubjectKeys, subject_keys, tenant_keys

_LISTED = "subjects-listed"
_IDLE_AT_ONCE = 1_000


def list_subject(writes: Writes, where: SubjectKeys, arrived: float) -> None:
    writes.add("ZADD", tenant_keys(where.tenant).subjects, "GT", arrived, where.subject)


def unlist_subject(writes: Writes, where: SubjectKeys) -> None:
    writes.add("ZREM", tenant_keys(where.tenant).subjects, where.subject)


def list_earlier_subjects(redis: Redis) -> None:
    """Once, for a store from before the list. Their retention is counted from now."""
    if not redis.hexists(keys.META, _LISTED):
        with redis.pipeline(transaction=False) as pipeline:
            for where in subjects(redis, None):
                pipeline.zadd(tenant_keys(where.tenant).subjects, {where.subject: time.time()}, nx=True)
            pipeline.execute()
        redis.hset(keys.META, _LISTED, "1")


def is_emptied(redis: Redis, where: SubjectKeys, writes: Writes) -> bool:
    """Whether these writes leave the subject no arc and no part."""
    for key in (where.arcs, where.parts):
        own = [command for command in writes.commands if command[1] == key]
        removed = {field.encode() for command in own if command[0] == "HDEL" for field in command[2:]}
        count: Any = redis.hlen(key)
        if count > len(removed) or any(command[0].startswith("HSET") for command in own):
            return False
        fields: Any = redis.hkeys(key)
        if not removed.issuperset(fields):
            return False
    return True


def last_written(redis: Redis, where: SubjectKeys) -> float | None:
    arrived: Any = redis.zscore(tenant_keys(where.tenant).subjects, where.subject)
    return None if arrived is None else float(arrived)


def idle_subjects(redis: Redis, tenant: str, before: float) -> Iterator[SubjectKeys]:
    names: Any = redis.zrangebyscore(tenant_keys(tenant).subjects, "-inf", before, 0, _IDLE_AT_ONCE)
    return (subject_keys(tenant, name.decode()) for name in names)


def has_sessions(redis: Redis, where: SubjectKeys) -> bool:
    return bool(redis.exists(where.sessions))


def unknown_subjects(redis: Redis, tenant: str, names: Collection[str]) -> list[str]:
    times: Any = redis.zmscore(tenant_keys(tenant).subjects, list(names)) if names else []
    unlisted = (name for name, arrived in zip(names, times, strict=True) if arrived is None)
    return [name for name in unlisted if not has_sessions(redis, subject_keys(tenant, name))]


def unknown_sessions(redis: Redis, tenant: str, names: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    """Of these subjects and sessions."""
    refs = [subject_keys(tenant, subject).ref(session) for subject, session in names]
    times: Any = redis.zmscore(tenant_keys(tenant).sessions, refs) if refs else []
    return {name for name, arrived in zip(names, times, strict=True) if arrived is None}


def count_subjects(redis: Redis, tenant: str) -> int:
    count: Any = redis.zcard(tenant_keys(tenant).subjects)
    return int(count)


def count_sessions(redis: Redis, tenant: str) -> int:
    count: Any = redis.zcard(tenant_keys(tenant).sessions)
    return int(count)


def count_memories(redis: Redis, tenant: str) -> int:
    names: Any = redis.zrange(tenant_keys(tenant).subjects, 0, -1)
    return memories_of(redis, [SubjectKeys(tenant, name.decode()) for name in names])


def memories_of(redis: Redis, everyone: Collection[SubjectKeys]) -> int:
    with redis.pipeline(transaction=False) as pipeline:
        for where in everyone:
            pipeline.hlen(where.memories)
        return sum(pipeline.execute())
