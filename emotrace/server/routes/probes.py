"""Metrics and probes. They need no key, and say nothing of any tenant."""

import asyncio

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from emotrace.errors import Unavailable
from emotrace.server.services import App, Services, as_json

router = APIRouter(tags=["operations"])

_ANSWER_SECONDS = 3


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics() -> Response:
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


@router.get("/healthz")
async def get_health(app: App) -> Response:
    """503 while Redis or the broker is away, or a stage has lag and makes no progress."""
    return as_json(app.progress.health(), 503 if app.progress.problems else 200)


@router.get("/readyz")
async def get_ready(app: App) -> Response:
    """200 once events can be accepted, whether or not any worker runs."""
    if app.closing.is_set():
        raise Unavailable("the server is shutting down")
    try:
        # Not on the requests' threads, all of which a paused Redis may be holding.
        backlog = await asyncio.wait_for(asyncio.to_thread(_backlog, app), _ANSWER_SECONDS)
    except TimeoutError:
        raise Unavailable(f"Redis or the broker has not answered for {_ANSWER_SECONDS} s") from None
    return as_json({"ready": True, "backlog": backlog})


def _backlog(app: Services) -> int:
    if refusal := app.progress.probe():
        raise Unavailable(refusal)
    app.log.ends()
    return app.progress.backlog()
