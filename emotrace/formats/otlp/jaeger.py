"""Jaeger's JSON, as its query API answers and its UI downloads, as spans."""

from collections.abc import Iterator
from typing import Any

from emotrace.formats.otlp.spans import ERROR, OK, Attributes, Span
from emotrace.formats.values import label, mapping, mappings, number


def is_jaeger(value: dict[str, Any]) -> bool:
    return any("traceID" in trace and "spans" in trace for trace in _traces(value)[:1])


def spans_of_jaeger(value: dict[str, Any]) -> Iterator[Span]:
    for trace in _traces(value):
        resources = {name: _resource(process) for name, process in mapping(trace.get("processes")).items()}
        for span in mappings(trace.get("spans")):
            yield _span(span, resources.get(label(span.get("processID"))) or _resource(span.get("process")))


def _traces(value: dict[str, Any]) -> list[dict[str, Any]]:
    return mappings(value.get("data")) or [value]


def _span(span: dict[str, Any], resource: Attributes) -> Span:
    tags = _tags(span.get("tags"))
    parents = [
        each for each in mappings(span.get("references")) if each.get("traceID") == span.get("traceID")
    ]
    parent = label(parents[0].get("spanID") if parents else span.get("parentSpanID")).lower()
    start = (number(span.get("startTime")) or 0.0) / 1e6
    status = label(tags.get("otel.status_code")).upper()
    logs = [_tags(log.get("fields")) for log in mappings(span.get("logs"))]
    return Span(
        # Jaeger leaves out the leading zeros of an id.
        label(span.get("traceID")).lower().zfill(32),
        label(span.get("spanID")).lower().zfill(16),
        parent.zfill(16) if parent.strip("0") else "",
        label(span.get("operationName")),
        start,
        start + (number(span.get("duration")) or 0.0) / 1e6,
        ERROR if status == "ERROR" or tags.get("error") in (True, "true") else OK if status == "OK" else 0,
        label(tags.get("otel.status_description")),
        tags,
        resource,
        [(label(fields.get("event")), fields) for fields in logs],
    )


def _resource(process: object) -> Attributes:
    return _tags(mapping(process).get("tags")) | {"service.name": mapping(process).get("serviceName")}


def _tags(tags: object) -> Attributes:
    return {label(tag.get("key")): tag.get("value") for tag in mappings(tags)}
