"""What the API shows of sessions, each in one round trip."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from redis import Redis

from emotrace.schemas.states import Step
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.store.keys import SubjectKeys
from emotrace.store.memories import session_part
from emotrace.store.sessions import MOST_STEPS, decode_session, decode_step


class StoredEpisode(Struct):
    session: SessionRecord | None
    steps: list[Step]
    # The alerts that `remember` raised.
    later_alerts: bytes | None


def read_episode(
    redis: Redis, where: SubjectKeys, name: str, steps: int = MOST_STEPS
) -> tuple[StoredEpisode, dict[bytes, bytes]]:
    """With this many of its latest steps, and its `now` hash."""
    with redis.pipeline(transaction=False) as pipeline:
        _ask(pipeline, where, name, -steps)
        pipeline.hgetall(where.now(name))
        answers = iter(pipeline.execute())
    return _episode(answers), next(answers)


def read_episodes(redis: Redis, named: Sequence[tuple[SubjectKeys, str]], steps: int) -> list[StoredEpisode]:
    """With this many of the latest steps of each."""
    with redis.pipeline(transaction=False) as pipeline:
        for where, name in named:
            _ask(pipeline, where, name, -steps)
        answers = iter(pipeline.execute())
    return [_episode(answers) for _ in named]


def read_later_alerts(redis: Redis, where: SubjectKeys, names: Sequence[str]) -> list[bytes | None]:
    stored: Any = redis.hmget(where.parts, [session_part(name, "alerts") for name in names]) if names else []
    return list(stored)


def _ask(pipeline: Redis, where: SubjectKeys, name: str, first_step: int) -> None:
    pipeline.hget(where.sessions, name)
    pipeline.lrange(where.steps(name), first_step, -1)
    pipeline.hget(where.parts, session_part(name, "alerts"))


def _episode(answers: Iterator[Any]) -> StoredEpisode:
    stored, steps, alerts = next(answers), next(answers), next(answers)
    return StoredEpisode(decode_session(stored) if stored else None, list(map(decode_step, steps)), alerts)
