"""POST /v1/traces: OTLP over HTTP."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)
from pydantic import BaseModel

from emotrace import metrics
from emotrace.formats.otlp.live import Conversion, convert
from emotrace.formats.otlp.spans import RESOURCES, Span, spans_of_json, spans_of_protobuf
from emotrace.formats.values import first
from emotrace.schemas.checking import BadEvent, load_json, well_formed
from emotrace.server.access import Caller, Writer
from emotrace.server.services import App, Services, Wait, as_json
from emotrace.store.traces import read_placed, write_placed

router = APIRouter(tags=["write"])

_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_REASONS_GIVEN = 3
_BODY = {"type": "object", "properties": {"resourceSpans": {"type": "array", "items": {"type": "object"}}}}


class PartialSuccess(BaseModel):
    rejectedSpans: str
    errorMessage: str


class Exported(BaseModel):
    partialSuccess: PartialSuccess | None = None


@router.post(
    "/v1/traces",
    response_model=Exported,
    openapi_extra={"requestBody": {"required": True, "content": {_JSON: {"schema": _BODY}}}},
)
async def post_traces(request: Request, app: App, caller: Writer, wait: Wait = False) -> Response:
    """Record an agent's spans: an OTLP export request in JSON, or in protobuf as application/x-protobuf."""
    media = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    binary = media in (_PROTOBUF, "application/protobuf")
    try:
        if not binary and media != _JSON:
            raise HTTPException(415, f"the Content-Type must be {_PROTOBUF} or {_JSON}")
        taken = await run_in_threadpool(_take, app, caller, await request.body(), binary)
    except HTTPException as refusal:
        return _refuse(refusal, binary)
    status = 202 if wait and not await app.settle(app.settings.wait_seconds) else 200
    # With no span rejected, OTLP takes the message as a warning.
    message = well_formed("; ".join(taken.rejected[:_REASONS_GIVEN]) or taken.notice)
    if binary:
        partial = ExportTracePartialSuccess(rejected_spans=len(taken.rejected), error_message=message)
        answer = ExportTraceServiceResponse(partial_success=partial if message else None)
        return Response(answer.SerializeToString(), status, media_type=_PROTOBUF)
    fields = {"rejectedSpans": str(len(taken.rejected)), "errorMessage": message}
    return as_json({"partialSuccess": fields} if message else {}, status)


def _take(app: Services, caller: Caller, body: bytes, binary: bool) -> Conversion:
    try:
        spans = spans_of_protobuf(body) if binary else _json_spans(body)
        placed = read_placed(app.redis, caller.tenant, {span.trace for span in spans})
        taken = convert(spans, placed)
    except (ValueError, BadEvent) as error:
        raise HTTPException(400, f"the body is {error}") from None
    except RecursionError:
        raise HTTPException(400, "the body is nested too deep") from None
    app.accept(caller.tenant, caller.settings, taken.events)
    write_placed(app.redis, caller.tenant, placed)
    metrics.REJECTS.labels("api").inc(len(taken.rejected))
    return taken


def _json_spans(body: bytes) -> list[Span]:
    export = load_json(body)
    if not isinstance(export, dict) or (export and not isinstance(first(export, *RESOURCES), list)):
        raise ValueError('not an OTLP trace export, which is an object with an array "resourceSpans"')
    return list(spans_of_json(export))


def _refuse(refusal: HTTPException, binary: bool) -> Response:
    """OTLP asks for a google.rpc.Status in the request's encoding; `error` is as on our other routes."""
    message = well_formed(refusal.detail)
    if binary:
        # On the wire this is a Status with only its message, field 2, and it needs no further package.
        status = ExportTracePartialSuccess(error_message=message).SerializeToString()
        return Response(status, refusal.status_code, refusal.headers, _PROTOBUF)
    response = as_json({"message": message, "error": message}, refusal.status_code)
    response.headers.update(refusal.headers or {})
    return response
