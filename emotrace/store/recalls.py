"""Cached results, and the record of each recall that its feedback is read against.

Neither is replicated or written to disk, so a recall never waits for a sync.
"""

import re
import secrets
import time
from contextlib import suppress
from typing import Any

import msgspec
from redis import Redis
from redis.commands.core import Script
from redis.exceptions import OutOfMemoryError

from emotrace.schemas.stored.learning import RecallRecord, Showing
from emotrace.store import keys
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys
from emotrace.store.sealing import seal, unseal

CACHE_SECONDS = 300
MOST_CACHED = 1_000
MOST_RECORDS = 10_000

_RECALL_ID = re.compile(r"(?P<subject>[0-9a-f]+)\.(?P<id>[0-9a-f]+)\.(?P<key>[0-9a-f]+)")
_KEEP = b"""#!lua
redis.set_repl(redis.REPL_NONE)
local records, order, cache, changes = KEYS[1], KEYS[1] .. ':order', KEYS[2], KEYS[3]
local id, record, now, life, most, version, field, answer, notes, cache_life, most_cached = unpack(ARGV)
redis.call('HSET', records, id, record)
redis.call('ZADD', order, now, id)
local old = math.max(redis.call('ZCOUNT', order, '-inf', now - life), redis.call('ZCARD', order) - most)
if old > 0 then
  redis.call('HDEL', records, unpack(redis.call('ZRANGE', order, 0, math.min(old, 1000) - 1)))
  redis.call('ZREMRANGEBYRANK', order, 0, math.min(old, 1000) - 1)
end
redis.call('EXPIRE', records, life)
redis.call('EXPIRE', order, life)
if not field then return end
-- A commit that came while the answer was worked out has made it stale already.
local last = redis.call('XREVRANGE', changes, '+', '-', 'COUNT', 1)[1]
if not last or last[1] ~= version then return end
if redis.call('HLEN', cache) >= 2 * most_cached then redis.call('UNLINK', cache) end
redis.call('HSET', cache, field, answer, field .. ':notes', notes)
redis.call('EXPIRE', cache, cache_life, 'NX')
"""


def keep_recall(
    redis: Redis,
    where: SubjectKeys,
    session: str,
    request: bytes,
    showing: Showing,
    life: int,
    cached: tuple[bytes, str, bytes, bytes] | None = None,
) -> str:
    """Returns a fresh id. `cached` is the subject's version, and the field, answer and notes to cache."""
    key, now = secrets.token_hex(16), time.time()
    id = keys.digest(session) + secrets.token_hex(8)
    record = msgspec.msgpack.encode(RecallRecord(showing, now, seal(key, request)))
    arguments: list[Any] = [
        id,
        record,
        now,
        life,
        MOST_RECORDS,
        *((*cached, CACHE_SECONDS, MOST_CACHED) if cached else ()),
    ]
    with suppress(OutOfMemoryError):  # A full Redis still answers recalls; only feedback on them is lost.
        Script(redis, _KEEP)([where.shown, where.cache, where.changes], arguments)
    return f"{keys.digest(where.subject)}.{id}.{key}"


def find_recall(redis: Redis, tenant: str, recall_id: str, life: int) -> tuple[bytes, Showing] | None:
    parts = _RECALL_ID.fullmatch(recall_id)
    stored: Any = parts and redis.hget(keys.shown(tenant, parts["subject"]), parts["id"])
    if not parts or not stored:
        return None
    record = msgspec.msgpack.decode(stored, type=RecallRecord)
    request = unseal(parts["key"], record.request)
    return (request, record.showing) if request and record.made > time.time() - life else None


def recalls_in(redis: Redis, where: SubjectKeys, session: str) -> dict[str, Showing]:
    found = dict(redis.hscan_iter(where.shown, match=f"{keys.digest(session)}*", count=MOST_RECORDS))
    return {id.decode(): msgspec.msgpack.decode(found[id], type=RecallRecord).showing for id in sorted(found)}


def erase_recalls(writes: Writes, where: SubjectKeys, sessions: list[str]) -> None:
    """Erase the recalls made in these sessions, or with none all of the subject's."""
    writes.add("UNLINK", where.cache, *(() if sessions else (where.shown, f"{where.shown}:order")))
    writes.add_many("PURGE", where.shown, [keys.digest(session) for session in sessions])
