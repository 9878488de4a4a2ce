"""A tenant's learned weights: one hash, with a field for each context and one for all of them pooled."""

from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.stored.learning import ContextWeights
from emotrace.store import keys
from emotrace.store.backend.writes import Writes

POOLED = "pooled"
_REMEMBERED_FEEDBACK = 100_000

_decode = msgspec.msgpack.Decoder(ContextWeights).decode


def decode_weights(stored: bytes | None) -> ContextWeights:
    return _decode(stored) if stored else ContextWeights()


def all_weights(redis: Redis, tenant: str) -> dict[str, ContextWeights]:
    stored: Any = redis.hgetall(keys.tenant_keys(tenant).weights)
    return {name.decode(): _decode(stored[name]) for name in sorted(stored)}


def read_weights(redis: Redis, tenant: str, names: list[str]) -> dict[str, ContextWeights]:
    """Those that are stored."""
    stored: Any = redis.hmget(keys.tenant_keys(tenant).weights, names)
    return {name: _decode(value) for name, value in zip(names, stored, strict=True) if value}


def count_weights(redis: Redis, tenant: str) -> int:
    """The pooled ones count too."""
    count: Any = redis.hlen(keys.tenant_keys(tenant).weights)
    return int(count)


def has_weights(redis: Redis, tenant: str, name: str) -> bool:
    return bool(redis.hexists(keys.tenant_keys(tenant).weights, name))


def put_weights(writes: Writes, tenant: str, encoded: dict[str, bytes]) -> None:
    writes.add_many("HSET", keys.tenant_keys(tenant).weights, [x for pair in encoded.items() for x in pair])


def erase_weights(writes: Writes, tenant: str) -> None:
    writes.add("UNLINK", keys.tenant_keys(tenant).weights)


def seen_feedback(redis: Redis, tenant: str, ids: list[str]) -> set[str]:
    times: Any = redis.zmscore(keys.tenant_keys(tenant).feedback, ids)
    return {id for id, time in zip(ids, times, strict=True) if time is not None}


def note_feedback(writes: Writes, tenant: str, id: str, arrived: float) -> None:
    key = keys.tenant_keys(tenant).feedback
    writes.add("ZADD", key, arrived, id)
    writes.add("ZREMRANGEBYRANK", key, 0, -_REMEMBERED_FEEDBACK - 1)
