"""Which memories to merge and which to prune, to bring a subject within a budget."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from emotrace.schemas.stored.affect import Imprint
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.decay import last_rehearsed, strength
from emotrace.scoring.affect.mood import charge, pad
from emotrace.scoring.affect.vividness import importance_of
from emotrace.scoring.text.words import terms
from emotrace.scoring.vectors import Floats, unit

_DUPLICATE = 0.95
# Estimates run high on friendly chat, so more is asked of them than of a label.
_INTENSE_LABEL, _INTENSE_ESTIMATE = 0.7, 0.85
_IMPORTANT = 0.8
_BLOCK = 2_048
# What an embedding barely notices but a reader does.
_PARTICULAR = re.compile(
    r"-?\w*\d\w*|(?<=[^\s.!?] )[A-Z]\w+|n['’]t\b"  # numbers, and names by their capitals
    r"|[#$%+<=>]|[^\x00-\x7f\s‘’“”–—…。、，！？]"  # symbols, and scripts that the embedder may lack
    r"|(?i:\b(?:no|not|never|cannot|without|off|before|after|\w+day|one|two|three|four|five|six|seven|eight"
    r"|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million)\b)"
)


class Consolidation(Struct):
    # For each memory that stays, the near-duplicates that go into it.
    merges: dict[str, list[str]]
    prunes: list[str]

    @property
    def dropped(self) -> list[str]:
        return [*(id for ids in self.merges.values() for id in ids), *self.prunes]


def intense(memory: Memory) -> bool:
    """Such a memory is never dropped, even if the budget is missed for it."""
    bar = _INTENSE_LABEL if memory.supplied else _INTENSE_ESTIMATE
    return charge(pad(memory.affect)) >= bar or (memory.importance or 0.0) >= _IMPORTANT


def slack(budget: int) -> int:
    """The room that a consolidation makes under the budget, so that the next is not needed at once."""
    return budget // 20


def consolidate(memories: Sequence[Memory], budget: int, dimensions: int) -> Consolidation:
    """Merge near-duplicates, then prune the weakest until the budget is met."""
    if len(memories) <= budget:
        return Consolidation({}, [])
    ranked = _strongest_first(memories)
    merges = _merges([memory for memory in ranked if memory.kind in ("message", "note")], dimensions)
    merged = {id for ids in merges.values() for id in ids}
    excess = len(memories) - len(merged) - (budget - slack(budget))
    weakest = [memory.id for memory in ranked[::-1] if memory.id not in merged and not intense(memory)]
    # What was said again and again goes last.
    prunes = sorted(weakest, key=merges.__contains__)[: max(0, excess)]
    for id in list(prunes):
        prunes += merges.pop(id, [])
    return Consolidation(merges, prunes)


def _strongest_first(memories: Sequence[Memory]) -> list[Memory]:
    latest = max(memory.moment for memory in memories)
    imprints = [memory.imprint or Imprint() for memory in memories]
    idle, arousal, rehearsals, importance, uses = np.array(
        [
            (
                max(0.0, latest - last_rehearsed(memory)) / 3_600,
                pad(memory.affect)[1],
                imprint.rehearsals,
                importance_of(memory),
                imprint.uses + len(imprint.merged),
            )
            for memory, imprint in zip(memories, imprints, strict=True)
        ]
    ).T
    worth = strength(idle, arousal, rehearsals) * importance * (1 + np.log1p(uses))
    keys = [
        (intense(m), w, i.order, m.id) for m, w, i in zip(memories, worth.tolist(), imprints, strict=True)
    ]
    return [memories[index] for index in sorted(range(len(memories)), key=keys.__getitem__, reverse=True)]


def _merges(ranked: list[Memory], dimensions: int) -> dict[str, list[str]]:
    # Only its first passage speaks for a long text, which is too little to drop it on.
    short = [memory for memory in ranked if len(memory.vectors) == dimensions]
    rows = np.frombuffer(b"".join(memory.vectors for memory in short), dtype=np.int8).reshape(-1, dimensions)
    vectors = unit(rows.astype(np.float32))
    merges: dict[str, list[str]] = {}
    for block in _blocks(vectors, np.arange(len(short))):
        close = np.tril(vectors[block] @ vectors[block].T >= _DUPLICATE, -1)
        for place in np.flatnonzero(close.any(axis=1)):
            memory = short[block[place]]
            stronger = (short[index] for index in block[close[place]])
            keeper = next((other for other in stronger if _says_the_same(memory, other)), None)
            if keeper and not intense(memory):
                merges.setdefault(keeper.id, []).append(memory.id)
                close[:, place] = False
    return merges


def _blocks(vectors: Floats, indexes: NDArray[np.intp], depth: int = 0) -> Iterator[NDArray[np.intp]]:
    """Halve along random directions, which seldom parts near-duplicates, so that the work stays linear."""
    if len(indexes) <= _BLOCK:
        yield np.sort(indexes)
        return
    direction = np.random.default_rng([len(vectors), depth]).standard_normal(vectors.shape[1], np.float32)
    for half in np.array_split(indexes[np.argsort(vectors[indexes] @ direction, kind="stable")], 2):
        yield from _blocks(vectors, half, depth + 1)


def _says_the_same(memory: Memory, other: Memory) -> bool:
    return (
        (memory.role, memory.speaker) == (other.role, other.speaker)
        and abs(pad(memory.affect)[0] - pad(other.affect)[0]) < 0.3
        and _PARTICULAR.findall(memory.text) == _PARTICULAR.findall(other.text)
        and _in_order(memory.text, other.text) == _in_order(other.text, memory.text)
    )


def _in_order(text: str, other: str) -> list[str]:
    """Its terms that the other has too, and its first word, whose capital cannot tell whether it is a name.

    >>> _in_order("Ann owes the bank", "The bank still owes Ann")
    ['ann', 'owe', 'bank']
    """
    kept = {*terms(other), *terms(text.lstrip().partition(" ")[0])}
    return [term for term in dict.fromkeys(terms(text)) if term in kept]
