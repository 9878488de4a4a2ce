"""When each of a subject's memories stopped being true, and which memory replaced it.

An edit stores that on the memory. What the texts themselves say is worked out here when first asked for,
so it does not depend on the order of arrival, and whatever erases or corrects a text undoes its effect.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from emotrace.recall.index.columns import Mask, Rows, highest
from emotrace.schemas.stored.memories import DEFAULT_KINDS, Memory
from emotrace.scoring.facts import supersession
from emotrace.scoring.facts.claims import claims, updates
from emotrace.scoring.facts.cues import worth_reading
from emotrace.scoring.facts.frames import HELD, frames, gives_anew, revises

if TYPE_CHECKING:
    from emotrace.recall.index.subject import SubjectIndex

# An update is compared with this many of the closest earlier memories that could be meant.
_COMPARED = 24
_COMPARED_BY_MEANING = 6


class End(NamedTuple):
    until: float
    # Empty where an edit ended it and named no other memory.
    successor: str


class Validity:
    def __init__(self) -> None:
        # For each memory whose text may replace others: its moment, and their ids once they are worked out.
        self._updates: dict[str, tuple[float, list[str] | None]] = {}
        self._edited: set[str] = set()
        self._latest_update = -math.inf
        # What was worked out for updates from this moment on no longer holds.
        self._stale_from = math.inf
        self._ends: dict[str, End] | None = {}

    def put(self, memory: Memory, before: Memory | None) -> None:
        """`before` is what it replaces under the same id."""
        if before and _read(before) == _read(memory):
            return
        if before:
            self.remove(before)
        if memory.moment <= self._latest_update and _can_end(memory):
            self._stale_from, self._ends = min(self._stale_from, memory.moment), None
        if memory.updates:
            self._updates[memory.id], self._ends = (memory.moment, None), None
            self._latest_update = max(self._latest_update, memory.moment)
        if memory.valid_until is not None:
            self._edited.add(memory.id)
        if self._edited:
            self._ends = None

    def remove(self, memory: Memory) -> None:
        self._edited.discard(memory.id)
        if (
            self._updates.pop(memory.id, None)
            or self._edited
            or self._ends is None
            or memory.id in self._ends
        ):
            self._ends = None

    def ends(self, index: "SubjectIndex") -> dict[str, End]:
        """By id, for the memories that have one. Of several successors, the earliest counts."""
        if self._ends is None:
            ends: dict[str, End] = {}
            for id, (moment, replaced) in self._updates.items():
                newer = index.at(index.rows[id])
                if replaced is None or moment >= self._stale_from or not index.rows.keys() >= set(replaced):
                    replaced = _replaced_by(index, newer)
                    self._updates[id] = moment, replaced
                for older in filter(None, map(index.get, replaced)):
                    start = valid_from(newer)
                    end = End(start if start > valid_from(older) else moment, id)
                    rival = index.get(ends[older.id].successor) if older.id in ends else None
                    if rival is None or _place(newer) < _place(rival):
                        ends[older.id] = end
            for memory in filter(None, map(index.get, self._edited)):
                if memory.valid_until is not None and (memory.superseded_by or memory.id) in index.rows:
                    ends[memory.id] = End(memory.valid_until, memory.superseded_by)
            self._ends, self._stale_from = ends, math.inf
        return self._ends


def valid_from(memory: Memory) -> float:
    return memory.moment if memory.valid_from is None else memory.valid_from


def valid_at(index: "SubjectIndex", moment: float) -> Mask:
    mask: Mask = index.column(valid_from) <= moment
    mask[[index.rows[id] for id, end in index.ends.items() if end.until <= moment]] = False
    return mask


def successors(index: "SubjectIndex", id: str) -> list[str]:
    """What replaced a memory, what replaced that, and so on."""
    chain, ends = [id], index.ends
    while (end := ends.get(chain[-1])) and end.successor and end.successor not in chain:
        chain.append(end.successor)
    return chain[1:]


def _replaced_by(index: "SubjectIndex", newer: Memory) -> list[str]:
    found: list[str] = []
    text = worth_reading(newer.text)
    for update in updates(text):
        words, dated = supersession.search_terms(update), supersession.took_effect(update, newer.moment)
        earlier = [
            supersession.Earlier(older.id, claim, cosine)
            for older, cosine in _closest(index, newer, words, _COMPARED if words else _COMPARED_BY_MEANING)
            if cosine >= supersession.least_cosine(update)
            # "I moved to Rome in 2009" tells of a time before what was said last year.
            if not (dated and dated[1] < older.moment)
            for claim in claims(older.text)
        ]
        found += supersession.replaced(update, earlier)
    for frame in filter(gives_anew, frames(text)) if _can_end(newer) else ():
        dated = supersession.told_period(frame.sentence, newer.moment)
        for older, cosine in _closest(index, newer, sorted(frame.topic), _COMPARED_BY_MEANING):
            if cosine >= HELD and not (dated and dated[1] < older.moment):
                stated = frames(older.text)
                found += [older.id] * (
                    len(stated) <= 2 and any(revises(frame, old, cosine) for old in stated)
                )
    return [id for id in dict.fromkeys(found) if not index.at(index.rows[id]).validity_edited]


def _closest(
    index: "SubjectIndex", newer: Memory, words: list[str], count: int
) -> list[tuple[Memory, float]]:
    rows = _earlier(index, newer, words)
    cosines = index.embeddings.cosines(index.embeddings.vectors(np.array([index.rows[newer.id]]))[0], rows)
    best = highest(cosines, count, index.tiebreaks[rows])
    return list(zip(map(index.at, rows[best].tolist()), cosines[best].tolist(), strict=True))


def _earlier(index: "SubjectIndex", newer: Memory, words: list[str]) -> Rows:
    """The rows of what the same person said before, with one of `words` if there are any."""
    authors = index.labels(_author)
    rows = np.unique(index.lexicon.holding(words)) if words else np.arange(len(index.memories))
    rows = rows[authors.values[rows] == authors.numbers.get(f"by {newer.speaker.casefold()}", -1)]
    moments = index.moments[rows]
    tied = [row for row in rows[moments == newer.moment].tolist() if _place(index.at(row)) < _place(newer)]
    return np.concatenate([rows[moments < newer.moment], np.array(tied, np.intp)])


def _author(memory: Memory) -> str | None:
    return f"by {memory.speaker.casefold()}" if _can_end(memory) else None


def _can_end(memory: Memory) -> bool:
    told = memory.kind in DEFAULT_KINDS and memory.role != "agent"
    return told and len(memory.text) <= supersession.LONGEST_SUPERSEDED


def _place(memory: Memory) -> tuple[float, int, int]:
    return memory.moment, memory.imprint.order if memory.imprint else 0, memory.position


def _read(memory: Memory) -> tuple[object, ...]:
    """All that validity depends on, but for the vector, which use moves only slightly."""
    edits = memory.valid_from, memory.valid_until, memory.superseded_by, memory.validity_edited
    return memory.text, memory.moment, memory.speaker, memory.updates, edits
