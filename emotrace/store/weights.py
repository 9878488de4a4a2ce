"""A tenant's learned weights: one hash, with a field for each context and one for all of them pooled."""

from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.stored.learning import ContextWeights
from emotrace.store import keys

POOLED = "pooled"


_decode = msgspec.msgpack.Decoder(ContextWeights).decode


def decode_weights(stored: bytes | None) -> ContextWeights:
    return _decode(stored) if stored else ContextWeights()


def all_weights(redis: Redis, tenant: str) -> dict[str, ContextWeights]:
    stored: Any = redis.hgetall(keys.tenant_keys(tenant).weights)
    return {name.decode(): _decode(stored[name]) for name in sorted(stored)}
