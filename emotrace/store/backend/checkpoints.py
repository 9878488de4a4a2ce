"""How far each stage has come on each partition. This, not Kafka's committed offset, is where it resumes."""

from collections import defaultdict
from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.stored.runtime import Checkpoint
from emotrace.store import keys
from emotrace.store.backend.cluster import as_cluster
from emotrace.store.backend.connection import Primary
from emotrace.store.backend.health import reach_primaries
from emotrace.store.backend.journal import LostWrites, accept_loss, journal_of
from emotrace.store.backend.trimming import trim_journal

_decode = msgspec.json.Decoder(Checkpoint).decode


def checkpoint_field(topic: str, partition: int) -> str:
    return f"{topic}:{partition}"


def read_checkpoint(redis: Redis, name: str) -> tuple[Checkpoint, bytes]:
    """The checkpoint, and the bytes that a commit must find unchanged."""
    if cluster := as_cluster(redis):
        journal_of(cluster).catch_up(cluster, name)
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
    moved.read = moved.waiting = 0
    redis.hset(keys.CHECKPOINTS, mapping={at: msgspec.json.encode(each) for at, each in checkpoints.items()})


def read_epoch(redis: Redis) -> object:
    """While this stays the same, no read has come from a server that lacked committed writes."""
    if cluster := as_cluster(redis):
        return journal_of(cluster).make_whole(cluster)
    return redis.epoch if isinstance(redis, Primary) else None


def restore_lost_writes(redis: Redis) -> None:
    """A cluster's checkpoints speak for all shards only once those that failed over have been made whole."""
    if cluster := as_cluster(redis):
        reach_primaries(cluster)
        journal_of(cluster).make_whole(cluster)


def check_shards(redis: Redis, accept: bool) -> str:
    """Raises if a shard has lost more than the journal holds; or accepts that, and names whose writes."""
    try:
        restore_lost_writes(redis)
    except LostWrites as lost:
        if not accept or not (cluster := as_cluster(redis)):
            raise
        accept_loss(cluster)
        return lost.field
    return ""


def erase_journal(redis: Redis) -> None:
    """A cluster's journal holds recent text. What a replica has yet to confirm goes later."""
    if cluster := as_cluster(redis):
        trim_journal(cluster, 0)
