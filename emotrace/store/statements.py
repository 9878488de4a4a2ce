"""Sessions' statements of what they spent. `SessionWrites` keeps them in one hash for each tenant."""

from collections.abc import Sequence
from itertools import islice
from typing import Any
from urllib.parse import unquote

import msgspec
from redis import Redis

from emotrace.schemas.limits import REPORTED_SESSIONS
from emotrace.schemas.stored.accounts import Statement
from emotrace.schemas.stored.troubles import Trouble
from emotrace.store.keys import subject_keys, tenant_keys
from emotrace.store.lessons import LessonKeys, decode_encounter

_AT_ONCE = 2_000

_decode = msgspec.msgpack.Decoder(Statement).decode


def read_statements(
    redis: Redis, tenant: str, subject: str | None, session: str | None = None, since: float | None = None
) -> tuple[list[tuple[tuple[str, str], Statement]], bool]:
    """By subject and session, those heard from `since`; and whether these are all, or only the latest."""
    if subject and session:
        refs = [subject_keys(tenant, subject).ref(session)]
    else:
        refs = _of_subject(redis, tenant, subject, since) if subject else _of_tenant(redis, tenant, since)
    statements, latest = [], iter(refs[:REPORTED_SESSIONS])
    while some := list(islice(latest, _AT_ONCE)):
        stored: Any = redis.hmget(tenant_keys(tenant).statements, some)
        statements += [(_name(ref), _decode(value)) for ref, value in zip(some, stored, strict=True) if value]
    return statements, len(refs) <= REPORTED_SESSIONS


def read_troubles(
    redis: Redis, tenant: str, met: Sequence[tuple[str, tuple[str, str]]]
) -> list[Trouble | None]:
    """For each signature, the record of it that a session keeps. None if it was erased just now."""
    with redis.pipeline(transaction=False) as pipeline:
        for signature, (subject, session) in met:
            pipeline.hget(LessonKeys(subject_keys(tenant, subject)).records(signature), session)
        return [decode_encounter(value).trouble if value else None for value in pipeline.execute()]


def _of_tenant(redis: Redis, tenant: str, since: float | None) -> list[str]:
    key = tenant_keys(tenant).sessions
    refs: Any = redis.zrevrangebyscore(key, "+inf", since or "-inf", 0, REPORTED_SESSIONS + 1)
    return [ref.decode() for ref in refs]


def _of_subject(redis: Redis, tenant: str, subject: str, since: float | None) -> list[str]:
    where = subject_keys(tenant, subject)
    names: Any = redis.zrange(where.names, 0, -1)
    refs = [where.ref(name.decode()) for name in names]
    if since is None and len(refs) <= REPORTED_SESSIONS:
        return refs
    heard: list[tuple[float, str]] = []
    for start in range(0, len(refs), _AT_ONCE):
        some = refs[start : start + _AT_ONCE]
        times: Any = redis.zmscore(tenant_keys(tenant).sessions, some)
        heard += [(time, ref) for time, ref in zip(times, some, strict=True) if time and time >= (since or 0)]
    return [ref for _, ref in sorted(heard, reverse=True)]


def _name(ref: str) -> tuple[str, str]:
    _, subject, session = ref.split("/")
    return unquote(subject), unquote(session)
