"""The context block for an agent's prompt, and the blocks that are always in it."""

from typing import Any

import numpy as np
import orjson
from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from emotrace.errors import EmotraceError
from emotrace.recall.answers.briefing import read_briefing
from emotrace.recall.answers.context import TURNS, build_context, sure_turns
from emotrace.recall.answers.views import hit_fields
from emotrace.recall.filters import allowed
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.index.validity import successors
from emotrace.schemas.masking import mask
from emotrace.schemas.requests import Body, Name, NarrowedRecall, RecallRequest, Text, Where
from emotrace.schemas.stored.edits import BLOCK_CHARS, Block
from emotrace.schemas.stored.items import EditBlock
from emotrace.schemas.stored.memories import DEFAULT_KINDS
from emotrace.scoring.text.tokens import count_tokens
from emotrace.server.access import Caller, Reader, Writer
from emotrace.server.answers import Answer, Done, or_pending
from emotrace.server.services import App, Services, Wait, as_json
from emotrace.store.keys import subject_keys
from emotrace.store.parts import read_blocks
from emotrace.store.sessions import read_now
from emotrace.streams.scopes import Scope

router = APIRouter(tags=["context"])

_BRIEFING_TOKENS = 600


class ContextRequest(RecallRequest):
    budget: int = Field(default=2_000, ge=1, le=1_000_000, description="Tokens, estimated on the high side.")


class ContextBlock(Answer):
    text: str
    tokens: int
    recall_id: str
    memories: list[str]
    lessons: list[str]
    left_out: dict[str, int]


class BlockEdit(Body):
    subject: Name
    name: Block
    text: Text
    session: Name | None = Field(
        default=None, description="For this session alone, in place of the subject's."
    )
    append: bool = False


@router.post("/v1/context", response_model=ContextBlock)
def post_context(app: App, caller: Reader, request: ContextRequest) -> Response:
    """Blocks, memories, the last turns, the pad, the state and the briefing, as text for a prompt."""
    where = subject_keys(caller.tenant, request.subject)
    with app.indexes.open(where) as index:
        turns = _last_turns(index, request.session, request.where)
    asked = next((turn["text"] for turn in reversed(turns) if turn["role"] == "user"), "")
    blocks, now = read_blocks(app.redis, where, ""), read_now(app.redis, where, request.session or "")
    if request.session:
        blocks |= {
            name: text for name, text in read_blocks(app.redis, where, request.session).items() if text
        }
    context = request.context.struct() if request.context else None
    tokens, goal = min(_BRIEFING_TOKENS, request.budget // 4), request.query or asked
    briefing = read_briefing(app.redis, where, caller.settings, tokens, goal, context, request.session)
    budget = request.budget - briefing["tokens"] - 2 * bool(briefing["text"])
    # As hits, the turns that are in the block anyway would rank first and then be learned as not useful.
    changes = {"query": request.query or asked, "without": sure_turns(budget, blocks, now, turns)}
    recall = NarrowedRecall.model_construct(None, **{n: v for n, v in request if n != "budget"} | changes)
    answer = orjson.loads(app.recalls.recall(caller.tenant, caller.settings, recall))
    hits = answer["hits"]
    if request.where.as_of is None and any(hit["superseded_by"] for hit in hits):
        with app.indexes.open(where) as index:
            hits = _with_current_values(index, hits, request)
    block = build_context(budget, blocks, now, turns, hits)
    text = "\n\n".join(filter(None, (block["text"], briefing["text"])))
    ids = {"recall_id": answer["recall_id"], "lessons": [lesson["id"] for lesson in briefing["lessons"]]}
    return as_json(block | ids | {"text": text, "tokens": count_tokens(text)})


@router.get("/v1/blocks", response_model=dict[Block, str])
def get_blocks(app: App, caller: Reader, subject: Name, session: Name | None = None) -> Response:
    """The subject's blocks and pad, or those that one session has of its own."""
    return as_json(read_blocks(app.redis, subject_keys(caller.tenant, subject), session or ""))


@router.put("/v1/blocks", response_model=Done, responses=or_pending(Done))
async def put_block(app: App, caller: Writer, edit: BlockEdit, wait: Wait = True) -> Response:
    """Replace a block or the pad, or add a line to it. An empty text clears it."""
    await run_in_threadpool(_send_block, app, caller, edit)
    return await app.answer({"accepted": 1}, wait, Scope(caller.tenant, [edit.subject]))


def _send_block(app: Services, caller: Caller, edit: BlockEdit) -> None:
    key = (caller.tenant, edit.subject, edit.session or "")
    kept = read_blocks(app.redis, subject_keys(*key[:2]), key[2])[edit.name] if edit.append else ""
    text = mask(edit.text) if caller.settings.mask_credentials else edit.text
    if len(kept) + bool(kept) + len(text) > BLOCK_CHARS:
        raise EmotraceError(f"the {edit.name} block would be over {BLOCK_CHARS:,} characters; shorten it")
    # By way of the events, so that it keeps its order with an erasure.
    with app.quotas.admitting(caller.tenant, [(key[1], "")]):
        app.send("events", key, EditBlock(*key, edit.name, text, edit.append))


def _with_current_values(
    index: SubjectIndex, hits: list[dict[str, Any]], request: ContextRequest
) -> list[dict[str, Any]]:
    """Each superseded hit comes after what holds now, so that no budget leaves the old value alone."""
    passing, ordered = allowed(index, DEFAULT_KINDS, request.where), dict[str, dict[str, Any]]()
    for hit in hits:
        for id in successors(index, hit["id"])[-1:]:
            if passing[index.rows[id]]:
                ordered.setdefault(id, hit_fields(index.at(index.rows[id]), index))
        ordered.setdefault(hit["id"], hit)
    return list(ordered.values())


def _last_turns(index: SubjectIndex, session: str | None, where: Where) -> list[dict[str, Any]]:
    """A session's turns are its conversation. The subject's must pass `as_of` and `metadata`."""
    scope = (
        Where(session=session)
        if session
        else Where.model_construct(as_of=where.as_of, metadata=where.metadata)
    )
    rows = np.flatnonzero(allowed(index, ("message",), scope))
    order = (index.tiebreaks[rows],) if session else (index.tiebreaks[rows], index.moments[rows])
    return [hit_fields(index.at(row), index) for row in rows[np.lexsort(order)[-TURNS:]].tolist()]
