"""Starting and stopping the server and all that it runs."""

import socket
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress

import uvicorn
from msgspec import Struct
from redis import RedisError

from emotrace.errors import EmotraceError
from emotrace.server.access import is_loopback
from emotrace.server.app import create_app
from emotrace.server.grpc import HttpOrGrpc
from emotrace.server.quotas import expire_recall_records
from emotrace.server.services import Services
from emotrace.settings import Settings
from emotrace.store.backend.connection import connect
from emotrace.store.backend.folder import DataFolder
from emotrace.store.backend.upkeep import keep_up
from emotrace.store.subjects import list_earlier_subjects
from emotrace.store.tenants import has_keys
from emotrace.streams.embedded import EmbeddedLog
from emotrace.workers.detect.stage import load_calibration
from emotrace.workers.hosting.threads import StageThreads
from emotrace.workers.runtime.stage import Resources
from emotrace.workers.runtime.transports import open_log

_DRAIN_SECONDS = 5


class Running(Struct):
    url: str
    redis_url: str
    # Gets the error if a stage cannot go on.
    failure: Future[None]


@contextmanager
def running(settings: Settings) -> Iterator[Running]:
    """The API on threads of this process; without Kafka, the stages too. Port 0 takes a free one."""
    if settings.kafka and not settings.redis:
        raise EmotraceError("with --kafka the workers must share a Redis; give its address as --redis URL")
    load_calibration(settings.calibration)
    # A thread that waits for the interpreter gets it after this long, and an alert waits several times.
    sys.setswitchinterval(0.0005)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings))
        redis_url = settings.redis or stack.enter_context(closing(DataFolder(settings.data))).url
        redis = stack.enter_context(connect(redis_url))
        if not is_loopback(settings.host) and not has_keys(redis):
            raise EmotraceError(
                f"with no API keys the server listens on loopback only, not on {settings.host}; "
                "make one with `emotrace keys create`"
            )
        log = stack.enter_context(closing(open_log(settings, redis)))
        list_earlier_subjects(redis)
        resources = Resources(settings, redis, log.partitions)
        resources.check_embedder()
        services, failure = Services(resources, log), Future[None]()
        stack.callback(resources.stopping.set)
        threading.Thread(target=services.progress.watch, args=(resources.stopping,), daemon=True).start()
        threading.Thread(target=resources.sweep_indexes, daemon=True).start()
        threading.Thread(target=expire_recall_records, args=(redis, resources.stopping), daemon=True).start()
        if settings.redis:
            threading.Thread(target=keep_up, args=(redis, resources.stopping), daemon=True).start()
        if isinstance(log, EmbeddedLog):
            threads = StageThreads(
                resources, log, lambda error: None if failure.done() else failure.set_exception(error)
            )
            stack.callback(threads.stop, _DRAIN_SECONDS)
            stack.callback(_drain, services, failure)
        stack.enter_context(_http(services, listener))
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        yield Running(f"http://{host}:{listener.getsockname()[1]}", redis_url, failure)


def _listen(settings: Settings) -> socket.socket:
    """Bound first, so that a port in use is reported before anything is started. uvicorn listens on it."""
    listener = socket.socket(
        socket.AF_INET6 if ":" in settings.host else socket.AF_INET, proto=socket.IPPROTO_TCP
    )
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise EmotraceError(
            f"cannot listen on {settings.host} port {settings.port}: {error.strerror}; "
            "stop what is using it, or choose another --port"
        ) from None
    return listener


@contextmanager
def _http(services: Services, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        create_app(services),
        http=HttpOrGrpc,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=10,
        # Longer than clients and load balancers keep theirs, so that we never close one that they are using.
        timeout_keep_alive=125,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise EmotraceError("the HTTP server did not start; another process may have taken its --port")
        time.sleep(0.005)
    try:
        yield
    finally:
        server.should_exit = True
        # Requests that wait for the stages get a moment to see their writes, and then 202.
        thread.join(_DRAIN_SECONDS)
        services.closing.set()
        thread.join()


def _drain(services: Services, failure: Future[None]) -> None:
    """Work off a short backlog. A longer one stays in the log for the next start."""
    deadline = time.monotonic() + _DRAIN_SECONDS
    if services.progress.refusal:
        return
    with suppress(RedisError, EmotraceError):
        for _ in services.progress.catching_up():
            if failure.done() or time.monotonic() > deadline:
                return
            time.sleep(0.02)
