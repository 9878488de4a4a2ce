"""The HTTP application: its routes, and how an error becomes an answer."""

import asyncio
from importlib import import_module
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from pydantic import ValidationError
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from emotrace.errors import EmotraceError, Unavailable
from emotrace.recall.service import UnknownRecall
from emotrace.schemas.checking import well_formed
from emotrace.server.answers import ErrorAnswer
from emotrace.server.gate import Gate
from emotrace.server.services import Services, as_json, unavailable

# Modules of `routes` that have a `router`.
ROUTERS = (
    "recalling",
    "interpreting",
    "events",
    "steps",
    "traces",
    "episodes",
    "memories",
    "subjects",
    "context",
    "edits",
    "lessons",
    "troubles",
    "paging",
    "tenants",
    "probes",
    "fleet",
    "inspecting",
    "console",
)


def create_app(services: Services) -> FastAPI:
    refusals = {"4XX": "The request was refused.", "503": "Try again after Retry-After."}
    app = FastAPIOffline(
        title="emotrace",
        version=version("emotrace"),
        redoc_url=None,
        responses={status: {"model": ErrorAnswer, "description": text} for status, text in refusals.items()},
    )
    app.state.services = services
    app.state.large_body = asyncio.Lock()
    app.add_middleware(Gate, redis=services.redis)
    for module in ROUTERS:
        app.include_router(import_module(f"emotrace.server.routes.{module}").router)
    for kind in (
        HTTPException,
        RequestValidationError,
        ValidationError,
        EmotraceError,
        RedisError,
        ClientDisconnect,
    ):
        app.add_exception_handler(kind, _refuse)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    status, message = _explain(error)
    response = as_json({"error": well_formed(message)}, status)
    response.headers.update(
        getattr(error, "headers", None) or ({"Retry-After": "1"} if status == 503 else {})
    )
    return response


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError | ValidationError):
        places = [(".".join(map(str, each["loc"]))[:200], each["msg"]) for each in error.errors()[:5]]
        return 422, "; ".join(f"{place}: {cause}" for place, cause in places)
    if isinstance(error, RedisError):
        return 503, unavailable(error).detail
    return (503 if isinstance(error, Unavailable) else 404 if isinstance(error, UnknownRecall) else 400), str(
        error
    )
