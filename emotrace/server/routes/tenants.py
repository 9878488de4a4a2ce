"""A tenant as a whole: its settings, and its export and import."""

import tempfile
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import ValidationError

from emotrace.schemas.tenants import TenantSettings
from emotrace.server import answers
from emotrace.server.access import Admin, Reader
from emotrace.server.importing import import_file
from emotrace.server.services import App, Wait
from emotrace.store.exports import export_lines
from emotrace.store.tenants import change_settings
from emotrace.streams.scopes import Scope

router = APIRouter(tags=["tenant"])

_LINES = "application/x-ndjson"
_SETTINGS = {"application/json": {"schema": {"$ref": "#/components/schemas/TenantSettings"}}}
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.get("/v1/settings")
def get_settings(caller: Reader) -> TenantSettings:
    return caller.settings


@router.put("/v1/settings", openapi_extra={"requestBody": {"content": _SETTINGS}})
def put_settings(app: App, caller: Admin, changes: Annotated[dict[str, Any], Body()]) -> TenantSettings:
    """Change the settings that are given, and leave the rest.

    In a setting that is an object, the entries that are not given stay. Null removes one, and `{}` all.
    """
    try:
        return change_settings(app.redis, caller.tenant, changes)
    except ValidationError as error:
        raise RequestValidationError([e | {"loc": ("body", *e["loc"])} for e in error.errors()]) from None


@router.get("/v1/export", response_class=StreamingResponse, responses={200: {"content": {_LINES: {}}}})
def get_export(app: App, caller: Admin) -> Response:
    """All that is stored for the tenant, as JSON Lines."""
    return StreamingResponse(_chunks(export_lines(app.redis, caller.tenant)), media_type=_LINES)


@router.post(
    "/v1/import",
    response_model=answers.Done,
    responses=answers.or_pending(answers.Done),
    openapi_extra={"requestBody": {"content": _FILE}},
)
async def post_import(request: Request, app: App, caller: Admin, wait: Wait = True) -> Response:
    """Add an export to the tenant. Whatever has the same name or id is replaced."""
    with tempfile.TemporaryFile() as file:
        async for chunk in request.stream():
            file.write(chunk)
        rows = await run_in_threadpool(import_file, app, caller.tenant, file)
    return await app.answer({"accepted": rows}, wait, Scope(caller.tenant))


def _chunks(lines: Iterator[bytes]) -> Iterator[bytes]:
    while chunk := b"".join(islice(lines, 200)):
        yield chunk
