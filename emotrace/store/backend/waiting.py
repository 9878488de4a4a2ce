"""What a checkpoint leaves out, since it can be large: where each lane waits, and marks taken out of order.

Both are written in the stage's commit, and hold only digests and numbers.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.stored.runtime import Waiting
from emotrace.store import keys
from emotrace.store.backend.writes import Writes

# A tenant; a tenant and a subject; or those and a session.
Lane = tuple[str, ...]

_encode = msgspec.msgpack.Encoder().encode
_decode_waiting = msgspec.msgpack.Decoder(Waiting).decode
_decode_marks = msgspec.msgpack.Decoder(list[tuple[int, int, int]]).decode


def read_lanes(redis: Redis, field: str, lanes: Sequence[Lane]) -> list[Waiting | None]:
    """None for a lane in which nothing waits."""
    stored: Any = redis.hmget(_key("lanes", field), [keys.digest(*lane) for lane in lanes])
    return [_decode_waiting(value) if value else None for value in stored]


def read_all_lanes(redis: Redis, field: str) -> dict[str, Waiting]:
    """By digest."""
    stored: Any = redis.hgetall(_key("lanes", field))
    return {name.decode(): _decode_waiting(value) for name, value in stored.items()}


def read_marks(redis: Redis, field: str) -> dict[str, list[tuple[int, int, int]]]:
    stored: Any = redis.hgetall(_key("marks", field))
    return {name.decode(): _decode_marks(value) for name, value in stored.items()}


def write_waiting(
    writes: Writes, field: str, lanes: Mapping[str, object], marks: Mapping[str, object]
) -> None:
    """A value of None deletes."""
    for key, values in ((_key("lanes", field), lanes), (_key("marks", field), marks)):
        writes.add_many("HDEL", key, [name for name, value in values.items() if value is None])
        kept = [x for name, value in values.items() if value is not None for x in (name, _encode(value))]
        writes.add_many("HSET", key, kept)


def _key(kind: str, field: str) -> str:
    """In the slot of the checkpoints, which a cluster writes after the rest of a commit."""
    return f"emotrace:{{{keys.CHECKPOINTS}}}:{kind}:{field}"
