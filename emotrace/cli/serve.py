"""The long-running commands."""

import os
import signal
import sys
import tempfile
import threading
import time
from typing import Annotated

from typer import Argument, Option

from emotrace.cli.options import CalibrationFile, Data, EmbedderSpec, Host, Kafka, RedisUrl
from emotrace.errors import EmotraceError
from emotrace.logs import start_logging
from emotrace.settings import load_settings
from emotrace.streams.topics import STAGE_TOPICS


def serve(
    data: Data = None,
    port: Annotated[int | None, Option(help="0 takes a free one.", show_default="8470")] = None,
    redis: RedisUrl = None,
    kafka: Kafka = None,
    host: Host = None,
    embedder: EmbedderSpec = None,
    calibration: CalibrationFile = None,
) -> None:
    """Run the API. Without --kafka it runs the stages too; without --redis, a private Redis."""
    settings = load_settings(
        data=data, port=port, redis=redis, kafka=kafka, host=host, embedder=embedder, calibration=calibration
    )
    _prepare()
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    from emotrace.server.serving import running
    from emotrace.workers.runtime.garbage import collect_seldom

    with running(settings) as server:
        collect_seldom()
        print(f"emotrace is at {server.url}", file=sys.stderr, flush=True)
        if not settings.redis:
            print(f"Its Redis is at {server.redis_url}", file=sys.stderr, flush=True)
        while not stopping.is_set() and not server.failure.done():
            time.sleep(0.1)
    if server.failure.done():
        server.failure.result()


def worker(
    stages: Annotated[
        list[str] | None, Argument(metavar="[STAGE]...", help="detect, remember, advise, learn; or all.")
    ] = None,
    kafka: Kafka = None,
    redis: RedisUrl = None,
    metrics_port: Annotated[
        int | None, Option(help="For metrics and probes.", show_default="a free one")
    ] = None,
    host: Host = None,
    embedder: EmbedderSpec = None,
    calibration: CalibrationFile = None,
) -> None:
    """Run stages as Faust workers on Kafka. Start as many as you need."""
    settings = load_settings(
        kafka=kafka,
        redis=redis,
        metrics_port=metrics_port,
        host=host,
        embedder=embedder,
        calibration=calibration,
    )
    if unknown := [stage for stage in stages or () if stage not in STAGE_TOPICS]:
        raise EmotraceError(f'there is no stage "{unknown[0]}"; name any of {", ".join(STAGE_TOPICS)}')
    if not settings.kafka or not settings.redis:
        raise EmotraceError(
            "a worker needs --kafka HOSTS and --redis URL; with no broker, use `emotrace serve`"
        )
    _prepare()
    with tempfile.TemporaryDirectory(prefix="emotrace-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        from emotrace.workers.hosting.supervisor import supervise

        supervise(settings, list(dict.fromkeys(stages or STAGE_TOPICS)))


def _prepare() -> None:
    start_logging()
    # Our matrices are small, and a pool of spinning threads for them only takes time from the embedder.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
