"""A worker's /metrics, /healthz and /readyz."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from emotrace.errors import EmotraceError
from emotrace.settings import Settings
from emotrace.workers.runtime.progress import Progress


@contextmanager
def serve_probes(settings: Settings, progress: Progress, ready: Callable[[], bool]) -> Iterator[str]:
    """Yields their URL."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]

    class Probes(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, kind = 200, "application/json"
            if self.path == "/metrics":
                kind, body = CONTENT_TYPE_LATEST, generate_latest(registry)
            elif self.path == "/healthz":
                status, body = 503 if progress.problems else 200, orjson.dumps(progress.health())
            elif self.path == "/readyz":
                is_ready = ready() and not progress.refusal
                status, body = 200 if is_ready else 503, orjson.dumps({"ready": is_ready})
            else:
                status, body = 404, b'{"error":"a worker serves /metrics, /healthz and /readyz"}'
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Probes come every few seconds."""

    try:
        server = ThreadingHTTPServer((settings.host, settings.metrics_port), Probes)
    except OSError as error:
        raise EmotraceError(
            f"cannot listen on {settings.host}:{settings.metrics_port}: {error.strerror}; "
            "choose another --metrics-port, or leave it out to take a free one"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://{settings.host}:{server.server_port}"
        finally:
            server.shutdown()
