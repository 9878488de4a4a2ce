"""Sessions as `detect` keeps them: the running state, the steps, the `now` hash and the lists they are on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.states import Alert, Step
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.store import keys
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys

MOST_STEPS = 100_000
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


def read_now(redis: Redis, where: SubjectKeys, session: str) -> dict[str, Any]:
    stored: Any = redis.hmget(where.now(session), ["state", "intensity", "stuck", "advice"])
    state, intensity, stuck, advice = (value.decode() if value else "" for value in stored)
    return {
        "state": state or None,
        "intensity": float(intensity) if state else None,
        "stuck": stuck == "1",
        "advice": advice,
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
    writes: Writes, where: SubjectKeys, name: str, session: SessionRecord, text: str, fixes: str
) -> None:
    """Takes effect only if the session's alert still stands. `fixes` are the ids that `text` quotes."""
    if alert := session.stuck_alert:
        writes.add("ADVISE", where.now(name), alert_id(where, name, alert), where.advised, text, fixes)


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
        if alerted or is_open != session.open or not session.group:
            alert = session.stuck_alert
            self._writes.add("SET_ALERT", now, where.advised, alert_id(where, name, alert) if alert else "")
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
        if steps:
            self._writes.add_many("RPUSH", where.steps(name), [encode(step) for step in steps])
            if tracker.events > MOST_STEPS:
                self._writes.add("LTRIM", where.steps(name), -MOST_STEPS, -1)

    def delete(self, where: SubjectKeys, name: str, session: SessionRecord) -> None:
        ref, tenant, shared = where.ref(name), keys.tenant_keys(where.tenant), self._shared
        self._writes.add("UNLINK", where.now(name), where.steps(name))
        for key in (self._open, tenant.sessions, tenant.sessions_in(session.group)):
            shared["ZREM", key].append(ref)
        shared["ZREM", where.names].append(name)
        shared["HDEL", where.sessions].append(name)
        shared["HDEL", where.advised].append(where.now(name))
        self._tally[session.group] -= session.open

    def finish(self) -> None:
        for (command, key), arguments in self._shared.items():
            self._writes.add_many(command, key, arguments)
        for group, change in self._tally.items():
            if change:
                self._writes.add("HINCRBY", keys.TALLY, group, change)
