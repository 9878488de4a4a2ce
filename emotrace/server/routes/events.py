"""POST /v1/events."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from emotrace import metrics
from emotrace.schemas import limits
from emotrace.schemas.checking import check_events, event_schema
from emotrace.server.access import Caller, Writer
from emotrace.server.answers import Accepted, or_pending
from emotrace.server.bodies import event_values, read_body
from emotrace.server.services import App, Services, Wait
from emotrace.streams.scopes import Scope

router = APIRouter(tags=["write"])

_BODY = {"type": "array", "items": event_schema()}


@router.post(
    "/v1/events",
    response_model=Accepted,
    responses=or_pending(Accepted),
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _BODY}}}},
)
async def post_events(request: Request, app: App, caller: Writer, wait: Wait = False) -> Response:
    """Record events, as an array or as JSON Lines. Bad ones are listed, and the rest go on."""
    answer, scope = await read_body(request, partial(_take, app, caller, request.client))
    return await app.answer(answer, wait, scope)


def _take(app: Services, caller: Caller, connection: object, body: bytes) -> tuple[dict[str, Any], Scope]:
    events, rejected = check_events(event_values(body, limits.BATCH_EVENTS))
    app.accept(caller.tenant, caller.settings, events)
    metrics.REJECTS.labels("api").inc(len(rejected))
    scope = app.series.scope_of(connection, caller.tenant, events, len(events) + len(rejected), len(body))
    return {"accepted": len(events), "rejected": rejected}, scope
