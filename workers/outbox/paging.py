"""Bringing each route's receiver up to date with the alerts that stand. Each route has a thread to itself."""

import logging
import secrets
import threading
import time
from contextlib import suppress

from msgspec.structs import replace
from redis import Redis, RedisError

from emotrace import metrics
from emotrace.schemas.stored.paging import Deliveries
from emotrace.scoring.alerts.incidents import Notice, notices_owed
from emotrace.settings import Settings
from emotrace.store.queues import paging
from emotrace.store.tenants import read_settings
from emotrace.workers.outbox.posting import NotDelivered
from emotrace.workers.outbox.receivers import Receivers

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 0.5
_LEASE_SECONDS = 30
_LONGEST_PAUSE = 120
# A clearing that no receiver has taken for this long is dropped.
_GIVE_UP_SECONDS = 86_400


def page_routes(settings: Settings, redis: Redis, stopping: threading.Event) -> None:
    """Until `stopping`."""
    while not stopping.wait(_LOOK_SECONDS):
        with suppress(RedisError):
            for tenant, routing in paging.all_routing(redis).items():
                now = time.time()
                standing = paging.read_standing(redis, tenant, now) if routing.routes else []
                for name, route in routing.routes.items():
                    heard = paging.read_deliveries(redis, tenant, name).incidents
                    lease = paging.RouteLease(redis, tenant, name, secrets.token_hex(8))
                    owed = notices_owed(route, routing.silences.values(), standing, heard, now)
                    if owed and lease.take(_LEASE_SECONDS):
                        arguments = settings, redis, tenant, name, lease
                        threading.Thread(target=_deliver, args=arguments, daemon=True).start()


def _deliver(settings: Settings, redis: Redis, tenant: str, name: str, lease: paging.RouteLease) -> None:
    """It reads all again, since another worker may have posted before the lease was taken."""
    with suppress(RedisError):
        routing, record = paging.read_routing(redis, tenant), paging.read_deliveries(redis, tenant, name)
        if not (route := routing.routes.get(name)):
            return
        now, personal, failure = time.time(), read_settings(redis, tenant).mask_personal, None
        standing = paging.read_standing(redis, tenant, now)
        for notice in notices_owed(route, routing.silences.values(), standing, record.incidents, now):
            try:
                Receivers(settings.route_networks).send(route, tenant, notice, personal)
            except NotDelivered as error:
                failure = error
                metrics.WEBHOOKS.labels("failed").inc()
                if notice.status == "cleared" and now > (record.failing_since or now) + _GIVE_UP_SECONDS:
                    metrics.WEBHOOKS.labels("abandoned").inc()
                    del record.incidents[notice.key]
                if not error.refused:
                    break
            else:
                metrics.WEBHOOKS.labels("delivered").inc()
                _note_delivery(record, notice)
            if not lease.hold(_LEASE_SECONDS, record):
                return
        record.failing_since = (record.failing_since or now) if failure else None
        record.problem = str(failure or "")
        if failure:
            logger.warning(
                "the alert route %r of %r failed, and will be tried again: %s", name, tenant, failure
            )
        # Waiting as long again as it has failed doubles the pause.
        lease.hold(
            min(max(now - record.failing_since, 1), _LONGEST_PAUSE) if record.failing_since else 0, record
        )


def _note_delivery(record: Deliveries, notice: Notice) -> None:
    record.delivered = now = time.time()
    if notice.status == "cleared":
        del record.incidents[notice.key]
    else:
        record.incidents[notice.key] = replace(notice.incident, sessions=len(notice.alerts), sent=now)
