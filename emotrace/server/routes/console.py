"""The console's page and files. They hold no data and need no key; the API that they call does."""

from fastapi import APIRouter, HTTPException, Response

from emotrace.console import MEDIA_TYPES, assets

router = APIRouter(include_in_schema=False)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    # Modules of two releases must not meet in a browser's cache.
    "Cache-Control": "no-cache",
}


@router.api_route("/", methods=["GET", "HEAD"])
async def get_page() -> Response:
    return await get_file("index.html")


@router.get("/console/{name:path}")
async def get_file(name: str) -> Response:
    if name not in assets():
        raise HTTPException(404, "the console has no such file; its page is at /")
    return Response(assets()[name], media_type=MEDIA_TYPES[name.split(".")[-1]], headers=_HEADERS)
