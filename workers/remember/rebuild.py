"""Put a subject's affective state right after memories are erased, merged, pruned or imported."""

from collections.abc import Collection, Container, Mapping, Sequence

import msgspec

from emotrace.schemas.stored.affect import Deferred, Feeling, Imprint, Origin, SubjectAffect
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.stamp import later, stamp
from emotrace.scoring.affect.window import Window, take_slot
from emotrace.workers.remember.affect import contradicted_in

_MOST_ORIGINS = 100
NO_FEELING: dict[str, object] = {"feeling": None, "emotion_before": ""}
NO_NARRATIVE: dict[str, object] = {"narrative": "", "tension": 0.0}


def affect_of(memories: Sequence[Memory]) -> SubjectAffect:
    """The state that these memories imply. It is all in their imprints, so an export needs nothing else."""
    affect_state = SubjectAffect()
    for memory, imprint in _in_order(memories):
        affect_state.order = imprint.order
        affect_state.feeling = later(affect_state.feeling, imprint.feeling)
        affect_state.latest = max(affect_state.latest, memory.moment)
        affect_state.arrived = memory.arrived
        take_slot(affect_state, memory)
    return affect_state


def unlink(memories: Sequence[Memory], gone: Container[str], sessions: Container[str] = ()) -> list[Memory]:
    """Remove each mention of the memories that are gone, and of erased sessions. Returns those changed."""
    changed = []
    for memory in memories:
        if (imprint := memory.imprint) is None:
            continue
        links = [link for link in imprint.links if link.target not in gone]
        merged = [
            origin for origin in imprint.merged if origin.id not in gone and origin.session not in sessions
        ]
        contradicts = "" if imprint.contradicts in gone else imprint.contradicts
        if (links, merged, contradicts) != (imprint.links, imprint.merged, imprint.contradicts):
            imprint.links, imprint.merged, imprint.contradicts = links, merged, contradicts
            changed.append(memory)
    return changed


def unfeel(
    memories: Sequence[Memory],
    erased: Collection[Memory],
    on: Container[str],
    blank: Mapping[str, object] = NO_FEELING | NO_NARRATIVE,
) -> list[Memory]:
    """Stamp what followed the erased memories as if they had never been. Returns those changed.

    `blank` has the fields that are stamped anew.
    """
    orders = [imprint.order for _, imprint in _in_order(erased)]
    changed = []
    feeling = Feeling()
    last_in: dict[str, Memory] = {}
    for memory, imprint in _in_order(memories) if orders else ():
        if imprint.order < orders[0]:
            feeling = later(feeling, imprint.feeling)
        else:
            fresh = msgspec.structs.replace(imprint, **blank)
            feeling = stamp(memory, fresh, feeling, last_in.get(memory.session), on)
            if fresh != imprint:
                memory.imprint = fresh
                changed.append(memory)
        last_in[memory.session] = memory
    return changed


def reassociate(
    memories: Sequence[Memory], corrected: Container[str], on: Container[str], dimensions: int
) -> list[Memory]:
    """Drop what was stored of the old texts, and look for contradictions anew. Returns those changed."""
    window, changed, reached = Window(SubjectAffect(), {}, dimensions), [], False
    for memory, imprint in _in_order(memories):
        fresh = msgspec.structs.replace(imprint)
        if memory.id in corrected:
            reached, fresh.appraisal = True, None
            fresh.deferred |= Deferred.APPRAISAL * (imprint.appraisal is not None)
        if reached and "contradictions" in on:
            fresh.contradicts = contradicted_in(window, memory, window.cosines(memory))
        elif memory.id in corrected or imprint.contradicts in corrected:
            fresh.contradicts = ""
        if fresh != imprint:
            memory.imprint = fresh
            changed.append(memory)
        window.add(memory)
    return changed


def absorb(keeper: Memory, duplicates: Sequence[Memory]) -> Memory:
    """Give `keeper` the use that its near-duplicates had, and a record of where they came from."""
    imprint = keeper.imprint = keeper.imprint or Imprint()
    for duplicate in duplicates:
        theirs = duplicate.imprint or Imprint()
        imprint.merged += [
            *theirs.merged,
            Origin(duplicate.id, duplicate.event, duplicate.session, duplicate.moment),
        ]
        imprint.uses += theirs.uses
        imprint.rehearsals = max(imprint.rehearsals, theirs.rehearsals)
    imprint.merged = sorted(imprint.merged, key=lambda origin: (origin.moment, origin.id))[-_MOST_ORIGINS:]
    return keeper


def _in_order(memories: Collection[Memory]) -> list[tuple[Memory, Imprint]]:
    stamped = [(memory, memory.imprint) for memory in memories if memory.imprint and memory.imprint.order]
    return sorted(stamped, key=lambda pair: (pair[1].order, pair[0].id))
