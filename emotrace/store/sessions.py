"""Sessions as `detect` keeps them: the running state, the steps, the `now` hash and the lists they are on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.masking import mask_shared
from emotrace.schemas.states import Alert, Step
from emotrace.schemas.stored.accounts import Statement
from emotrace.schemas.stored.listing import listing_of
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.store import keys
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys
from emotrace.store.memories import decode_arc, decode_memory

MOST_STEPS = 100_000
_LATEST_OPEN = 2_000
_OFFERED = "offered:"
# Stuck first. A session has no state where the emotional space is off.
GROUPS = ("stuck", "frustrated", "confused", "uncertain", "insight", "breakthrough", "confident", "none")


encode = msgspec.msgpack.Encoder().encode
decode_session = msgspec.msgpack.Decoder(SessionRecord).decode
decode_step = msgspec.msgpack.Decoder(Step).decode


def alert_id(where: SubjectKeys, session: str, alert: Alert) -> str:
    return keys.digest(where.tenant, where.subject, session, alert.kind, alert.event)


def read_sessions(redis: Redis, where: SubjectKeys, names: Sequence[str]) -> dict[str, SessionRecord]:
    stored: Any = redis.hmget(where.sessions, list(names)) if names else []
    return {name: decode_session(value) for name, value in zip(names, stored, strict=True) if value}


def read_now(redis: Redis, where: SubjectKeys, session: str, personal: bool = True) -> dict[str, Any]:
    """The advice is masked again, since an earlier release may have written it."""
    stored: Any = redis.hmget(where.now(session), ["state", "intensity", "stuck", "advice"])
    state, intensity, stuck, advice = (value.decode() if value else "" for value in stored)
    return {
        "state": state or None,
        "intensity": float(intensity) if state else None,
        "stuck": stuck == "1",
        "advice": advice and mask_shared(advice, personal),
    }


def seen_id(event: str) -> bytes:
    """How an event's id stands in its subject's set of those seen."""
    return blake2b(event.encode(), digest_size=12).digest()


def read_steps(redis: Redis, where: SubjectKeys, session: str) -> list[Step]:
    stored: Any = redis.lrange(where.steps(session), 0, -1)
    return [decode_step(value) for value in stored]


def session_names(redis: Redis, where: SubjectKeys, after: str | None = None) -> Iterator[list[str]]:
    """Pages of names, in order."""
    while True:
        page: Any = redis.zrangebylex(where.names, "-" if after is None else f"({after}", "+", 0, 500)
        if not page:
            return
        names = [name.decode() for name in page]
        yield names
        after = names[-1]


def give_advice(
    writes: Writes,
    where: SubjectKeys,
    name: str,
    session: SessionRecord,
    text: str,
    fixes: str,
    time: float | None = None,
) -> None:
    """Takes effect only if the session's alert still stands. `fixes` are the ids that `text` quotes.

    With a `time`, the offer is kept after the alert has cleared.
    """
    if alert := session.stuck_alert:
        offer = [] if time is None else [_OFFERED + keys.digest(alert.event), f"{time} {fixes}"]
        writes.add(
            "ADVISE", where.now(name), alert_id(where, name, alert), where.advised, text, fixes, *offer
        )


def quotable_fixes(redis: Redis, writes: Writes, where: SubjectKeys, fixes: Sequence[Memory]) -> list[Memory]:
    """As they are stored now. `writes` is refused if one has been erased or has failed by its commit."""
    quotable = []
    for fix in fixes:
        fields = ((where.memories, fix.id), (where.arcs, keys.digest(fix.session)))
        stored: Any = [redis.hget(*field) for field in fields]
        if all(stored) and decode_arc(stored[1]).outcome != "failure":
            quotable.append(decode_memory(stored[0]))
            for field, value in zip(fields, stored, strict=True):
                writes.only_if(*field, value)
    return quotable


def has_fixes(redis: Redis, where: SubjectKeys, name: str) -> bool:
    """Whether the session's advice quotes any."""
    return bool(redis.hexists(where.advised, where.now(name)))


def fixes_in(now: Mapping[bytes, bytes]) -> str:
    """The part of the advice in a `now` hash that quotes fixes."""
    return now.get(b"advice", b"")[int(now.get(b"split", 0)) :].decode()


def offered_fixes(now: Mapping[bytes, bytes]) -> dict[str, str]:
    """From a `now` hash: by the digest of an alert's event, when fixes were offered, and their ids."""
    return {
        name.decode().removeprefix(_OFFERED): value.decode()
        for name, value in sorted(now.items())
        if name.startswith(_OFFERED.encode())
    }


def restore_offered(writes: Writes, where: SubjectKeys, name: str, offered: Mapping[str, str]) -> None:
    fields = [part for alert, offer in offered.items() for part in (_OFFERED + alert, offer)]
    writes.add_many("HSET", where.now(name), fields)


