"""What a person looks up before acting: who they are, memories by their text, and what an erasure removes."""

from collections import Counter, defaultdict
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from emotrace.recall.affect import measures
from emotrace.recall.affect.associations import links_of
from emotrace.recall.answers.views import hit_fields, memory_fields
from emotrace.recall.filters import allowed
from emotrace.recall.index.subject import SubjectIndex
from emotrace.schemas.requests import Body, Label, Name, PageSize, Where
from emotrace.schemas.stored.affect import Link
from emotrace.schemas.stored.memories import MEMORY_KINDS, Memory, MemoryKind
from emotrace.schemas.tenants import Role
from emotrace.server.access import ACCESS, Anyone, Reader
from emotrace.server.answers import Answer, MemoryView
from emotrace.server.services import App, as_json
from emotrace.store.keys import subject_keys
from emotrace.store.lessons import StoredLessons
from emotrace.store.sessions import read_sessions, read_steps, session_names

router = APIRouter(tags=["read"])

_MOST_LINKS = 50
# Links are worked out on demand, so those that lead to a memory are sought among this many of the latest.
_LINKING = 2_000
_EXAMPLES = 5
# These quote the same tool steps, so a session's are erased together.
_QUOTING = ("fix", "episode")

_Subject = Annotated[Name, Field(description="Whose memory it is.")]


class _MemorySearch(Body):
    subject: _Subject
    text: Label = Field("", description="Words that the text must all hold, in any case.")
    kind: MemoryKind | None = Field(None, description="Only this kind.")
    order: Literal["vivid", "newest", "oldest", "linked"] = Field("newest", description="Which come first.")
    offset: int = Field(0, ge=0, le=10**9, description="How many to skip.")
    limit: PageSize = Field(50, description="The size of the page.")


class _ErasureScope(Body):
    subject: _Subject
    session: Name | None = Field(None, description="Only this session.")
    memory: Name | None = Field(None, description="Only this memory, by its id.")


class CallerView(Answer):
    tenant: str
    roles: list[Role]
    key: str | None = Field(
        description="Its id, as `emotrace keys list` shows it; null where none is needed."
    )


class FoundMemory(MemoryView):
    linked: int = Field(description="Its links, in both directions.")


class FoundMemories(Answer):
    memories: list[FoundMemory]
    total: int


class Tie(Answer):
    kind: str
    strength: float
    other: MemoryView


class LinkedMemory(FoundMemory):
    ties: list[Tie] = Field(description=f"The strongest {_MOST_LINKS} links.")


class ErasurePreview(Answer):
    sessions: int
    steps: int = Field(description="Steps that lose their text. Not counted for a whole subject.")
    memories: dict[MemoryKind, int]
    others: list[MemoryView] = Field(description="Some of the memories that go with the one that is named.")
    troubles: int = Field(description="Troubles of the session that lessons can no longer learn from.")
    lessons: int = Field(description="Lessons that people wrote or edited.")


@router.get("/v1/caller", response_model=CallerView)
def get_caller(request: Request, caller: Anyone) -> Response:
    """The tenant and the roles of the key that is sent. It needs no role."""
    grant = request.scope[ACCESS].grant
    roles = grant.roles if grant else ["admin"]
    return as_json({"tenant": caller.tenant, "roles": roles, "key": grant and grant.id})


@router.get("/v1/memories/search", response_model=FoundMemories)
def search_memories(app: App, caller: Reader, asked: Annotated[_MemorySearch, Query()]) -> Response:
    """A page of the subject's memories that hold some words, and how many do."""
    with app.indexes.open(subject_keys(caller.tenant, asked.subject)) as index:
        rows = np.flatnonzero(allowed(index, [asked.kind] if asked.kind else MEMORY_KINDS, Where()))
        if terms := asked.text.casefold().split():
            texts = (index.at(row).text.casefold() for row in rows.tolist())
            rows = rows[np.fromiter((all(term in text for term in terms) for text in texts), bool)]
        order = [index.tiebreaks[rows], index.moments[rows]]
        if asked.order == "vivid":
            order.append(measures.vividnesses(index, rows, index.latest))
        elif asked.order == "linked":
            linked = index.derived(_latest_links)[1]
            order.append(np.array([linked[index.at(row).id] for row in rows.tolist()]))
        rows = rows[np.lexsort(order)][:: 1 if asked.order == "oldest" else -1]
        page = map(index.at, rows[asked.offset : asked.offset + asked.limit].tolist())
        found = [
            memory_fields(each, index, index.latest) | {"linked": len(_ties(index, each))} for each in page
        ]
        return as_json({"memories": found, "total": len(rows)})


