"""Each tenant's alert routes, the alerts that stand for them, and each route's record."""

from collections.abc import Callable
from typing import Any

import msgspec
from redis import Redis

from emotrace.schemas.stored.paging import Deliveries, Routing, StandingAlert
from emotrace.store import keys
from emotrace.store.backend.slots import order_key
from emotrace.store.backend.writes import Writes

_MOST_STANDING = 10_000

_encode = msgspec.msgpack.Encoder().encode
_decode_routing = msgspec.msgpack.Decoder(Routing).decode
_decode_alert = msgspec.msgpack.Decoder(StandingAlert).decode
_decode_deliveries = msgspec.msgpack.Decoder(Deliveries).decode


def read_routing(redis: Redis, tenant: str) -> Routing:
    stored: Any = redis.hget(keys.ROUTING, tenant)
    return _decode_routing(stored) if stored else Routing()


def all_routing(redis: Redis) -> dict[str, Routing]:
    stored: Any = redis.hgetall(keys.ROUTING)
    return {tenant.decode(): _decode_routing(value) for tenant, value in stored.items()}


def change_routing(redis: Redis, tenant: str, change: Callable[[Routing], object]) -> None:
    """However many others do so at once. A route that it removes loses its record."""
    own = keys.tenant_keys(tenant)
    while True:
        stored: Any = redis.hget(keys.ROUTING, tenant)
        routing = _decode_routing(stored) if stored else Routing()
        before = dict(routing.routes)
        change(routing)
        writes = Writes()
        writes.only_if(keys.ROUTING, tenant, stored)
        writes.add("HSET", keys.ROUTING, tenant, _encode(routing))
        for name, old in before.items():
            new = routing.routes.get(name)
            # Another receiver has heard nothing yet.
            if not new or (new.type, new.url, new.secret) != (old.type, old.url, old.secret):
                writes.add("HDEL", own.deliveries, name)
                writes.add("UNLINK", own.route_lease(name))
        if not routing.routes:
            writes.add("UNLINK", own.standing, order_key(redis, own.standing))
        if writes.commit(redis):
            return


def add_standing(writes: Writes, tenant: str, alert: StandingAlert, until: float) -> None:
    id = _standing_id(tenant, alert.subject, alert.session, alert.kind)
    writes.add("SHELVE", keys.tenant_keys(tenant).standing, id, until, _encode(alert), _MOST_STANDING)


def end_standing(writes: Writes, where: keys.SubjectKeys, session: str, kind: str, at: float | None) -> None:
    """At once, or `at` a later time."""
    id = _standing_id(where.tenant, where.subject, session, kind)
    collection = keys.tenant_keys(where.tenant).standing
    writes.add(*(("UNSHELVE", collection, id) if at is None else ("REORDER", collection, id, at)))


def read_standing(redis: Redis, tenant: str, now: float) -> list[StandingAlert]:
    """It also drops those whose time is over."""
    collection = keys.tenant_keys(tenant).standing
    over: Any = redis.zrangebyscore(order_key(redis, collection), "-inf", now)
    if over:
        (writes := Writes()).add_many("UNSHELVE", collection, over)
        writes.commit(redis)
    stored: Any = redis.hvals(collection)
    return list(map(_decode_alert, stored))


def read_deliveries(redis: Redis, tenant: str, route: str) -> Deliveries:
    stored: Any = redis.hget(keys.tenant_keys(tenant).deliveries, route)
    return _decode_deliveries(stored) if stored else Deliveries()


class RouteLease:
    """One worker at a time posts to a route. Holding on after a failure is the pause before the next try."""

    _SAVE = """
    if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
    if ARGV[4] then redis.call('HSET', KEYS[2], ARGV[3], ARGV[4]) end
    return redis.call('PEXPIRE', KEYS[1], ARGV[2])
    """

    def __init__(self, redis: Redis, tenant: str, route: str, token: str) -> None:
        own = keys.tenant_keys(tenant)
        self._redis, self._route, self._token = redis, route, token
        self._keys = own.route_lease(route), own.deliveries

    def take(self, seconds: int) -> bool:
        return bool(self._redis.set(self._keys[0], self._token, ex=seconds, nx=True))

    def hold(self, seconds: float, record: Deliveries | None = None) -> bool:
        """Save the record, and keep the lease this much longer. False if it has been lost."""
        saved = (self._route, _encode(record)) if record else ()
        return bool(self._redis.eval(self._SAVE, 2, *self._keys, self._token, int(seconds * 1000), *saved))


def _standing_id(tenant: str, subject: str, session: str, kind: str) -> str:
    return keys.owner(tenant, subject, session) + kind
