"""What the language model is asked about memories, and what of its answer is believed.

It sees memories by their numbers in the prompt, so it can name no others, and so no other subject's.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from emotrace.schemas.checking import clip
from emotrace.schemas.fences import FENCE_RULE, data_line, fenced
from emotrace.schemas.masking import mask
from emotrace.schemas.stored.affect import Appraisal
from emotrace.schemas.stored.edits import Edit, Fact, Operation
from emotrace.schemas.stored.items import Revise
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.times import format_time
from emotrace.scoring.affect.emotions import emotion_name
from emotrace.store.keys import SubjectKeys, digest

_FORM = f"""{FENCE_RULE}
Answer with one JSON object and nothing else. Refer to memories by their numbers.
{{"facts": [{{"text": "one sentence", "emotion": "one word", "importance": 0.5, "sources": [1]}}],
 "appraisals": [{{"memory": 1, "novelty": 0.5, "goal_relevance": 0.5, "coping_potential": 0.5,
   "norm_congruence": 0, "self_relevance": 0.5}}],
 "operations": [{{"operation": "update", "memories": [2], "text": "the corrected sentence"}}]}}
Numbers are from 0 to 1, and norm_congruence from -1 to 1. An operation is update (one memory, with text),
promote, demote, forget, consolidate (several memories, with the text that replaces them), or supersede
(what is no longer true, and the later memory that replaces it)."""

FIELDS = ("facts", "appraisals", "operations")
EXTRACT = (
    "You keep an assistant's long-term memory. From the memories marked new, state the facts that will still "
    "matter later, and appraise those that carry feeling. Update an older fact that was wrong, "
    "and supersede one that has changed. "
) + _FORM
REFLECT = (
    "You keep an assistant's long-term memory. Read these recent memories, and state as facts at most three "
    "patterns that several of them show and none states. Promote, demote or consolidate where it is clear. "
) + _FORM

_QUOTED_CHARS = 1_500
_MOST = 20

_Unit = Annotated[float, Meta(ge=0, le=1)]
_Numbers = Annotated[list[int], Meta(min_length=1, max_length=_MOST)]
_T = TypeVar("_T")


class _Fact(Struct):
    text: Annotated[str, Meta(max_length=1_000, pattern=r"\S")]
    sources: _Numbers
    emotion: str | None = None
    importance: _Unit | None = None


class _Appraisal(Struct):
    memory: int
    novelty: _Unit
    goal_relevance: _Unit
    coping_potential: _Unit
    norm_congruence: Annotated[float, Meta(ge=-1, le=1)]
    self_relevance: _Unit


class _Operation(Struct):
    operation: Operation
    memories: _Numbers
    text: Annotated[str, Meta(max_length=2_000)] | None = None


def listing(memories: Sequence[Memory], new: int) -> str:
    """The first `new` are marked so."""
    lines = [
        data_line(
            number=number,
            new=number <= new or None,
            date=format_time(memory.moment)[:10],
            by=memory.speaker or memory.role or memory.kind,
            text=clip(memory.text, _QUOTED_CHARS),
        )
        for number, memory in enumerate(memories, 1)
    ]
    return fenced("memories", lines)


def revision_of(answer: dict[str, Any], where: SubjectKeys, memories: Sequence[Memory], task: str) -> Revise:
    """Each entry that is out of shape or range, or that names an unknown number, is dropped by itself."""
    ids = dict(enumerate((memory.id for memory in memories), 1))
    item = Revise(where.tenant, where.subject, "model", {memory.id: memory.arrived for memory in memories})
    for fact in _valid(answer, "facts", _Fact):
        if set(fact.sources) <= set(ids):
            sources = [ids[number] for number in sorted(set(fact.sources))]
            emotion = emotion_name(fact.emotion or "") or ""
            item.facts.append(Fact(mask(fact.text.strip()), sources, emotion, fact.importance))
    for appraisal in _valid(answer, "appraisals", _Appraisal):
        number, *checks = msgspec.structs.astuple(appraisal)
        if number in ids:
            item.appraisals[ids[number]] = replace(Appraisal(*checks), refined=True)
    for each in _valid(answer, "operations", _Operation):
        if set(each.memories) <= set(ids):
            named, text = (
                [ids[number] for number in sorted(set(each.memories))],
                mask(each.text or "").strip(),
            )
            # The same task may be answered twice, and then must not promote twice.
            edit = Edit(digest(task, each.operation, *named), each.operation, named, text)
            item.edits += [] if edit.flaw else [edit]
    return item


def _valid(answer: dict[str, Any], name: str, shape: type[_T]) -> Iterator[_T]:
    entries = answer.get(name)
    for entry in entries[:_MOST] if isinstance(entries, list) else ():
        try:
            yield msgspec.convert(entry, shape, strict=False)
        except msgspec.ValidationError:
            continue
