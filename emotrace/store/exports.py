"""A tenant as JSON Lines: a header, a row for each thing stored, and an end that counts the rows."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from redis import Redis

from emotrace.schemas.states import Step
from emotrace.schemas.stored.learning import ContextWeights
from emotrace.schemas.stored.memories import Arc, Memory
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.schemas.stored.troubles import LessonEdit
from emotrace.store import keys
from emotrace.store.keys import SubjectKeys
from emotrace.store.lessons import StoredLessons
from emotrace.store.memories import decode_arc, read_memories, scan_hash
from emotrace.store.meta import read_meta
from emotrace.store.sessions import decode_session, decode_step, fixes_in, offered_fixes, session_names
from emotrace.store.tenants import read_settings
from emotrace.store.weights import all_weights

EXPORT_VERSION = 1
_STEPS_A_ROW = 200
_MEMORIES_AT_ONCE = 500


class _Row(Struct, tag_field="type", tag=lambda name: name.removesuffix("Row").lower()):
    pass


class Header(_Row, tag="emotrace-export"):
    version: int
    embedder: str = ""
    settings: dict[str, Any] = {}


class SessionRow(_Row):
    subject: str
    session: str
    value: SessionRecord


class StepsRow(_Row):
    subject: str
    session: str
    value: list[Step]


class AdviceRow(_Row):
    subject: str
    session: str
    # The text, and the ids of the fixes that it quotes.
    value: tuple[str, str]


class OfferedRow(_Row):
    subject: str
    session: str
    # By the digest of an alert's event: when fixes were offered for it, and their ids.
    value: dict[str, str]


class LessonRow(_Row):
    subject: str
    value: LessonEdit


class MemoryRow(_Row):
    subject: str
    value: Memory


class ArcRow(_Row):
    subject: str
    value: Arc


class PartRow(_Row):
    subject: str
    name: str
    value: bytes


class WeightsRow(_Row):
    name: str
    value: ContextWeights


class End(_Row):
    rows: int


Content = (
    SessionRow | StepsRow | AdviceRow | OfferedRow | LessonRow | MemoryRow | ArcRow | PartRow | WeightsRow
)
decode_row = msgspec.json.Decoder(Header | Content | End).decode


def export_lines(redis: Redis, tenant: str) -> Iterator[bytes]:
    settings, count = read_settings(redis, tenant).model_dump(exclude_defaults=True), 0
    yield _line(Header(EXPORT_VERSION, read_meta(redis).get("embedder", ""), settings))
    for count, row in enumerate(_rows(redis, tenant), 1):  # noqa: B007
        yield _line(row)
    yield _line(End(count))


def subjects(redis: Redis, tenant: str | None) -> list[SubjectKeys]:
    """Those of one tenant, or of all."""
    found = {
        key.rpartition(b":")[0]
        for name in ("sessions", "arcs", "parts", "lessons")
        for key in redis.scan_iter(keys.subject_pattern(tenant, name), count=5_000)
        if key.endswith(f"}}:{name}".encode())
    }
    return [keys.subject_of(prefix) for prefix in sorted(found)]


def memory_pages(redis: Redis, where: SubjectKeys) -> Iterator[list[Memory]]:
    """In the order that they were stored."""
    ids: Any = redis.zrange(where.order, 0, -1)
    for start in range(0, len(ids), _MEMORIES_AT_ONCE):
        page = read_memories(redis, where, [id.decode() for id in ids[start : start + _MEMORIES_AT_ONCE]])
        yield [memory for memory in page.values() if memory]


def _line(row: _Row) -> bytes:
    return msgspec.json.encode(row) + b"\n"


def _rows(redis: Redis, tenant: str) -> Iterator[Content]:
    for where in subjects(redis, tenant):
        subject = where.subject
        for names in session_names(redis, where):
            for name in names:
                yield from _session_rows(redis, where, name)
        yield from (LessonRow(subject, edit) for edit in StoredLessons(redis, where).edits().values())
        yield from (MemoryRow(subject, memory) for page in memory_pages(redis, where) for memory in page)
        yield from (ArcRow(subject, decode_arc(value)) for _, value in _fields(redis, where.arcs))
        yield from (PartRow(subject, name.decode(), value) for name, value in _fields(redis, where.parts))
    yield from (WeightsRow(name, value) for name, value in all_weights(redis, tenant).items())


def _fields(redis: Redis, key: str) -> list[tuple[bytes, bytes]]:
    return sorted({name: value for page in scan_hash(redis, key) for name, value in page.items()}.items())


def _session_rows(redis: Redis, where: SubjectKeys, name: str) -> Iterator[Content]:
    with redis.pipeline() as pipeline:
        pipeline.hget(where.sessions, name)
        pipeline.lrange(where.steps(name), 0, -1)
        pipeline.hgetall(where.now(name))
        pipeline.hget(where.advised, where.now(name))
        session, steps, now, fixes = pipeline.execute()
    if session:
        yield SessionRow(where.subject, name, decode_session(session))
        for start in range(0, len(steps), _STEPS_A_ROW):
            yield StepsRow(where.subject, name, [decode_step(s) for s in steps[start : start + _STEPS_A_ROW]])
        if fixes and (advice := fixes_in(now)):
            yield AdviceRow(where.subject, name, (advice, fixes.decode()))
        if offered := offered_fixes(now):
            yield OfferedRow(where.subject, name, offered)
