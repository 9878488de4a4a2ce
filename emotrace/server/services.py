"""What the routes work with."""

import asyncio
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import orjson
from fastapi import Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from redis import RedisError
from redis.exceptions import OutOfMemoryError

from emotrace import metrics
from emotrace.errors import Unavailable
from emotrace.recall.service import Recalls
from emotrace.schemas.events import Event
from emotrace.schemas.masking import mask_event
from emotrace.schemas.stored.items import Item
from emotrace.schemas.tenants import TenantSettings
from emotrace.server.admission import check_backlog
from emotrace.server.quotas import Quotas
from emotrace.server.threads import with_spare_thread
from emotrace.server.waiting import Series
from emotrace.store.recalls import RecallBounds
from emotrace.streams.log import Log, Parcel
from emotrace.streams.packing import pack_events, pack_items
from emotrace.streams.scopes import Scope
from emotrace.streams.topics import STAGE_TOPICS, Topic, partition_of
from emotrace.workers.outbox.receivers import Receivers
from emotrace.workers.runtime.progress import Progress
from emotrace.workers.runtime.stage import Resources


class Services:
    def __init__(self, resources: Resources, log: Log) -> None:
        self.settings, self.redis, self.log = resources.settings, resources.redis, log
        self.embedder, self.indexes = resources.embedder, resources.indexes
        self.indexes.blocking = with_spare_thread
        bounds = RecallBounds(self.settings.recall_id_seconds, self.settings.recall_megabytes * 2**20)
        self.recalls = Recalls(self.redis, self.embedder, self.indexes, bounds, resources.language_model)
        self.progress = Progress(self.redis, log, STAGE_TOPICS, self.settings.stall_seconds)
        self.quotas = Quotas(self.settings, self.redis, self.progress.backlog)
        self.receivers = Receivers(self.settings.route_networks)
        self.series = Series()
        self.closing = threading.Event()

    def accept(
        self, tenant: str, settings: TenantSettings, events: Sequence[Event], live: bool = False
    ) -> None:
        """Put checked events, which have ids, in the log as the tenant's.

        `live` steps may fill twice the backlog, so that an import does not lock running agents out.
        """
        if not events:
            return
        check_backlog(self.progress, self.settings.max_backlog, tenant, events, live)
        for event in events:
            event.tenant = tenant
        safe: Iterable[Event] = map(mask_event, events) if settings.mask_credentials else events
        with self.quotas.for_events(tenant, events):
            self.append(pack_events(safe, self.log.partitions["events"]))
        metrics.ACCEPTED.inc(len(events))

    def send(self, topic: Topic, key: tuple[str, ...], item: Item) -> None:
        self.append(pack_items(topic, self.partition(topic, *key), [item]))

    def partition(self, topic: Topic, *key: str) -> int:
        return partition_of(self.log.partitions[topic], *key)

    def append(self, parcels: Sequence[Parcel]) -> None:
        self.progress.note_append(parcels, self.log.append(parcels))

    async def settle(self, seconds: float, scope: Scope) -> bool:
        """Whether the stages got through what the log now holds of `scope`, within this time."""
        deadline, pause, waiting = time.monotonic() + seconds, 0.001, self.progress.catching_up(scope)
        while True:
            try:
                if await run_in_threadpool(next, waiting, True):
                    return True
            except (RedisError, Unavailable):
                waiting = self.progress.catching_up(scope)
            if time.monotonic() > deadline or self.closing.is_set():
                return False
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, 0.05)

    async def answer(self, body: dict[str, Any], wait: bool, scope: Scope) -> Response:
        """The answer to a write: 202 if it was asked to wait and the time ran out."""
        return as_json(
            body, 202 if wait and not await self.settle(self.settings.wait_seconds, scope) else 200
        )


def unavailable(error: RedisError) -> HTTPException:
    full, kind = isinstance(error, OutOfMemoryError), type(error).__name__
    cause = "is out of memory; raise its maxmemory, then" if full else f"does not answer ({kind});"
    return HTTPException(503, f"Redis {cause} try again", {"Retry-After": "1"})


def as_json(body: object, status: int = 200) -> Response:
    return Response(orjson.dumps(body), status, media_type="application/json")


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


App = Annotated[Services, Depends(_services)]
Wait = Annotated[
    bool, Query(description="Answer only once the write can be read; 202 if that takes too long.")
]
