"""What `detect` reads and writes in order to erase, besides the sessions themselves."""

from typing import Any

from redis import Redis

from emotrace.schemas.states import Step
from emotrace.store import keys
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys
from emotrace.store.sessions import encode, seen_id

# How long an event may spend on its way between two partitions and still be caught by an erasure.
_REMEMBERED_SECONDS = 30 * 86_400
_EXPIRED_AT_ONCE = 5_000


def note_erasure(writes: Writes, partition: int, owners: list[str], arrived: float) -> None:
    key = keys.erasures(partition)
    for owner in owners:
        writes.add("ZADD", key, arrived, owner)
    writes.add("ZREMRANGEBYSCORE", key, "-inf", arrived - _REMEMBERED_SECONDS)


def erased_since(redis: Redis, partition: int, owners: list[str], arrived: float) -> bool:
    times: Any = redis.zmscore(keys.erasures(partition), owners)
    return any(time is not None and time >= arrived for time in times)


def expired_sessions(redis: Redis, tenant: str, before: float) -> list[tuple[str, str]]:
    """Subjects and sessions, the longest silent first."""
    refs: Any = redis.zrangebyscore(keys.tenant_keys(tenant).sessions, "-inf", before, 0, _EXPIRED_AT_ONCE)
    return [(subject, name) for _, subject, name in map(keys.split_ref, refs)]


def erase_seen(writes: Writes, where: SubjectKeys, steps: list[Step]) -> None:
    writes.add_many("ZREM", where.seen, [seen_id(step.event) for step in steps])


def erase_seen_if_empty(writes: Writes, where: SubjectKeys) -> None:
    """All of the subject's ids, once it has no session."""
    writes.add("ORPHANS", where.sessions, where.seen)


def erase_steps(writes: Writes, where: SubjectKeys, session: str) -> None:
    writes.add("UNLINK", where.steps(session))


def replace_step(writes: Writes, where: SubjectKeys, session: str, index: int, step: Step) -> None:
    writes.add("LSET", where.steps(session), index, encode(step))
