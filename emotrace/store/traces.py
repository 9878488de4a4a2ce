"""What is remembered between exports: where each recent trace belongs, and which senders give no steps.

A name is sealed with the trace's or the session's id, so it is unreadable once the session is erased.
"""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from redis import Redis

from emotrace.schemas.events import Event
from emotrace.schemas.stored.echoes import OTEL
from emotrace.store.keys import digest, escape
from emotrace.store.sealing import seal, unseal

_KEPT_SECONDS = 3600
_SENDERS = "emotrace:{otlp}:senders"
_SENDERS_SECONDS = 86_400
_SENDERS_KEPT = 10_000
_SESSION = "session "


def read_placed(redis: Redis, tenant: str, traces: Iterable[str]) -> dict[str, str]:
    wanted = list(traces)
    sessions: Any = redis.mget([_key(tenant, trace) for trace in wanted]) if wanted else []
    found = zip(wanted, sessions, strict=True)
    return {trace: name.decode() for trace, sealed in found if sealed and (name := unseal(trace, sealed))}


def write_placed(redis: Redis, tenant: str, placed: Mapping[str, str]) -> None:
    with redis.pipeline(transaction=False) as pipeline:
        for trace, session in placed.items():
            pipeline.set(_key(tenant, trace), seal(trace, session.encode()), ex=_KEPT_SECONDS)
        pipeline.execute()


def note_guarded(redis: Redis, tenant: str, events: Iterable[Event]) -> None:
    """Send a guard's trace to the guard's session, and a hooked session's logs to the hook's subject."""
    placed = {}
    for event in events:
        mark = (event.metadata or {}).get(OTEL)
        if isinstance(mark, dict) and mark.get("origin") == "guard":
            placed[_SESSION + event.session] = event.subject
            if trace := mark.get("trace"):
                placed[str(trace)] = event.session
    write_placed(redis, tenant, placed)


def read_guarded(redis: Redis, tenant: str, sessions: Iterable[str]) -> dict[str, str]:
    """The subject under which a hook has lately reported each of these sessions."""
    found = read_placed(redis, tenant, (_SESSION + session for session in sessions))
    return {name.removeprefix(_SESSION): subject for name, subject in found.items()}


def note_senders(redis: Redis, tenant: str, subjects: Iterable[str], cause: str) -> list[str]:
    """Record why an export gave no step, or "" for a sound one. Returns the subjects it is news of."""
    senders, now = {digest(tenant, subject): subject for subject in subjects}, time.time()
    if not senders:
        return []
    with redis.pipeline(transaction=False) as pipeline:
        pipeline.zremrangebyscore(_SENDERS, 0, now - _SENDERS_SECONDS)
        pipeline.zmscore(_SENDERS, [f"{sender} {each}" for sender in senders for each in ("", cause)])
        pipeline.zadd(_SENDERS, {f"{sender} {cause}": now for sender in senders})
        pipeline.zremrangebyrank(_SENDERS, 0, -_SENDERS_KEPT - 1)
        pipeline.expire(_SENDERS, _SENDERS_SECONDS)
        scores = pipeline.execute()[1]
    earlier = zip(senders.values(), scores[::2], scores[1::2], strict=True)
    return [subject for subject, sound, same in earlier if cause and sound is None and same is None]


def count_causes(redis: Redis) -> Counter[str]:
    """For each cause, the senders that showed it in the last day and sent nothing sound in that time."""
    members: Any = redis.zrangebyscore(_SENDERS, time.time() - _SENDERS_SECONDS, "+inf")
    pairs = [member.decode().split(" ") for member in members]
    sound = {sender for sender, cause in pairs if not cause}
    return Counter(cause for sender, cause in pairs if sender not in sound)


def _key(tenant: str, trace: str) -> str:
    return f"emotrace:{{{escape(tenant)}}}:trace:{digest(trace)}"
