"""As `rebuild.py` after an erasure, for a large subject: it reads only what the erased memories touched."""

from collections.abc import Collection

from emotrace.schemas.stored.affect import SubjectAffect
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.stamp import LATE, felt
from emotrace.store.memories import SubjectMemories
from emotrace.workers.remember import rebuild

# The feeling that an erased memory came upon is sought among this many before it.
_BEFORE = 256
# After this many felt memories, what is left of an earlier one in the mood is below its rounding.
_FADED = 128


def put_right(
    store: SubjectMemories,
    affect_state: SubjectAffect,
    erased: Collection[Memory],
    sessions: Collection[str],
    on: Collection[str],
) -> None:
    gone = {memory.id: memory for memory in erased}
    fellows = store.load(store.session_ids(sorted({memory.session for memory in erased})))
    store.update(rebuild.unlink([*fellows, *store.load_mentioning(gone, sessions)], gone, set(sessions)))
    if "narrative" in on:
        store.update(rebuild.unfeel(fellows, erased, {"narrative"}, rebuild.NO_NARRATIVE))
    if "mood" in on:
        waiting = {id: memory for id, memory in gone.items() if _moves_mood(memory)}
        for rank, id in store.ranks(list(waiting)):
            if id in waiting:
                _restamp_from(store, affect_state, rank, waiting)


def _restamp_from(
    store: SubjectMemories, affect_state: SubjectAffect, rank: int, waiting: dict[str, Memory]
) -> None:
    """Until the mood has no trace of it, or of the others of `waiting` that are taken out on the way."""
    kept, met, left = store.load_ranks(max(0, rank - _BEFORE), rank), [], _FADED
    for id, memory in store.from_rank(rank):
        if id in waiting:
            met.append(waiting.pop(id))
            left = _FADED
        elif memory:
            kept.append(memory)
            # History that was loaded late does not move the mood on.
            left -= _moves_mood(memory) and memory.moment >= met[-1].moment - LATE
        if not left:
            break
    stamps = [each.imprint.feeling for each in (*kept, *met) if each.imprint]
    store.update(rebuild.unfeel(kept, met, {"mood"}, rebuild.NO_FEELING))
    if left and affect_state.feeling in stamps:
        rebuilt = rebuild.affect_of(kept)
        affect_state.feeling, affect_state.latest = rebuilt.feeling, rebuilt.latest


def _moves_mood(memory: Memory) -> bool:
    return bool(memory.imprint and memory.imprint.order) and felt(memory)
