"""What every request passes first: checks of its origin and key, bounds on its body, and the metrics."""

import math
import time
import zlib
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from redis import Redis, RedisError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from emotrace import metrics
from emotrace.schemas import limits
from emotrace.server.access import ACCESS, admit, is_loopback
from emotrace.server.bodies import marks
from emotrace.server.services import as_json, unavailable
from emotrace.store.tenants import has_keys

_OTLP = ("/v1/traces", "/v1/logs")
# A body's most bytes and values. Routes that take events count their own; an import is streamed.
_SMALL = limits.SMALL_BODY_BYTES, limits.SMALL_BODY_VALUES
_LIMITS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("/v1/events", "/v1/step", *_OTLP), (limits.BODY_BYTES, math.inf)),
    "/v1/import": (math.inf, math.inf),
}
_PIECE = 1024 * 1024


class Gate:
    def __init__(self, app: ASGIApp, redis: Redis) -> None:
        self._app, self._redis = app, redis

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, headers = time.perf_counter(), dict(scope["headers"])

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path_format", "other")
                metrics.REQUESTS.labels(route, message["status"]).inc()
                metrics.REQUEST_SECONDS.labels(route).observe(time.perf_counter() - began)
            await send(message)

        if _is_foreign(headers) and not await run_in_threadpool(self._has_keys):
            problem = "with no API keys, only requests for localhost from its own pages are served"
            return await as_json({"error": f"{problem}; see `emotrace keys create`"}, 403)(
                scope, receive, counted
            )
        if scope["path"] not in _OTLP:
            # `curl -d` calls any body a form.
            kept = [header for header in scope["headers"] if header[0] != b"content-type"]
            scope["headers"] = [*kept, (b"content-type", b"application/json")]
        return await self._app(scope, _Body(scope, receive, headers), counted)

    def _has_keys(self) -> bool:
        try:
            return has_keys(self._redis)
        except RedisError:
            return True  # Nothing can be read or written either, and the probes must be able to say so.


def _is_foreign(headers: dict[bytes, bytes]) -> bool:
    """Whether it may come from a page elsewhere, or from one whose name was pointed at this machine."""
    host, origin = headers.get(b"host", b"").decode("latin-1"), headers.get(b"origin")
    try:
        local = "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return True
    return not local or (origin is not None and origin.decode("latin-1").partition("://")[2] != host)


class _Body:
    """A request's body, read only for a known key, inflated a piece at a time and cut off at the limits."""

    def __init__(self, scope: Scope, receive: Receive, headers: dict[bytes, bytes]) -> None:
        self._scope, self._receive, self._values = scope, receive, 0
        self._most_bytes, self._most_values = _LIMITS.get(scope["path"], _SMALL)
        self._declared = int(headers.get(b"content-length", 0))
        self._encoding = headers.get(b"content-encoding", b"identity").lower()
        self._inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        self._pending, self._more, self._size, self._done = b"", True, 0, False

    async def __call__(self) -> Message:
        if ACCESS not in self._scope and self._scope["method"] not in ("GET", "HEAD"):
            await self._check_key()
        if self._encoding not in (b"identity", b"gzip", b"deflate"):
            raise HTTPException(415, "the body's Content-Encoding must be gzip, deflate or none")
        self._check(self._declared)
        if self._done or not self._pending:
            message = await self._receive()
            if message["type"] != "http.request":
                return message
            self._pending, self._more = message.get("body", b""), message.get("more_body", False)
        piece = self._take()
        self._size += len(piece)
        self._values += marks(piece) if self._most_values < math.inf else 0
        self._check(self._size)
        self._done = not self._more and not self._pending
        if self._done and self._encoding != b"identity" and not self._inflater.eof:
            raise HTTPException(400, "the compressed body is cut short; send it again")
        return {"type": "http.request", "body": piece, "more_body": not self._done}

    async def _check_key(self) -> None:
        """FastAPI reads a body before it runs a route's dependencies, and passes on only HTTPException."""
        try:
            await run_in_threadpool(admit, Request(self._scope))
        except RedisError as error:
            raise unavailable(error) from None

    def _take(self) -> bytes:
        pending, self._pending = self._pending, b""
        if self._encoding == b"identity" or not pending:
            return pending
        if self._inflater.eof:  # Gzip files may be joined end to end.
            self._inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        try:
            piece = self._inflater.decompress(pending, _PIECE)
        except zlib.error:
            raise HTTPException(400, "the body is not compressed as its Content-Encoding says") from None
        self._pending = self._inflater.unused_data if self._inflater.eof else self._inflater.unconsumed_tail
        return piece

    def _check(self, size: int) -> None:
        if size > self._most_bytes:
            raise HTTPException(413, f"the body is over {self._most_bytes:,} bytes; send it in parts")
        if self._values > self._most_values:
            raise HTTPException(413, f"the body has over {self._most_values:,} values or commas")
