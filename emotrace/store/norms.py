"""Each subject's recent runs, in a field for each partition of events, so that each has one writer."""

from collections.abc import Sequence

import msgspec
from redis import Redis

from emotrace.schemas.stored.tracker import Norms
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys

_decode = msgspec.msgpack.Decoder(Norms).decode


def read_norms(redis: Redis, partition: int, subjects: Sequence[SubjectKeys]) -> list[Norms]:
    with redis.pipeline(transaction=False) as pipeline:
        for where in subjects:
            pipeline.hget(where.norms, str(partition))
        return [_decode(stored) if stored else Norms() for stored in pipeline.execute()]


def write_norms(writes: Writes, partition: int, where: SubjectKeys, norms: Norms) -> None:
    if norms.runs:
        writes.add("HSET", where.norms, partition, msgspec.msgpack.encode(norms))
    else:
        writes.add("HDEL", where.norms, partition)
