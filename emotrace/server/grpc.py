"""OTLP over gRPC on the API's own port, so that an exporter's default protocol needs no second address.

A connection that opens with HTTP/2's preface is served here. Each call becomes a request to the HTTP route,
so keys, limits and metrics are the same for both.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, cast
from urllib.parse import quote

import httpx
from fastapi import HTTPException
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import ProtocolError
from h2.settings import SettingCodes
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from emotrace.server.routes.traces import PROTOBUF

_PREFACE = b"PRI * HTTP/2.0"
_ROUTES = {
    b"/opentelemetry.proto.collector.trace.v1.TraceService/Export": "/v1/traces",
    b"/opentelemetry.proto.collector.logs.v1.LogsService/Export": "/v1/logs",
}
_INVALID, _DENIED, _EXHAUSTED, _UNIMPLEMENTED = 3, 7, 8, 12
_INTERNAL, _UNAVAILABLE, _UNAUTHENTICATED = 13, 14, 16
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
_NOT_ONE = "the call does not hold exactly one message"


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
        # For each call in progress, what has arrived and is not yet read; an empty piece is its end.
        self._unread: dict[int, asyncio.Queue[bytes]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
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
        for task in self._answering.values():
            task.cancel()

    def pause_writing(self) -> None:
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self._transport.resume_reading()

    def shutdown(self) -> None:
        self._closing = True
        self._flush()

    def _handle(self, event: events.Event) -> None:
        if isinstance(event, events.RequestReceived):
            stream = event.stream_id
            self._unread[stream] = asyncio.Queue()
            self._answering[stream] = asyncio.create_task(self._answer(stream, dict(event.headers)))
            self._answering[stream].add_done_callback(lambda _: self._done(stream))
        elif isinstance(event, events.DataReceived):
            # The sender gets room for more only as the route reads, so a call with no key cannot fill memory.
            kept = event.data if event.stream_id in self._unread else b""
            self._h2.acknowledge_received_data(event.flow_controlled_length - len(kept), event.stream_id)
            if kept:
                self._unread[event.stream_id].put_nowait(kept)
        elif isinstance(event, events.StreamReset) and event.stream_id in self._answering:
            self._answering[event.stream_id].cancel()
        elif isinstance(event, events.StreamEnded) and event.stream_id in self._unread:
            self._unread[event.stream_id].put_nowait(b"")

    async def _read(self, stream: int) -> bytes:
        piece = await self._unread[stream].get()
        self._h2.acknowledge_received_data(len(piece), stream)
        self._flush()
        return piece

    async def _message(self, stream: int, begun: bytes, size: int) -> AsyncIterator[bytes]:
        yield begun
        size -= len(begun)
        while piece := await self._read(stream):
            size -= len(piece)
            yield piece
        if size:
            raise HTTPException(400, _NOT_ONE)

    async def _answer(self, stream: int, headers: dict[bytes, bytes]) -> None:
        self._send(stream, *await self._call(stream, headers))

    async def _call(self, stream: int, headers: dict[bytes, bytes]) -> tuple[int, str, bytes]:
        if not (route := _ROUTES.get(headers.get(b":path", b""))):
            return _UNIMPLEMENTED, "emotrace takes OTLP traces and logs; set OTEL_METRICS_EXPORTER=none", b""
        head = b""
        while len(head) < _PREFIX:
            if not (piece := await self._read(stream)):
                return _INVALID, _NOT_ONE, b""
            head += piece
        size = int.from_bytes(head[1:_PREFIX])
        passed = {name: headers[name] for name in (b"authorization", b"origin") if name in headers} | {
            b"host": headers.get(b":authority", b""),
            b"content-type": PROTOBUF.encode(),
            b"content-length": b"%d" % size,
            b"content-encoding": headers.get(b"grpc-encoding", b"identity") if head[0] else b"identity",
        }
        body = self._message(stream, head[_PREFIX:], size)
        request = httpx.Request("POST", f"http://localhost{route}", headers=passed, content=body)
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

    def _done(self, stream: int) -> None:
        del self._answering[stream]
        unread = self._unread.pop(stream)
        while not unread.empty():
            self._h2.acknowledge_received_data(len(unread.get_nowait()), stream)
        with suppress(ProtocolError):  # Tells a caller that is still sending to stop.
            self._h2.reset_stream(stream)
        self._flush()

    def _flush(self) -> None:
        if not self._transport.is_closing():
            self._transport.write(self._h2.data_to_send())
            if self._closing and not self._answering:
                self._transport.close()
