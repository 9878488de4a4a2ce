"""Which events `detect` has taken. Their ids are committed together with their session's state."""

from collections.abc import Sequence
from typing import Any

from redis import Redis

from emotrace.store.keys import SubjectKeys
from emotrace.store.sessions import seen_id


def have_been_seen(redis: Redis, where: SubjectKeys, events: Sequence[str]) -> bool:
    ids: Any = [seen_id(event) for event in events]
    scores: Any = redis.zmscore(where.seen, ids)
    return None not in scores
