"""Decode OTLP, in protobuf or JSON, and Tempo's variant of it, into plain spans."""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from emotrace.formats.values import first, label, mapping, mappings, number

Attributes = dict[str, Any]

OK, ERROR = 1, 2
_CODES = {"1": OK, "OK": OK, "2": ERROR, "ERROR": ERROR}
RESOURCES = ("resourceSpans", "resource_spans", "batches")
SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans")


class Span(Struct, gc=False):
    # Ids are lower-case hex.
    trace: str
    id: str
    parent: str
    name: str
    # Epoch seconds; 0 where absent.
    start: float
    end: float
    status: int
    status_message: str
    attributes: Attributes
    resource: Attributes
    events: list[tuple[str, Attributes]]


def spans_of_protobuf(data: bytes) -> Iterator[Span]:
    """Raises ValueError unless `data` is an ExportTraceServiceRequest."""
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        request = ExportTraceServiceRequest.FromString(data)
    except DecodeError:
        raise ValueError("not valid OTLP protobuf") from None
    return (
        Span(
            span.trace_id.hex(),
            span.span_id.hex(),
            span.parent_span_id.hex() if any(span.parent_span_id) else "",
            span.name,
            seconds(span.start_time_unix_nano),
            seconds(span.end_time_unix_nano),
            span.status.code,
            span.status.message,
            proto_attributes(span.attributes),
            resource,
            [(event.name, proto_attributes(event.attributes)) for event in span.events],
        )
        for batch in request.resource_spans
        for resource in [proto_attributes(batch.resource.attributes)]
        for scope in batch.scope_spans
        for span in scope.spans
    )


def spans_of_json(value: dict[str, Any]) -> Iterator[Span]:
    """`value` is a request, Tempo's answer for a trace, or one resource's part of either."""
    value = mapping(value.get("trace")) or value
    for batch in mappings(first(value, *RESOURCES)) or [value]:
        resource = json_attributes(mapping(batch.get("resource")).get("attributes"))
        for scope in mappings(first(batch, *SCOPES)):
            for span in mappings(scope.get("spans")):
                yield _json_span(span, resource)


def _json_span(span: dict[str, Any], resource: Attributes) -> Span:
    status = mapping(span.get("status"))
    parent = _hex(first(span, "parentSpanId", "parent_span_id"))
    return Span(
        _hex(first(span, "traceId", "trace_id")),
        _hex(first(span, "spanId", "span_id")),
        parent if parent.strip("0") else "",
        label(span.get("name")),
        seconds(first(span, "startTimeUnixNano", "start_time_unix_nano")),
        seconds(first(span, "endTimeUnixNano", "end_time_unix_nano")),
        _CODES.get(label(status.get("code")).upper().removeprefix("STATUS_CODE_"), 0),
        label(status.get("message")),
        json_attributes(span.get("attributes")),
        resource,
        [(label(e.get("name")), json_attributes(e.get("attributes"))) for e in mappings(span.get("events"))],
    )


def seconds(nanoseconds: object) -> float:
    return (number(nanoseconds) or 0.0) / 1e9


def _hex(value: object) -> str:
    """OTLP writes ids in hex; Tempo's API and protobuf's own JSON write them in base64."""
    text = label(value)
    if re.fullmatch(r"[0-9a-fA-F]*", text):
        return text.lower()
    try:
        return base64.b64decode(text, validate=True).hex()
    except ValueError:
        return text


def proto_attributes(pairs: Iterable[Any]) -> Attributes:
    return {pair.key: pair.value.string_value or proto_value(pair.value) for pair in pairs}


def proto_value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [proto_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return proto_attributes(value.kvlist_value.values)
    if kind == "bytes_value":
        return base64.b64encode(value.bytes_value).decode()
    return getattr(value, kind) if kind else None


def json_attributes(pairs: object) -> Attributes:
    return {
        key: json_value(pair.get("value")) for pair in mappings(pairs) if type(key := pair.get("key")) is str
    }


def json_value(value: object) -> Any:
    if type(value) is dict and (text := value.get("stringValue")) is not None:
        return text
    for kind, inner in mapping(value).items():
        if kind.startswith("array"):
            return [json_value(item) for item in mappings(mapping(inner).get("values"))]
        if kind.startswith("kvlist"):
            return json_attributes(mapping(inner).get("values"))
        if kind.startswith("int") and re.fullmatch(r"-?[0-9]{1,19}", label(inner)):
            return int(label(inner))
        if kind.startswith(("string", "bool", "double", "bytes")):
            return inner
    return None
