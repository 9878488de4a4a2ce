"""The events that Claude Code, Gemini CLI and Codex export as OTLP logs."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from emotrace.formats.blindness import CONTENT_IN_LOGS, LOG_DETAILS_OFF, NO_LOG_EVENTS
from emotrace.formats.otlp.live import Conversion
from emotrace.formats.otlp.spans import (
    json_attributes,
    json_value,
    proto_attributes,
    proto_value,
    seconds,
)
from emotrace.formats.otlp.usage import count, usage_step
from emotrace.formats.reader import Step, digest
from emotrace.formats.turns import time_of
from emotrace.formats.values import first, label, mapping, mappings, number, tool_result
from emotrace.schemas.checking import BadEvent, check_event
from emotrace.schemas.stored.echoes import OTEL

LOG_RESOURCES = ("resourceLogs", "resource_logs")
_AGENTS = ("claude_code.", "gemini_cli.", "qwen-code.", "codex.")
_REDACTED = ("<REDACTED>", "[REDACTED]")


class LogRecord(Struct, gc=False):
    name: str
    time: float
    # With the resource's, which all its records share.
    attributes: Mapping[str, Any]

    @property
    def session(self) -> str:
        return label(first(self.attributes, "emotrace.session", "session.id", "conversation.id"))


def logs_of_protobuf(data: bytes) -> Iterator[LogRecord]:
    """Raises ValueError unless `data` is an ExportLogsServiceRequest."""
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

    try:
        request = ExportLogsServiceRequest.FromString(data)
    except DecodeError:
        raise ValueError("not valid OTLP protobuf") from None
    return (
        _record(
            (getattr(log, "event_name", ""), proto_value(log.body)),
            log.time_unix_nano or log.observed_time_unix_nano,
            ChainMap(proto_attributes(log.attributes), resource),
        )
        for batch in request.resource_logs
        for resource in [proto_attributes(batch.resource.attributes)]
        for scope in batch.scope_logs
        for log in scope.log_records
    )


def logs_of_json(export: dict[str, Any]) -> Iterator[LogRecord]:
    for batch in mappings(first(export, *LOG_RESOURCES)):
        resource = json_attributes(mapping(batch.get("resource")).get("attributes"))
        for scope in mappings(first(batch, "scopeLogs", "scope_logs")):
            for log in mappings(first(scope, "logRecords", "log_records")):
                yield _record(
                    (first(log, "eventName", "event_name"), json_value(log.get("body"))),
                    number(first(log, "timeUnixNano", "time_unix_nano"))
                    or first(log, "observedTimeUnixNano", "observed_time_unix_nano"),
                    ChainMap(json_attributes(log.get("attributes")), resource),
                )


def _record(names: tuple[object, ...], nanoseconds: object, attributes: Mapping[str, Any]) -> LogRecord:
    """Claude Code puts an event's full name in the body, and the others in `event.name`."""
    given = [label(name) for name in (attributes.get("event.name"), *names)]
    name = next((name for name in given if name.startswith(_AGENTS)), given[0] or given[1])
    if "." not in name and label(attributes.get("service.name")).startswith("claude-code"):
        name = f"claude_code.{name}"
    return LogRecord(name, time_of(attributes.get("event.timestamp")) or seconds(nanoseconds), attributes)


def convert_logs(records: Iterable[LogRecord], subjects: Mapping[str, str]) -> Conversion:
    """`subjects` has the subject of each session that a hook reports on."""
    taken, names = Conversion([], [], "", set()), set()
    for record in sorted(records, key=lambda record: record.time):
        own = label(first(record.attributes, "emotrace.subject", "service.name")) or "unknown_service"
        taken.subjects.add(own)
        names.add(record.name)
        for origin, step in _steps(record):
            call = label(first(record.attributes, "tool_use_id", "call_id")) if origin == "tool" else ""
            fields = step | {
                "subject": subjects.get(record.session, own),
                "session": record.session or None,
                "id": digest(
                    record.session, record.time, record.attributes.get("event.sequence"), call, step
                ),
                "time": record.time or None,
                "metadata": {OTEL: {"origin": origin, "call": call}},
            }
            try:
                taken.events.append(check_event(fields))
            except BadEvent as error:
                taken.rejected.append(f"record {record.name[:80]!a}: {error}")
    calls = [event for event in taken.events if event.kind == "tool"]
    if calls and all(call.input is None for call in calls):
        taken.notice = LOG_DETAILS_OFF
    elif names and not any(name.startswith(_AGENTS) for name in names):
        taken.notice = CONTENT_IN_LOGS if any(name.startswith("gen_ai.") for name in names) else NO_LOG_EVENTS
    return taken


def _steps(record: LogRecord) -> Iterator[tuple[str, Step]]:
    fields = record.attributes
    event = record.name.partition(".")[2] if record.name.startswith(_AGENTS) else ""
    if event == "user_prompt":
        yield "log", {"kind": "user", "text": _text(fields.get("prompt"))}
    elif event == "assistant_response" and (text := _text(fields.get("response"))):
        yield "log", {"kind": "agent", "text": text}
    elif event in ("tool_result", "tool_call") and first(fields, "decision", "decision_type") != "reject":
        yield "tool", _call(fields)
    elif event in ("api_request", "api_response", "sse_event") and (usage := _usage(fields)):
        yield "usage", {"kind": "note", "text": ""} | usage


def _text(value: object) -> str:
    return "" if value in _REDACTED else label(value)


def _call(fields: Mapping[str, Any]) -> Step:
    failed = label(fields.get("success")).lower() == "false"
    output = first(fields, "output", "error", "error.message", "error_type")
    milliseconds = number(fields.get("duration_ms"))
    return {
        "kind": "tool",
        "tool": label(first(fields, "tool_name", "function_name")) or "tool",
        "input": first(fields, "tool_input", "tool_parameters", "function_args", "arguments"),
        "duration": None if milliseconds is None else max(milliseconds, 0) / 1000,
        # Codex reports success for a command that ran, whatever its exit code.
    } | tool_result(output, False if failed else True if output is None else None)


def _usage(fields: Mapping[str, Any]) -> Step:
    read, written = (count(fields.get(f"cache_{what}_tokens")) for what in ("read", "creation"))
    counts = {
        # Claude Code counts cached tokens apart, and Gemini CLI those of its thoughts.
        "input": count(first(fields, "input_tokens", "input_token_count")) + read + written,
        "output": count(first(fields, "output_tokens", "output_token_count"))
        + count(fields.get("thoughts_token_count")),
        "cache_read": read + count(first(fields, "cached_content_token_count", "cached_token_count")),
        "cache_write": written,
    }
    return usage_step(counts, None, fields.get("model"), fields.get("cost_usd"))
