"""OTLP over gRPC on the API's own port, so that an exporter's default protocol needs no second address.

A connection that opens with HTTP/2's preface is served here. Each call becomes a request to the HTTP route,
so keys, limits and metrics are the same for both.
"""

import asyncio
from contextlib import suppress
from typing import Any, cast
from urllib.parse import quote

import httpx
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import ProtocolError
from h2.settings import SettingCodes
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from emotrace.schemas import limits
from emotrace.server.routes.traces import PROTOBUF

_PREFACE = b"PRI * HTTP/2.0"
_ROUTES = {
    b"/opentelemetry.proto.collector.trace.v1.TraceService/Export": "/v1/traces",
    b"/opentelemetry.proto.collector.logs.v1.LogsService/Export": "/v1/logs",
}
_INVALID, _DENIED, _EXHAUSTED, _UNIMPLEMENTED, _INTERNAL, _UNAVAILABLE, _UNAUTHENTICATED = (
    3,
    7,
    8,
    12,
    13,
    14,
    16,
)
# Exporters retry what is unavailable.
_CODES = {
    400: _INVALID,
    401: _UNAUTHENTICATED,
    403: _DENIED,
    413: _EXHAUSTED,
    415: _UNIMPLEMENTED,
    429: _UNAVAILABLE,
    503: _UNAVAILABLE,
}
_WINDOW = 4 * 1024 * 1024
# A message follows a byte that says whether it is compressed, and four that give its length.
_PREFIX = 5


class HttpOrGrpc(asyncio.Protocol):
    """uvicorn's protocol class: it hands each connection on once its first bytes have come."""

    def __init__(self, **uvicorn: Any) -> None:
        self._uvicorn, self._head = uvicorn, b""
        self._connections = uvicorn["server_state"].connections

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport
        self._connections.add(self)

    def data_received(self, data: bytes) -> None:
        self._head += data
        if len(self._head) < len(_PREFACE) and _PREFACE.startswith(self._head):
            return
        protocol = (_Grpc if self._head.startswith(_PREFACE) else AutoHTTPProtocol)(**self._uvicorn)
        self._connections.discard(self)
        self._transport.set_protocol(protocol)
        protocol.connection_made(self._transport)
        protocol.data_received(self._head)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.discard(self)

    def shutdown(self) -> None:
        self._transport.close()


class _Grpc(asyncio.Protocol):
    def __init__(self, config: Any, server_state: Any, **_: Any) -> None:
        self._app = httpx.ASGITransport(config.loaded_app, raise_app_exceptions=False)
        self._connections = server_state.connections
        self._h2 = H2Connection(H2Configuration(client_side=False))
        self._arriving: dict[int, tuple[dict[bytes, bytes], bytearray]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        # Bytes of the calls that are not yet answered.
        self._held = 0
        self._closing = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connections.add(self)
        self._h2.initiate_connection()
        self._h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW})
        self._h2.increment_flow_control_window(_WINDOW)

    def data_received(self, data: bytes) -> None:
        try:
            for event in self._h2.receive_data(data):
                self._handle(event)
        except ProtocolError:
            self._closing = True
        self._flush()

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.discard(self)

    def pause_writing(self) -> None:
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self._transport.resume_reading()

    def shutdown(self) -> None:
        self._closing = True
        self._flush()

    def _handle(self, event: events.Event) -> None:
        if isinstance(event, events.RequestReceived):
            self._arriving[event.stream_id] = dict(event.headers), bytearray()
        elif isinstance(event, events.DataReceived):
            self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            if event.stream_id in self._arriving:
                self._receive(event.stream_id, event.data)
        elif isinstance(event, events.StreamReset):
            self._forget(event.stream_id)
        elif isinstance(event, events.StreamEnded) and event.stream_id in self._arriving:
            task = asyncio.create_task(self._answer(event.stream_id, *self._arriving.pop(event.stream_id)))
            self._answering.add(task)
            task.add_done_callback(self._done)

    def _receive(self, stream: int, data: bytes) -> None:
        body = self._arriving[stream][1]
        body += data
        self._held += len(data)
        if int.from_bytes(body[1:_PREFIX]) > limits.BODY_BYTES:
            self._send(
                stream, _EXHAUSTED, f"the message is over {limits.BODY_BYTES:,} bytes; send it in parts"
            )
            self._forget(stream)
        elif self._held > limits.BODY_BYTES + _PREFIX:
            self._send(stream, _UNAVAILABLE, "too many exports at once on this connection; try again")
            self._forget(stream)

    def _forget(self, stream: int) -> None:
        if call := self._arriving.pop(stream, None):
            self._held -= len(call[1])

    async def _answer(self, stream: int, headers: dict[bytes, bytes], body: bytearray) -> None:
        try:
            self._send(stream, *await self._call(headers, body))
        finally:
            self._held -= len(body)

    async def _call(self, headers: dict[bytes, bytes], body: bytearray) -> tuple[int, str, bytes]:
        if not (route := _ROUTES.get(headers.get(b":path", b""))):
            return _UNIMPLEMENTED, "emotrace takes OTLP traces and logs; set OTEL_METRICS_EXPORTER=none", b""
        if len(body) != _PREFIX + int.from_bytes(body[1:_PREFIX]):
            return _INVALID, "the call does not hold exactly one message", b""
        passed = {name: headers[name] for name in (b"authorization", b"origin") if name in headers} | {
            b"host": headers.get(b":authority", b""),
            b"content-type": PROTOBUF.encode(),
            b"content-encoding": headers.get(b"grpc-encoding", b"identity") if body[0] else b"identity",
        }
        request = httpx.Request(
            "POST", f"http://localhost{route}", headers=passed, content=bytes(body[_PREFIX:])
        )
        response = await self._app.handle_async_request(request)
        answer = await response.aread()
        if response.status_code == 200:
            return 0, "", answer
        binary = response.headers.get("content-type") == PROTOBUF
        message = ExportTracePartialSuccess.FromString(answer).error_message if binary else response.text
        return _CODES.get(response.status_code, _INTERNAL), message, b""

    def _send(self, stream: int, code: int, message: str, answer: bytes = b"") -> None:
        opening = [(":status", "200"), ("content-type", "application/grpc")]
        status = [("grpc-status", str(code)), ("grpc-message", quote(message, safe=" ;:,=`"))]
        with suppress(ProtocolError):  # The caller has given up.
            if not code:
                self._h2.send_headers(stream, opening)
                self._h2.send_data(stream, len(answer).to_bytes(_PREFIX) + answer)
            self._h2.send_headers(stream, opening + status if code else status, end_stream=True)

    def _done(self, task: asyncio.Task[None]) -> None:
        self._answering.discard(task)
        self._flush()

    def _flush(self) -> None:
        if not self._transport.is_closing():
            self._transport.write(self._h2.data_to_send())
            if self._closing and not self._answering:
                self._transport.close()
