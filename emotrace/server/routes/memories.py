"""Listing a subject's memories, and erasing them."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from starlette.convertors import PathConvertor, register_url_convertor

from emotrace.errors import EmotraceError
from emotrace.recall.answers import listing as paging
from emotrace.recall.answers.views import memory_fields
from emotrace.schemas.requests import Body, Name, PageSize, Where
from emotrace.schemas.stored.items import Erase
from emotrace.schemas.stored.memories import MEMORY_KINDS, MemoryKind
from emotrace.server import answers
from emotrace.server.access import Admin, Reader
from emotrace.server.services import App, Services, as_json
from emotrace.store.keys import subject_keys
from emotrace.store.memories import read_memories
from emotrace.store.parts import read_versions
from emotrace.streams.packing import pack_items
from emotrace.streams.scopes import Scope

router = APIRouter()


class _AnyName(PathConvertor):
    regex = r"[\s\S]+"


register_url_convertor("name", _AnyName())


class _MemoryListing(Where):
    subject: Name
    kind: list[MemoryKind] = Field([], description="All kinds, if none is named.")
    limit: PageSize = 100
    cursor: str | None = None
    at_least: list[str] = Field([], description="A measure and its bound, as valence:0.5.")  # type: ignore[assignment]
    at_most: list[str] = Field([], description="A measure and its bound, as valence:-0.5.")  # type: ignore[assignment]
    metadata: list[str] = Field([], description="A key and its text, as project:atlas; or a JSON object.")  # type: ignore[assignment]

    def where(self) -> Where:
        filters = self.model_dump(include=set(Where.model_fields))
        for name in ("at_least", "at_most"):
            filters[name] = dict(bound.partition(":")[::2] for bound in filters[name])
        filters["metadata"] = {key: value for each in self.metadata for key, value in _pairs(each).items()}
        return Where.model_validate(filters)


def _pairs(given: str) -> dict[str, object]:
    key, colon, value = given.partition(":")
    try:
        return dict(orjson.loads(given)) if key.startswith("{") or not colon else {key: value}
    except (ValueError, TypeError):
        raise EmotraceError(f'"metadata" is {given[:80]!r}; write KEY:TEXT, or a JSON object') from None


class _Scope(Body):
    """Strict, since a misspelt or empty parameter must not widen an erasure to the whole subject."""

    session: Name | None = None
    memory: Name | None = None
    wait: bool = False


@router.get("/v1/memories", response_model=answers.Memories, tags=["read"])
def get_memories(app: App, caller: Reader, listing: Annotated[_MemoryListing, Query()]) -> Response:
    """A subject's memories, oldest first."""
    where = listing.where()
    with app.indexes.open(subject_keys(caller.tenant, listing.subject)) as index:
        page, following = paging.page(
            index, listing.kind or MEMORY_KINDS, where, listing.cursor, listing.limit
        )
        latest = index.latest
        return as_json({"memories": [memory_fields(m, index, latest) for m in page], "next": following})


@router.delete(
    "/v1/subjects/{subject:name}",
    response_model=answers.Done,
    responses=answers.or_pending(answers.Done),
    tags=["write"],
)
async def delete_subject(
    app: App, caller: Admin, subject: Name, scope: Annotated[_Scope, Query()]
) -> Response:
    """Erase a subject, or only one session or one memory of it."""
    found = await run_in_threadpool(_order_erasure, app, caller.tenant, subject, scope.session, scope.memory)
    response = await app.answer({"accepted": int(found)}, scope.wait, Scope(caller.tenant, [subject]))
    if scope.wait:
        await run_in_threadpool(app.indexes.sweep, subject_keys(caller.tenant, subject))
    return response


def _order_erasure(app: Services, tenant: str, subject: str, session: str | None, id: str | None) -> bool:
    if id is not None:
        where = subject_keys(tenant, subject)
        memory = read_memories(app.redis, where, [id])[id] or next(
            (version.memory for version in read_versions(app.redis, where, memory=id)), None
        )
        if memory is None or session not in (None, memory.session):
            return False
        partition = app.partition("events", tenant, subject, memory.session)
        # A fact only borrows its event from a source, whose text must stay in the episode.
        event = id if memory.kind == "fact" else memory.event
        orders = [Erase(tenant, subject, partition, [memory.session], id, memory.kind, event)]
    elif session is not None:
        orders = [Erase(tenant, subject, app.partition("events", tenant, subject, session), [session])]
    else:
        orders = [Erase(tenant, subject, partition) for partition in range(app.log.partitions["events"])]
    app.append([parcel for order in orders for parcel in pack_items("events", order.partition, [order])])
    return True
