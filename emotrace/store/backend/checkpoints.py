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


def move_checkpoint(redis: Redis, name: str, offset: int) -> None:
    """Past a gap in the log, with the workers stopped. Offsets may come again, so it begins a generation."""
    checkpoints = read_checkpoints(redis)
    for checkpoint in checkpoints.values():
        checkpoint.sent.pop(name, None)
    moved = checkpoints[name]
    moved.offset, moved.entry, moved.generation = offset, 0, moved.generation + 1
    redis.hset(keys.CHECKPOINTS, mapping={at: msgspec.json.encode(each) for at, each in checkpoints.items()})
