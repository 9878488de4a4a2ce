"""How far each stage has come on each partition. This, not Kafka's committed offset, is where it resumes."""

from collections import defaultdict
from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.stored.runtime import Checkpoint
from emotrace.store import keys

_decode = msgspec.json.Decoder(Checkpoint).decode


def checkpoint_field(topic: str, partition: int) -> str:
    return f"{topic}:{partition}"


def read_checkpoint(redis: Redis, name: str) -> tuple[Checkpoint, bytes]:
    """The checkpoint, and the bytes that a commit must find unchanged."""
    stored: Any = redis.hget(keys.CHECKPOINTS, name)
    return (_decode(stored), stored) if stored else (Checkpoint(), b"")


def read_checkpoints(redis: Redis) -> defaultdict[str, Checkpoint]:
    stored: Any = redis.hgetall(keys.CHECKPOINTS)
    return defaultdict(Checkpoint, {name.decode(): _decode(value) for name, value in stored.items()})
