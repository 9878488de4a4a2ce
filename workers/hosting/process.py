"""One stage on Kafka, in a process of its own."""

import asyncio
import logging
import multiprocessing
import os
import threading
from multiprocessing.connection import wait

from redis import RedisError

from emotrace.errors import EmotraceError, Unavailable
from emotrace.logs import start_logging
from emotrace.settings import Settings
from emotrace.store.backend.connection import connect
from emotrace.store.queues.embedding_jobs import EmbeddingJobs
from emotrace.streams.continuity import Continuity
from emotrace.streams.faust_app import run_app
from emotrace.streams.fetches import Bundle, Worked
from emotrace.streams.kafka import KafkaLog
from emotrace.streams.topics import STAGE_TOPICS, Partitions
from emotrace.workers.detect.stage import load_calibration
from emotrace.workers.outbox.paging import page_routes
from emotrace.workers.outbox.reflecting import consult_model
from emotrace.workers.outbox.webhooks import deliver_webhooks
from emotrace.workers.remember.sharing import SharedEmbedding
from emotrace.workers.runtime.garbage import collect_seldom
from emotrace.workers.runtime.runner import Behind, Runner
from emotrace.workers.runtime.stage import Resources
from emotrace.workers.runtime.turns import Turns
from emotrace.workers.stages import EMBEDDING, STAGES

logger = logging.getLogger(__name__)

_WEBHOOK_SECONDS = 6


class _Partitions:
    """The runners of the partitions that the group has given this process."""

    def __init__(self, stage: str, resources: Resources, log: KafkaLog) -> None:
        self._stage, self._resources, self._log = stage, resources, log
        self._topic, self._continuity = STAGE_TOPICS[stage], Continuity(resources.redis, log)
        self._runners: dict[int, Runner] = {}
        self._turns = Turns()

    def resume(self, partitions: list[int]) -> dict[int, int]:
        self._continuity.check_ids()
        for partition in partitions:
            self._continuity.check_records(self._topic, partition)
        self._runners = {p: Runner(STAGES[self._stage], self._resources, self._log, p) for p in partitions}
        logger.info("%s has partitions %s", self._stage, partitions)
        return {partition: runner.offset for partition, runner in self._runners.items()}

    def retire(self) -> None:
        runners, self._runners = self._runners, {}
        for runner in runners.values():
            runner.retire()

    def take(self, partition: int, bundle: Bundle) -> None:
        if runner := self._runners.get(partition):
            if bundle.doubtful:
                self._continuity.check_records(self._topic, partition)
            if bundle.records:
                self._continuity.note(self._topic, partition, bundle.records[-1])
            runner.take(bundle.start, bundle.records, bundle.end)

    def work(self) -> Worked:
        runners = self._runners
        busy = self._turns.take(runners.values())
        held = sum(runner.held_bytes for runner in runners.values())
        room = self._resources.settings.read_ahead_megabytes * 2**20 - held
        return Worked(busy, room, {partition: runner.offset for partition, runner in runners.items()})

    def chores(self) -> None:
        for runner in self._runners.values():
            runner.chores()


def run_stage(settings: Settings, stage: str, partitions: Partitions) -> None:
    """Never returns. It leaves by `os._exit`, since a stalled model or client would hold up a clean exit."""
    collect_seldom()
    start_logging()
    threading.Thread(target=_die_with_parent, daemon=True).start()
    asyncio.new_event_loop().run_until_complete(_run(settings, stage, partitions))


async def _run(settings: Settings, stage: str, partitions: Partitions) -> None:
    status = 1
    try:
        load_calibration(settings.calibration)
        resources = Resources(settings, connect(settings.redis), partitions)
        arguments = (settings, resources.redis, resources.stopping)
        webhooks = threading.Thread(target=deliver_webhooks, args=arguments, daemon=True)
        if stage == "advise":
            webhooks.start()
            threading.Thread(target=page_routes, args=arguments, daemon=True).start()
            threading.Thread(target=resources.sweep_indexes, daemon=True).start()
        if stage in EMBEDDING:
            resources.check_embedder()
        if stage == "remember":
            jobs, vectorizer = EmbeddingJobs(resources.redis, resources.embedder.name), resources.vectorizer
            shared = SharedEmbedding(jobs, vectorizer.embed)
            vectorizer.rows_of = shared.rows_of
            threading.Thread(target=shared.help_others, args=(resources.stopping,), daemon=True).start()
        log = KafkaLog(settings, partitions)
        if stage == "advise":
            threading.Thread(target=consult_model, args=(resources, log), daemon=True).start()
        handler = _Partitions(stage, resources, log)
        await run_app(settings, stage, handler, resources.stopping.set)
        if webhooks.is_alive():
            webhooks.join(_WEBHOOK_SECONDS)  # A call that is cut short is made again.
        status = 0
    except (Unavailable, Behind, RedisError, ConnectionError) as error:
        logger.warning("%s will start again from its checkpoints: %s", stage, error)
    except EmotraceError as error:
        logger.error("%s cannot go on: %s", stage, error)
        status = os.EX_CONFIG  # The supervisor then stops, and does not try again.
    except Exception:
        logger.exception("%s failed", stage)
    os._exit(status)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
