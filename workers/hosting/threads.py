"""The stages as threads of the server, on the embedded log."""

import logging
import threading
import time
from collections.abc import Callable

from redis import RedisError

from emotrace.streams.embedded import READ_RECORDS, EmbeddedLog
from emotrace.streams.log import LogGap
from emotrace.streams.topics import STAGE_TOPICS, Topic
from emotrace.workers.outbox.paging import page_routes
from emotrace.workers.outbox.reflecting import consult_model
from emotrace.workers.outbox.webhooks import deliver_webhooks
from emotrace.workers.runtime.runner import Behind, Runner
from emotrace.workers.runtime.stage import Resources
from emotrace.workers.runtime.turns import Turns
from emotrace.workers.stages import STAGES

logger = logging.getLogger(__name__)

_READ_SECONDS = 0.25
_CHORE_SECONDS = 1.0


class StageThreads:
    def __init__(self, resources: Resources, log: EmbeddedLog, failed: Callable[[Exception], None]) -> None:
        self._resources, self._log, self._failed = resources, log, failed
        self._threads = [threading.Thread(target=self._run, args=(n,), name=n, daemon=True) for n in STAGES]
        arguments = (resources.settings, resources.redis, resources.stopping)
        for target in (deliver_webhooks, page_routes):
            self._threads.append(threading.Thread(target=target, args=arguments, daemon=True))
        for thread in self._threads:
            thread.start()
        threading.Thread(target=consult_model, args=(resources, log), daemon=True).start()

    def stop(self, patience: float) -> None:
        """Let each finish the batch in hand. One that cannot is left; its batch is done again next time."""
        self._resources.stopping.set()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _run(self, stage: str) -> None:
        stopping = self._resources.stopping
        while not stopping.is_set():
            try:
                self._follow(stage)
            except (RedisError, Behind) as error:
                logger.warning("%s will start again from its checkpoint: %s", stage, error)
                stopping.wait(0.5)
            except Exception as error:
                return self._failed(error)
        return None

    def _follow(self, stage: str) -> None:
        runner, turns = Runner(STAGES[stage], self._resources, self._log, 0), Turns()
        busy, chores_at = False, 0.0
        while not self._resources.stopping.is_set():
            self._read_ahead(STAGE_TOPICS[stage], runner, busy)
            busy = turns.take([runner])
            if time.monotonic() > chores_at:
                runner.chores()
                chores_at = time.monotonic() + _CHORE_SECONDS

    def _read_ahead(self, topic: Topic, runner: Runner, busy: bool) -> None:
        most_bytes = self._resources.settings.read_ahead_megabytes * 2**20
        while not busy or runner.held_bytes < most_bytes:
            start = runner.position
            if records := self._log.read(topic, start, 0 if busy else _READ_SECONDS):
                if records[0].offset != start:
                    runner.check_current()
                    raise LogGap(topic, 0, start, records[0].offset, records[-1].offset + 1)
                runner.take(start, records)
            if len(records) < READ_RECORDS:
                return
            busy = True