@router.get("/v1/memory", response_model=LinkedMemory)
def get_memory(
    app: App,
    caller: Reader,
    subject: Annotated[Name, Query(description="Whose memory it is.")],
    id: Annotated[Name, Query(description="The memory's id.")],
) -> Response:
    """One memory, with those that it is linked to."""
    with app.indexes.open(subject_keys(caller.tenant, subject)) as index:
        if (memory := index.get(id)) is None:
            raise HTTPException(404, "the subject has no such memory; it may have been erased or merged")
        ties = sorted(_ties(index, memory), key=lambda tie: -tie[0].strength)
        strongest = [
            {
                "kind": link.kind,
                "strength": link.strength,
                "other": hit_fields(index.at(index.rows[other]), index),
            }
            for link, other in ties[:_MOST_LINKS]
        ]
        return as_json(memory_fields(memory, index, index.latest) | {"linked": len(ties), "ties": strongest})


@router.get("/v1/erasure", response_model=ErasurePreview)
def get_erasure(app: App, caller: Reader, scope: Annotated[_ErasureScope, Query()]) -> Response:
    """What `DELETE /v1/subjects/{subject}` would remove with these parameters. Nothing is changed."""
    where = subject_keys(caller.tenant, scope.subject)
    gone: dict[str, Any] = {"sessions": 0, "steps": 0, "troubles": 0, "lessons": 0, "others": []}
    with app.indexes.open(where) as index:
        named = index.get(scope.memory or "")
        if named and scope.session not in (None, named.session):
            named = None
        memories = _erased_memories(index, scope, named)
        if named:
            gone["others"] = [hit_fields(each, index) for each in memories if each is not named][:_EXAMPLES]
    name = named.session if named else None if scope.memory else scope.session
    if name and (session := read_sessions(app.redis, where, [name]).get(name)):
        whole, steps = named is None, read_steps(app.redis, where, name)
        if named and named.kind in _QUOTING:
            steps = [step for step in steps if step.kind == "tool"]
        elif named:
            steps = [step for step in steps if step.event == named.event and named.kind != "fact"]
        troubles = len(session.troubles.met) if not named or named.kind in _QUOTING else 0
        gone |= {"sessions": int(whole), "steps": len(steps), "troubles": troubles}
    elif not (scope.session or scope.memory):
        gone["sessions"] = sum(len(names) for names in session_names(app.redis, where))
        gone["lessons"] = len(StoredLessons(app.redis, where).edits())
    return as_json(gone | {"memories": Counter(memory.kind for memory in memories)})


def _erased_memories(index: SubjectIndex, scope: _ErasureScope, named: Memory | None) -> list[Memory]:
    """With the facts that were made from them."""
    if not scope.memory:
        gone = {each.id: each for each in index if scope.session in (None, each.session)}
    elif named and named.kind in _QUOTING:
        gone = {each.id: each for each in index if each.session == named.session and each.kind in _QUOTING}
    else:
        gone = {named.id: named} if named else {}
    derived = [each for each in index if each.sources]
    while more := [each for each in derived if each.id not in gone and gone.keys() & each.sources]:
        gone |= {each.id: each for each in more}
    return list(gone.values())


def _ties(index: SubjectIndex, memory: Memory) -> list[tuple[Link, str]]:
    """Its links in both directions, each with the id at its other end."""
    own = [(link, link.target) for link in links_of(index, memory)]
    return own + index.derived(_latest_links)[0].get(memory.id, [])


def _latest_links(index: SubjectIndex) -> tuple[dict[str, list[tuple[Link, str]]], Counter[str]]:
    """By id, the links that lead to a memory, and their count in both directions."""
    rows = np.flatnonzero(allowed(index, MEMORY_KINDS, Where()))
    inward, counts = defaultdict(list), Counter[str]()
    for memory in map(index.at, rows[np.argsort(index.moments[rows])][-_LINKING:].tolist()):
        for link in links_of(index, memory):
            inward[link.target].append((link, memory.id))
            counts.update((link.target, memory.id))
    return inward, counts
