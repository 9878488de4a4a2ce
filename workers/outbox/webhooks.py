"""Delivering alerts to the operator's webhook. It runs beside `advise`, but waits for no model."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import msgspec
from redis import Redis, RedisError

from emotrace import metrics
from emotrace.schemas.masking import mask_shared
from emotrace.schemas.stored.items import AlertNotice
from emotrace.settings import Settings
from emotrace.store.backend.writes import Writes
from emotrace.store.queues.outboxes import WEBHOOKS
from emotrace.store.tenants import read_settings
from emotrace.workers.outbox.posting import TIMEOUT_SECONDS, signature_headers

logger = logging.getLogger(__name__)

_LEASE_SECONDS = 30
_AT_ONCE = 8


def deliver_webhooks(settings: Settings, redis: Redis, stopping: threading.Event) -> None:
    """Until `stopping`. With no webhook set, it only empties the queue."""
    with httpx.Client(timeout=TIMEOUT_SECONDS) as http, ThreadPoolExecutor(_AT_ONCE, "webhook") as pool:
        while not stopping.is_set():
            try:
                due = WEBHOOKS.lease(redis, _LEASE_SECONDS, _AT_ONCE if settings.webhook_url else 1_000)
                results, writes = (
                    pool.map(lambda each: _post(http, settings, redis, each.value), due),
                    Writes(),
                )
                for leased, delivered in zip(due, results, strict=True):
                    if delivered:
                        WEBHOOKS.finish(writes, leased)
                    elif not WEBHOOKS.postpone(writes, leased, time.time()):
                        metrics.WEBHOOKS.labels("abandoned").inc()
                if due:
                    writes.commit(redis)
                else:
                    stopping.wait(0.1 if settings.webhook_url else 1)
            except RedisError:
                stopping.wait(1)


def _post(http: httpx.Client, settings: Settings, redis: Redis, notice: AlertNotice) -> bool:
    if not settings.webhook_url:
        return True
    evidence = mask_shared(notice.evidence, read_settings(redis, notice.tenant).mask_personal)
    body = msgspec.json.encode(msgspec.structs.replace(notice, evidence=evidence))
    headers = signature_headers(settings.webhook_secret, body) | {"Content-Type": "application/json"}
    try:
        with http.stream("POST", settings.webhook_url, content=body, headers=headers) as response:
            problem = "" if response.is_success else f"status {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        problem = type(error).__name__  # Its message may hold the URL, which is often a secret.
    metrics.WEBHOOKS.labels("failed" if problem else "delivered").inc()
    if problem:
        logger.warning("the webhook failed with %s; it will be tried again", problem)
    return not problem
