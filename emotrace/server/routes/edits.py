"""Changing memories by hand, undoing a change, and asking the language model to reflect."""

import secrets
import time
from itertools import groupby
from typing import Any

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from emotrace.errors import EmotraceError
from emotrace.schemas.masking import mask
from emotrace.schemas.requests import Body, Name, Text, Time
from emotrace.schemas.stored.edits import EDITABLE, Author, Edit, Operation
from emotrace.schemas.stored.items import Revise
from emotrace.schemas.stored.runtime import Task
from emotrace.schemas.times import format_time
from emotrace.server.access import Caller, Reader, Writer
from emotrace.server.answers import Answer, Done, or_pending
from emotrace.server.services import App, Services, Wait, as_json
from emotrace.store.backend.writes import Writes
from emotrace.store.keys import subject_keys
from emotrace.store.memories import read_memories
from emotrace.store.parts import read_versions
from emotrace.store.queues.outboxes import owe_task
from emotrace.streams.scopes import Scope

router = APIRouter(tags=["edit"])


class SubjectRequest(Body):
    subject: Name


class EditRequest(SubjectRequest):
    operation: Operation
    memories: list[Name] = Field(min_length=1, max_length=100)
    text: Text = Field(default="", description="For update, and optionally for consolidate and supersede.")
    valid_from: Time | None = Field(default=None, description="For supersede, when the change took effect.")
    valid_until: Time | None = Field(default=None, description="For set_validity; left out, it still holds.")


class RestoreRequest(SubjectRequest):
    revision: Name


class Revised(Answer):
    revision: str


class Revision(Revised):
    operation: str
    author: Author
    time: str
    before: list[dict[str, Any]]


class Revisions(Answer):
    revisions: list[Revision]


@router.post("/v1/revisions", response_model=Revised, responses=or_pending(Revised))
async def post_revision(app: App, caller: Writer, request: EditRequest, wait: Wait = True) -> Response:
    """Update, promote, demote, forget, consolidate or supersede memories, or date them. It can be undone."""
    revised = await run_in_threadpool(_edit, app, caller, request)
    return await app.answer(revised, wait, Scope(caller.tenant, [request.subject]))


@router.post("/v1/restore", response_model=Revised, responses=or_pending(Revised))
async def post_restore(app: App, caller: Writer, request: RestoreRequest, wait: Wait = True) -> Response:
    """Put back the memories that a revision changed."""
    where = subject_keys(caller.tenant, request.subject)
    if not await run_in_threadpool(read_versions, app.redis, where, request.revision):
        raise EmotraceError("the subject has no such revision; GET /v1/revisions lists them")
    edit = Edit(secrets.token_hex(8), "restore", text=request.revision)
    revised = await run_in_threadpool(_send, app, caller, request.subject, edit, {})
    return await app.answer(revised, wait, Scope(caller.tenant, [request.subject]))


@router.get("/v1/revisions", response_model=Revisions)
def get_revisions(app: App, caller: Reader, subject: Name) -> Response:
    """What can be restored, oldest first, with each memory as it was before."""
    versions, revisions = read_versions(app.redis, subject_keys(caller.tenant, subject)), []
    for (id, operation, author, arrived), group in groupby(
        versions, key=lambda version: (version.revision, version.operation, version.author, version.arrived)
    ):
        fields = ("id", "kind", "session", "text", "importance")
        before = [{name: getattr(version.memory, name) for name in fields} for version in group]
        about = {"revision": id, "operation": operation, "author": author, "time": format_time(arrived)}
        revisions.append(about | {"before": before})
    return as_json({"revisions": revisions})


@router.post("/v1/reflect", response_model=Done)
def post_reflect(app: App, caller: Writer, request: SubjectRequest) -> Response:
    """Have the language model look for patterns in the subject's latest memories, in the background."""
    if not app.settings.llm_url or not caller.settings.llm:
        raise EmotraceError("the LLM tier is off; set EMOTRACE_LLM_URL, and the tenant's setting `llm`")
    writes = Writes()
    owe_task(writes, Task(caller.tenant, request.subject), time.time())
    writes.commit(app.redis)
    return as_json({"accepted": 1})


def _edit(app: Services, caller: Caller, request: EditRequest) -> dict[str, str]:
    text = mask(request.text) if caller.settings.mask_credentials else request.text
    edit, read = (
        Edit(
            secrets.token_hex(8),
            request.operation,
            list(dict.fromkeys(request.memories)),
            text,
            request.valid_from,
            request.valid_until,
        ),
        {},
    )
    if edit.flaw:
        raise EmotraceError(edit.flaw)
    for id, memory in read_memories(
        app.redis, subject_keys(caller.tenant, request.subject), edit.memories
    ).items():
        if memory is None or memory.kind not in EDITABLE:
            raise EmotraceError(f"the subject has no message, note or fact {id}; GET /v1/memories lists them")
        read[id] = memory.arrived
    return _send(app, caller, request.subject, edit, read)


def _send(app: Services, caller: Caller, subject: str, edit: Edit, read: dict[str, float]) -> dict[str, str]:
    app.send(
        "memories", (caller.tenant, subject), Revise(caller.tenant, subject, "caller", read, edits=[edit])
    )
    return {"revision": edit.id}
