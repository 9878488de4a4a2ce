"""POST /v1/traces and /v1/logs: OTLP over HTTP."""

import logging
import time
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from pydantic import BaseModel
from redis import RedisError

from emotrace import metrics
from emotrace.errors import Unavailable
from emotrace.formats.blindness import CAUSES
from emotrace.formats.otlp.live import Conversion, convert
from emotrace.formats.otlp.logs import LOG_RESOURCES, convert_logs, logs_of_json, logs_of_protobuf
from emotrace.formats.otlp.spans import RESOURCES, spans_of_json, spans_of_protobuf
from emotrace.formats.values import first
from emotrace.schemas import limits
from emotrace.schemas.checking import BadEvent, load_json, well_formed
from emotrace.schemas.decoding import as_utf8
from emotrace.server.access import Caller, admit, read_bearer
from emotrace.server.bodies import at_most, check_json, check_protobuf, read_body
from emotrace.server.services import App, Services, as_json, unavailable
from emotrace.server.waiting import scope_of
from emotrace.store.traces import note_senders, read_guarded, read_placed, write_placed

router = APIRouter(tags=["write"], dependencies=[Depends(read_bearer)])
log = logging.getLogger("emotrace")

PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_REASONS_GIVEN = 3
_SENDERS_NOTED = 64
_CAUSE_NAMES = {notice: name for name, notice in CAUSES.items()}
_NOT_YET = "accepted, but not yet processed when the wait ran out"
_Read = Callable[[Services, Caller, bytes, bool], Conversion]


class PartialSuccess(BaseModel):
    rejectedSpans: str | None = None
    rejectedLogRecords: str | None = None
    errorMessage: str


class Exported(BaseModel):
    partialSuccess: PartialSuccess | None = None


def _documented(resources: str) -> dict[str, Any]:
    body = {"type": "object", "properties": {resources: {"type": "array", "items": {"type": "object"}}}}
    return {"requestBody": {"required": True, "content": {_JSON: {"schema": body}}}}


@router.post("/v1/traces", response_model=Exported, openapi_extra=_documented(RESOURCES[0]))
async def post_traces(request: Request, app: App, wait: bool = False) -> Response:
    """Record an agent's spans: an OTLP export request in JSON, or in protobuf as application/x-protobuf.

    With `wait`, the answer comes once the steps can be read. The same port takes OTLP over gRPC.
    """
    return await _export(request, app, wait, _read_spans, "rejectedSpans")


@router.post("/v1/logs", response_model=Exported, openapi_extra=_documented(LOG_RESOURCES[0]))
async def post_logs(request: Request, app: App, wait: bool = False) -> Response:
    """Record the prompts, tool calls and usage that Claude Code, Gemini CLI and Codex export as OTLP logs."""
    return await _export(request, app, wait, _read_logs, "rejectedLogRecords")


async def _export(request: Request, app: Services, wait: bool, read: _Read, rejected: str) -> Response:
    """OTLP allows only 200 for success, and wants every answer in the request's encoding."""
    media = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    binary = media in (PROTOBUF, "application/protobuf")
    try:
        caller = await run_in_threadpool(admit, request, "write")
        if not binary and media != _JSON:
            raise HTTPException(415, f"the Content-Type must be {PROTOBUF} or {_JSON}")
        taken = await read_body(request, lambda body: _take(app, caller, body, binary, read))
    except HTTPException as refusal:
        return _refuse(refusal, binary)
    except RedisError as error:
        return _refuse(unavailable(error), binary)
    except Unavailable as error:
        return _refuse(HTTPException(503, f"{error}; try again", {"Retry-After": "1"}), binary)
    late = wait and not await app.settle(app.settings.wait_seconds, scope_of(caller.tenant, taken.events))
    # With nothing rejected, OTLP takes the message as a warning.
    message = well_formed("; ".join(taken.rejected[:_REASONS_GIVEN]) or taken.notice or _NOT_YET * late)
    if binary:
        # The answer for logs is the same on the wire.
        partial = ExportTracePartialSuccess(rejected_spans=len(taken.rejected), error_message=message)
        answer = ExportTraceServiceResponse(partial_success=partial if message else None)
        return Response(answer.SerializeToString(), media_type=PROTOBUF)
    fields = {rejected: str(len(taken.rejected)), "errorMessage": message}
    return as_json({"partialSuccess": fields} if message else {})


def _take(app: Services, caller: Caller, body: bytes, binary: bool, read: _Read) -> Conversion:
    try:
        taken = read(app, caller, body, binary)
    except (ValueError, BadEvent) as error:
        raise HTTPException(400, f"the body is {error}") from None
    except RecursionError:
        raise HTTPException(400, "the body is nested too deep") from None
    app.accept(caller.tenant, caller.settings, taken.events)
    write_placed(app.redis, caller.tenant, taken.placed)
    metrics.REJECTS.labels("api").inc(len(taken.rejected))
    if taken.notice or any(event.text or event.input for event in taken.events):
        subjects = frozenset(
            subject[: limits.NAME_CHARS] for subject in islice(taken.subjects, _SENDERS_NOTED)
        )
        _note(app, caller.tenant, subjects, taken.notice, minute=int(time.time() // 60))
    return taken


@lru_cache(256)
def _note(app: Services, tenant: str, subjects: frozenset[str], notice: str, minute: int) -> None:
    """For the log and for `doctor`. The cache spares Redis a write for each export."""
    for subject in note_senders(app.redis, tenant, subjects, _CAUSE_NAMES.get(notice, ""))[:_REASONS_GIVEN]:
        log.warning("OTLP from %a: %s", subject[:80], notice)


def _read_spans(app: Services, caller: Caller, body: bytes, binary: bool) -> Conversion:
    if binary:
        check_protobuf(body, ExportTraceServiceRequest.DESCRIPTOR)
    found = spans_of_protobuf(body) if binary else spans_of_json(_json_export(body, RESOURCES))
    spans = at_most(found, limits.BATCH_EVENTS, "spans")
    return convert(spans, read_placed(app.redis, caller.tenant, {span.trace for span in spans}))


def _read_logs(app: Services, caller: Caller, body: bytes, binary: bool) -> Conversion:
    if binary:
        check_protobuf(body, ExportLogsServiceRequest.DESCRIPTOR)
    found = logs_of_protobuf(body) if binary else logs_of_json(_json_export(body, LOG_RESOURCES))
    records = at_most(found, limits.BATCH_EVENTS, "log records")
    return convert_logs(records, read_guarded(app.redis, caller.tenant, {each.session for each in records}))


def _json_export(body: bytes, resources: tuple[str, ...]) -> dict[str, Any]:
    check_json(body := as_utf8(body))
    export = load_json(body)
    if not isinstance(export, dict) or (export and not isinstance(first(export, *resources), list)):
        raise ValueError(
            f'not an OTLP export for this route, which is an object with an array "{resources[0]}"'
        )
    return export


def _refuse(refusal: HTTPException, binary: bool) -> Response:
    """OTLP asks for a google.rpc.Status in the request's encoding; `error` is as on our other routes."""
    message = well_formed(refusal.detail)
    if binary:
        # On the wire this is a Status with only its message, field 2, and it needs no further package.
        status = ExportTracePartialSuccess(error_message=message).SerializeToString()
        return Response(status, refusal.status_code, refusal.headers, PROTOBUF)
    response = as_json({"message": message, "error": message}, refusal.status_code)
    response.headers.update(refusal.headers or {})
    return response