def open_before(redis: Redis, partition: int, before: float, most: int) -> list[list[str]]:
    """The tenant, subject and name of a partition's open sessions that have been silent the longest."""
    refs: Any = redis.zrangebyscore(keys.open_sessions(partition), "-inf", before, 0, most)
    return list(map(keys.split_ref, refs))


def latest_open(
    redis: Redis, partition: int, wanted: Callable[[SubjectKeys], bool] = bool
) -> Iterator[tuple[SubjectKeys, str, SessionRecord]]:
    """Those of a partition's open sessions that were heard from last, of the subjects that are `wanted`."""
    refs: Any = redis.zrange(keys.open_sessions(partition), -_LATEST_OPEN, -1)
    subjects = defaultdict(list)
    for tenant, subject, name in map(keys.split_ref, refs):
        subjects[tenant, subject].append(name)
    for key, names in subjects.items():
        if wanted(where := keys.subject_keys(*key)):
            yield from ((where, name, each) for name, each in read_sessions(redis, where, names).items())


class SessionWrites:
    """One batch's changes, with one command for each key that sessions share."""

    def __init__(self, writes: Writes, partition: int) -> None:
        self._writes = writes
        self._open = keys.open_sessions(partition)
        # Each session comes once, so the order among these commands does not matter.
        self._shared: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self._tally: Counter[str] = Counter()

    def save(
        self, where: SubjectKeys, name: str, session: SessionRecord, steps: Sequence[Step], alerted: bool
    ) -> None:
        """`alerted` says that an alert was raised or cleared since the last save."""
        tracker, shared, now = session.tracker, self._shared, where.now(name)
        ref, tenant = where.ref(name), keys.tenant_keys(where.tenant)
        state, intensity = (tracker.reading.state, tracker.reading.intensity) if tracker.reading else ("", 0)
        group, is_open = "stuck" if tracker.stuck else state or "none", not tracker.closed
        fields = ["state", state, "intensity", f"{intensity:.3f}", "stuck", int(tracker.stuck)]
        if moved := alerted or is_open != session.open or not session.group:
            alert = session.stuck_alert
            self._writes.add("SET_ALERT", now, where.advised, alert_id(where, name, alert) if alert else "")
            if is_open and (tracker.stuck or tracker.escalated):
                shared["ZADD", tenant.alerted] += (session.arrived, ref)
            elif tracker.alerts:
                shared["ZREM", tenant.alerted].append(ref)
            if tracker.silent:
                shared["ZADD", tenant.noticed] += (session.arrived, ref)
        if moved or not steps or any(step.failed or step.kind in ("user", "outcome") for step in steps):
            shared["HSET", tenant.listings] += (ref, encode(listing_of(session)))
        self._writes.add("HSET", now, *fields)
        if not session.group:
            shared["ZADD", where.names] += (0, name)
        if group != session.group:
            if session.group:
                shared["ZREM", tenant.sessions_in(session.group)].append(ref)
            shared["ZADD", tenant.sessions_in(group)] += (session.arrived, ref)
        if is_open:
            shared["ZADD", self._open] += (session.arrived, ref)
        elif session.open:
            shared["ZREM", self._open].append(ref)
        self._tally[session.group] -= session.open
        self._tally[group] += is_open
        session.group, session.open = group, is_open
        shared["ZADD", tenant.sessions] += (session.arrived, ref)
        shared["HSET", where.sessions] += (name, encode(session))
        active = session.troubles.current if is_open and not tracker.imported else ""
        shared["HSET", tenant.statements] += (ref, encode(Statement(session.account.charges, active)))
        if steps:
            self._writes.add_many("RPUSH", where.steps(name), [encode(step) for step in steps])
            if tracker.events > MOST_STEPS:
                self._writes.add("LTRIM", where.steps(name), -MOST_STEPS, -1)

    def delete(self, where: SubjectKeys, name: str, session: SessionRecord) -> None:
        ref, tenant, shared = where.ref(name), keys.tenant_keys(where.tenant), self._shared
        self._writes.add("UNLINK", where.now(name), where.steps(name))
        for key in (self._open, tenant.sessions, tenant.sessions_in(session.group), tenant.alerted):
            shared["ZREM", key].append(ref)
        shared["HDEL", tenant.listings].append(ref)
        shared["ZREM", where.names].append(name)
        shared["HDEL", where.sessions].append(name)
        shared["HDEL", tenant.statements].append(ref)
        shared["HDEL", where.advised].append(where.now(name))
        self._tally[session.group] -= session.open

    def finish(self) -> None:
        for (command, key), arguments in self._shared.items():
            self._writes.add_many(command, key, arguments)
        for group, change in self._tally.items():
            if change:
                self._writes.add("HINCRBY", keys.TALLY, group, change)
