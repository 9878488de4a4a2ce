"""`emotrace worker`: a process for each stage, restarted when it exits, and one port for all their probes.

Apart, a slow embedder cannot hold up an alert, and a stage that must reread the log can simply exit.
"""

import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from multiprocessing import forkserver
from multiprocessing.process import BaseProcess

from prometheus_client import multiprocess

from emotrace import metrics
from emotrace.errors import EmotraceError
from emotrace.settings import Settings
from emotrace.store.backend.connection import connect
from emotrace.store.backend.upkeep import keep_up
from emotrace.streams.kafka_topics import check_reading
from emotrace.streams.topics import Partitions
from emotrace.workers.runtime.probes import serve_probes
from emotrace.workers.runtime.progress import Progress
from emotrace.workers.runtime.transports import open_log

logger = logging.getLogger(__name__)

_DRAIN_SECONDS = 25
_RESTART_SECONDS = 1.0
_PRELOADED = ("emotrace.cli", "emotrace.workers.hosting.process", "huggingface_hub.file_download")

Target = Callable[[Settings, str, Partitions], None]


def _run_stage(settings: Settings, stage: str, partitions: Partitions) -> None:
    from emotrace.workers.hosting.process import run_stage

    run_stage(settings, stage, partitions)


def supervise(settings: Settings, stages: Sequence[str], target: Target = _run_stage) -> None:
    """Until SIGTERM or SIGINT. PROMETHEUS_MULTIPROC_DIR must be set before the metrics are imported."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    # Stages are forked from one process that has done the slow imports, so a restart repeats none of them.
    model = ["emotrace.models.onnx_graph"] if settings.embedder.startswith("minilm") else []
    forkserver.set_forkserver_preload([target.__module__, *_PRELOADED, *model])
    gc.freeze()  # Or collecting the imported modules would take longer than all else in stopping.
    redis = connect(settings.redis)
    with closing(open_log(settings, redis)) as log:
        check_reading(settings, list(stages))
        progress = Progress(redis, log, stages, settings.stall_seconds)
        children = _Children(settings, stages, log.partitions, target)
        # Only now, or it would still be importing when a refusal to start removes the metrics' folder.
        forkserver.ensure_running()
        with serve_probes(settings, progress, children.all_alive) as url:
            logger.info("running %s; metrics and probes at %s", ", ".join(stages), url)
            threading.Thread(target=progress.watch, args=(stopping,), daemon=True).start()
            threading.Thread(target=keep_up, args=(redis, stopping), daemon=True).start()
            try:
                while not stopping.is_set():
                    children.keep_up()
                    time.sleep(0.1)
            finally:
                stopping.set()
                children.stop()


class _Children:
    def __init__(
        self, settings: Settings, stages: Sequence[str], partitions: Partitions, target: Target
    ) -> None:
        self._settings, self._stages, self._partitions, self._target = settings, stages, partitions, target
        self._context = multiprocessing.get_context("forkserver")
        self._processes: dict[str, BaseProcess] = {}
        self._started: dict[str, float] = {}

    def all_alive(self) -> bool:
        return len(self._processes) == len(self._stages)

    def keep_up(self) -> None:
        for stage in self._stages:
            process = self._processes.get(stage)
            if process and process.exitcode is not None:
                del self._processes[stage]
                multiprocess.mark_process_dead(process.pid)  # type: ignore[no-untyped-call]
                if process.exitcode == os.EX_CONFIG:
                    raise EmotraceError(f"{stage} stopped for the reason given above")
                metrics.RESTARTS.labels(stage).inc()
            elif not process and time.monotonic() > self._started.get(stage, 0) + _RESTART_SECONDS:
                arguments = (self._settings, stage, self._partitions)
                process = self._context.Process(target=self._target, args=arguments, name=stage)
                process.start()
                self._processes[stage], self._started[stage] = process, time.monotonic()

    def stop(self) -> None:
        deadline = time.monotonic() + _DRAIN_SECONDS
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
