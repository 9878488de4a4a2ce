"""Cached results, and the record of each recall that its feedback is read against.

Neither is replicated or written to disk, so a recall never waits for a sync.
"""

import re
import secrets
import time
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from redis import Redis
from redis.exceptions import ClusterError, OutOfMemoryError

from emotrace.schemas.stored.learning import RecallRecord, Showing
from emotrace.store import keys
from emotrace.store.backend.slots import run_in_slot
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import SubjectKeys
from emotrace.store.sealing import seal, unseal
from emotrace.store.weights import POOLED

CACHE_SECONDS = 300
MOST_CACHED = 1_000
MOST_RECORDS = 10_000

_RECALL_ID = re.compile(r"(?P<subject>[0-9a-f]+)\.(?P<id>[0-9a-f]+)\.(?P<key>[0-9a-f]+)")
# The ledger lists a tenant's records by age, as "SUBJECT-DIGEST ID BYTES"; `sizes` has their sum.
_LEDGER = b"""#!lua flags=allow-oom
redis.set_repl(redis.REPL_NONE)
local ledger, sizes, prefix = KEYS[1], KEYS[2], ARGV[1]
local function trim(before, most_bytes, most_steps)
  for _ = 1, most_steps do
    local entry, made = unpack(redis.call('ZRANGE', ledger, 0, 0, 'WITHSCORES'))
    if not entry then return redis.call('HDEL', sizes, 'records') end
    local held = tonumber(redis.call('HGET', sizes, 'records') or 0)
    if tonumber(made) > before and held <= most_bytes then return end
    local subject, id, size = entry:match('(%S+) (%S+) (%S+)')
    redis.call('HDEL', prefix .. subject, id)
    redis.call('ZREM', prefix .. subject .. ':order', id)
    redis.call('ZREM', ledger, entry)
    redis.call('HINCRBY', sizes, 'records', -size)
  end
end
"""
_EXPIRE = _LEDGER + b"trim(tonumber(ARGV[2]), math.huge, 5000)"
_KEEP = (
    _LEDGER.replace(b" flags=allow-oom", b"")
    + b"""
local _, subject, id, record, size, now, life, most, most_bytes, answer_size, cache_life = unpack(ARGV)
local records, order = prefix .. subject, prefix .. subject .. ':order'
redis.call('HSET', records, id, record)
redis.call('ZADD', order, now, id)
redis.call('ZADD', ledger, now, subject .. ' ' .. id .. ' ' .. size)
redis.call('HINCRBY', sizes, 'records', size)
for _, old in ipairs(redis.call('ZRANGE', order, 0, -most - 1)) do
  redis.call('HDEL', records, old)
  redis.call('ZREM', order, old)
end
trim(now - life, tonumber(most_bytes), 5000)
-- Answers are cached for one period, so those of two periods are the most that is ever held.
local period = tostring(math.floor(now / cache_life))
if redis.call('HGET', sizes, 'period') ~= period then
  redis.call('HSET', sizes, 'period', period, 'cached', 0)
end
local room = redis.call('HINCRBY', sizes, 'cached', answer_size) <= most_bytes / 2
for _, key in ipairs({records, order, ledger, sizes}) do redis.call('EXPIRE', key, life) end
return room
"""
)
_CACHE = b"""#!lua
redis.set_repl(redis.REPL_NONE)
local cache, changes = KEYS[1], KEYS[2]
local version, field, answer, notes, life, most = unpack(ARGV)
-- A commit that came while the answer was worked out has made it stale already.
local last = redis.call('XREVRANGE', changes, '+', '-', 'COUNT', 1)[1]
if not last or last[1] ~= version then return end
if redis.call('HLEN', cache) >= 2 * most then redis.call('UNLINK', cache) end
redis.call('HSET', cache, field, answer, field .. ':notes', notes)
redis.call('EXPIRE', cache, life, 'NX')
"""


class RecallBounds(Struct):
    """How long a recall's id takes feedback, and how much a tenant's records may hold, as may its cache."""

    seconds: int
    bytes: int


def keep_recall(
    redis: Redis,
    where: SubjectKeys,
    session: str,
    request: bytes,
    showing: Showing,
    bounds: RecallBounds,
    cached: tuple[bytes, str, bytes, bytes] | None = None,
) -> str:
    """Returns a fresh id. `cached` is the subject's version, and the field, answer and notes to cache."""
    key, now, subject = secrets.token_hex(16), time.time(), keys.digest(where.subject)
    id = keys.digest(session) + secrets.token_hex(8)
    record = msgspec.msgpack.encode(RecallRecord(showing, now, seal(key, request)))
    answer_bytes = _charge(cached[2] + cached[3]) if cached and cached[0] else 0
    entry = (subject, id, record, _charge(record), now)
    limits = (bounds.seconds, MOST_RECORDS, bounds.bytes, answer_bytes, CACHE_SECONDS)
    # A Redis that is full, or is moving the slot, still answers recalls; only feedback on them is lost.
    with suppress(OutOfMemoryError, ClusterError):
        if _on_ledger(redis, _KEEP, where.tenant, *entry, *limits) and cached and answer_bytes:
            run_in_slot(redis, _CACHE, [where.cache, where.changes], [*cached, CACHE_SECONDS, MOST_CACHED])
    return f"{subject}.{id}.{key}"


def read_encoded_session(redis: Redis, where: SubjectKeys, session: str) -> bytes | None:
    """As it is stored, since a cached answer holds only while these bytes do."""
    stored: Any = redis.hget(where.sessions, session)
    return bytes(stored) if stored else None


def read_cached(
    redis: Redis, where: SubjectKeys, context: str, field: str
) -> tuple[bytes, list[bytes | None], list[bytes | None]]:
    """The subject's version; the pooled weights and the context's; and the cached answer and its notes."""
    with redis.pipeline(transaction=False) as pipeline:
        pipeline.xrevrange(where.changes, count=1)
        pipeline.hmget(keys.tenant_keys(where.tenant).weights, [POOLED, context])
        pipeline.hmget(where.cache, [field, f"{field}:notes"])
        last, weights, cached = pipeline.execute()
    return last[0][0] if last else b"", weights, cached


def expire_recalls(redis: Redis, tenant: str, before: float) -> None:
    _on_ledger(redis, _EXPIRE, tenant, before)


def _on_ledger(redis: Redis, script: bytes, tenant: str, *arguments: Any) -> Any:
    own = keys.tenant_keys(tenant)
    return run_in_slot(redis, script, [own.recalls, own.recall_sizes], [keys.shown(tenant, ""), *arguments])


def _charge(value: bytes) -> int:
    """What Redis spends on it at most: its allocator rounds up, and it may be its subject's only one."""
    return len(value) * 5 // 4 + 800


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
