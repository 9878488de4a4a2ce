"""POST /v1/events."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from emotrace import metrics
from emotrace.schemas import limits
from emotrace.schemas.checking import BadEvent, check_events, event_schema, load_json
from emotrace.schemas.decoding import decode, undecoded
from emotrace.server.access import Caller, Writer
from emotrace.server.answers import Accepted
from emotrace.server.services import App, Services, Wait

router = APIRouter(tags=["write"])

_BODY = {"type": "array", "items": event_schema()}


@router.post(
    "/v1/events",
    response_model=Accepted,
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _BODY}}}},
)
async def post_events(request: Request, app: App, caller: Writer, wait: Wait = False) -> Response:
    """Record events, as an array or as JSON Lines. Bad ones are listed, and the rest go on."""
    return await app.answer(await run_in_threadpool(_take, app, caller, await request.body()), wait)


def _take(app: Services, caller: Caller, body: bytes) -> dict[str, Any]:
    events, rejected = check_events(_values(decode(body)))
    app.accept(caller.tenant, caller.settings, events)
    metrics.REJECTS.labels("api").inc(len(rejected))
    return {"accepted": len(events), "rejected": rejected}


def _values(body: str) -> list[Any]:
    """The body's values. In JSON Lines, a line that cannot be read stands as its error."""
    whole = _load(body) if body.strip() else []
    if not isinstance(whole, BadEvent):
        values = whole if isinstance(whole, list) else [whole]
    elif body.lstrip().startswith("["):
        raise HTTPException(400, f"the body is {whole}")
    else:
        values = [line for line in body.split("\n") if line.strip()]
        values = values if len(values) > limits.BATCH_EVENTS else [_load(line) for line in values]
    if len(values) > limits.BATCH_EVENTS:
        raise HTTPException(413, f"the body has over {limits.BATCH_EVENTS:,} events; send it in parts")
    return values


def _load(data: str) -> Any:
    try:
        return BadEvent("not UTF-8; send it as UTF-8") if undecoded(data) else load_json(data)
    except BadEvent as error:
        return error
