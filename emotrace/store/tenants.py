"""Each tenant's settings, and the API keys that lead to a tenant."""

import hashlib
import secrets
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct
from redis import Redis
from redis.commands.core import Script

from emotrace.schemas.events import DEFAULT_TENANT
from emotrace.schemas.tenants import Role, TenantSettings
from emotrace.schemas.times import format_time
from emotrace.store import keys
from emotrace.store.backend.cluster import as_cluster
from emotrace.store.backend.writes import Writes

KEY_PREFIX = "emk_"
_ID_CHARS = 12
_DAY = 86_400
_ACCESS = b"""#!lua flags=no-writes
local grant = redis.call('HGET', KEYS[1], ARGV[1]) or ''
local tenant = grant == '' and ARGV[2] or cjson.decode(grant).tenant
return {grant, redis.call('EXISTS', KEYS[1]), redis.call('HGET', KEYS[2], tenant)}
"""


class Grant(Struct):
    """What a key may do. `id` is the start of the key's hash."""

    id: str
    tenant: str
    roles: list[Role]
    created: str


class Access(Struct):
    """What a request needs to know of its key. With no grant, the settings are the default tenant's."""

    grant: Grant | None
    has_keys: bool
    settings: TenantSettings


@lru_cache(1_024)
def parse_settings(stored: bytes | None) -> TenantSettings:
    return TenantSettings.model_validate_json(stored or "{}")


def read_settings(redis: Redis, tenant: str) -> TenantSettings:
    stored: Any = redis.hget(keys.TENANTS, tenant)
    return parse_settings(stored)


def all_settings(redis: Redis) -> dict[str, TenantSettings]:
    stored: Any = redis.hgetall(keys.TENANTS)
    return {tenant.decode(): parse_settings(value) for tenant, value in stored.items()}


def retention_cutoffs(redis: Redis, now: float) -> dict[str, float]:
    """For each tenant that has a retention, the time before which things are erased."""
    days = {tenant: settings.retention_days for tenant, settings in all_settings(redis).items()}
    return {tenant: now - kept * _DAY for tenant, kept in days.items() if kept is not None}


def change_settings(redis: Redis, tenant: str, changes: Mapping[str, Any]) -> TenantSettings:
    """Merge them into what is stored, however many others do so at once. Raises pydantic's error."""
    while True:
        stored: Any = redis.hget(keys.TENANTS, tenant)
        settings = merge_settings(parse_settings(stored), changes)
        writes = Writes()
        writes.only_if(keys.TENANTS, tenant, stored)
        writes.add("HSET", keys.TENANTS, tenant, settings.model_dump_json(exclude_defaults=True))
        if writes.commit(redis):
            return settings


def merge_settings(settings: TenantSettings, changes: Mapping[str, Any]) -> TenantSettings:
    """Within a setting that is an object, null removes one entry, and an empty object all of them.

    >>> before = TenantSettings(tool_budgets={"poll": 30, "wait": 9})
    >>> merge_settings(before, {"tool_budgets": {"wait": None, "ls": 2}}).tool_budgets
    {'poll': 30, 'ls': 2}
    """
    values = settings.model_dump(exclude_defaults=True)
    return TenantSettings.model_validate(values | {n: _merged(values.get(n), v) for n, v in changes.items()})


def _merged(old: object, new: object) -> object:
    if not isinstance(new, dict) or not new:
        return new
    kept = old if isinstance(old, dict) else {}
    return {name: value for name, value in (kept | new).items() if value is not None}


def create_key(redis: Redis, tenant: str, roles: list[Role]) -> str:
    key = KEY_PREFIX + secrets.token_hex(24)
    grant = Grant(_hash(key)[:_ID_CHARS], tenant, roles, format_time(int(time.time())))
    redis.hset(keys.API_KEYS, _hash(key), msgspec.json.encode(grant))
    return key


def read_access(redis: Redis, key: str) -> Access:
    """In one round trip, since every request begins with it."""
    if as_cluster(redis):
        # The two hashes are in different slots, so here it takes two.
        stored: Any = redis.hget(keys.API_KEYS, _hash(key))
        found = msgspec.json.decode(stored, type=Grant) if stored else None
        tenant = found.tenant if found else DEFAULT_TENANT
        return Access(found, bool(found) or has_keys(redis), read_settings(redis, tenant))
    script = Script(redis, _ACCESS)
    grant, exists, settings = script([keys.API_KEYS, keys.TENANTS], [_hash(key), DEFAULT_TENANT])
    return Access(
        msgspec.json.decode(grant, type=Grant) if grant else None, exists > 0, parse_settings(settings)
    )


def has_keys(redis: Redis) -> bool:
    """Stays true when the last key is revoked, so that revoking never opens the server."""
    return bool(redis.exists(keys.API_KEYS))


def list_grants(redis: Redis) -> list[Grant]:
    stored: Any = redis.hvals(keys.API_KEYS)
    return sorted(
        (msgspec.json.decode(value, type=Grant) for value in stored if value), key=lambda g: g.created
    )


def revoke_key(redis: Redis, grant_id: str) -> bool:
    stored: Any = redis.hgetall(keys.API_KEYS)
    hashes = [name for name, value in stored.items() if value and name[:_ID_CHARS].decode() == grant_id]
    for name in hashes:
        redis.hset(keys.API_KEYS, name, "")
    return bool(hashes)


def _hash(key: str) -> str:
    # A key is 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
