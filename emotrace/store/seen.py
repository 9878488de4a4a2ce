"""Which events `detect` has taken. Their ids are committed together with their session's state."""

from collections.abc import Sequence
from typing import Any

from redis import Redis

from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys
from emotrace.store.sessions import seen_id


def have_been_seen(redis: Redis, where: SubjectKeys, events: Sequence[str]) -> bool:
    ids: Any = [seen_id(event) for event in events]
    scores: Any = redis.zmscore(where.seen, ids)
    return None not in scores


def note_seen(writes: Writes, key: str, times_and_ids: list[Any], most: int) -> None:
    writes.add_many("ZADD", key, times_and_ids)
    writes.add("ZREMRANGEBYRANK", key, 0, -most - 1)


def read_seen_and_sessions(
    redis: Redis, asked: Sequence[tuple[SubjectKeys, list[bytes], list[str]]]
) -> list[tuple[set[bytes], dict[str, bytes]]]:
    """For each subject, which of the ids were seen, and the named sessions as stored, or empty."""
    with redis.pipeline(transaction=False) as pipeline:
        for where, ids, names in asked:
            pipeline.execute_command("ZMSCORE", where.seen, *ids)  # type: ignore[no-untyped-call]
            pipeline.hmget(where.sessions, names or [""])
        answers = pipeline.execute()
    return [
        (
            {id for id, score in zip(ids, scores, strict=True) if score is not None},
            {name: value or b"" for name, value in zip(names, stored, strict=False)},
        )
        for (_, ids, names), scores, stored in zip(asked, answers[::2], answers[1::2], strict=True)
    ]
