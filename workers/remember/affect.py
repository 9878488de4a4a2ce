"""The affective model at work on one subject: what a new memory, and a confirmed one, do to the rest."""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Protocol

import numpy as np

from emotrace.schemas.stored.affect import Deferred, Imprint
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect import links, reconsolidation
from emotrace.scoring.affect.decay import rehearse
from emotrace.scoring.affect.emotions import nearest_emotion
from emotrace.scoring.affect.mood import pad
from emotrace.scoring.affect.stamp import felt, stamp
from emotrace.scoring.affect.window import Window
from emotrace.scoring.vectors import Floats, Numbers, stored_rows

_MOST_LABILE = 32
_REMINDS = 0.3

# Gives vectors to those memories that have none.
Fill = Callable[[Sequence[Memory]], None]


class HeldMemories(Protocol):
    def __contains__(self, id: str, /) -> bool: ...
    def __getitem__(self, id: str, /) -> Memory: ...
    def __setitem__(self, id: str, memory: Memory, /) -> None: ...


class AffectModel:
    """Changes the window's state in place, and assigns to `memories` each one that it adds or changes."""

    def __init__(self, window: Window, memories: HeldMemories, on: frozenset[str]) -> None:
        self._state = window.affect_state
        self._memories = memories
        self._window = window
        self._on = on

    def write(self, memory: Memory, fill: Fill | None = None) -> None:
        """Store a new message or note. One with no vectors gets them from `fill`, once it is stamped."""
        affect_state, window = self._state, self._window
        affect_state.order += 1
        affect_state.latest = max(affect_state.latest, memory.moment)
        affect_state.arrived = memory.arrived
        imprint = memory.imprint = Imprint(order=affect_state.order)
        last = window.last_in(memory.session)
        previous = self._memories[last] if last else None
        affect_state.feeling = stamp(memory, imprint, affect_state.feeling, previous, self._on)
        if fill and not memory.vectors:
            fill([memory])
        cosines = window.cosines(memory)
        nearest = int(cosines.argmax())

        imprint.deferred = Deferred.LINKS * ("links" in self._on) | Deferred.APPRAISAL * (
            "appraisal" in self._on and memory.affect is not None
        )
        if "contradictions" in self._on:
            imprint.contradicts = contradicted_in(window, memory, cosines)
        if "separation" in self._on and cosines[nearest] > reconsolidation.LOOK_ALIKE:
            self._separate(self._memories[window.ids[nearest]], memory)
        self._memories[memory.id] = memory
        window.add(memory)
        if affect_state.labile and felt(memory):
            self._reconsolidate(memory)

    def confirm(self, ids: Sequence[str], query: Floats | None, arrived: float) -> None:
        """Feedback says that these memories were useful for a query, which may have had no text."""
        affect_state = self._state
        useful = [self._memories[id] for id in dict.fromkeys(ids) if id in self._memories]
        # The subject's own time, which is not the clock's where its events carry old times.
        moment = affect_state.latest + max(0.0, arrived - affect_state.arrived)
        for memory in useful:
            imprint = memory.imprint = memory.imprint or Imprint()
            if "spacing" in self._on:
                rehearse(imprint, memory.moment, moment)
            if "drift" in self._on and query is not None and imprint.order:
                _drift(memory, query, imprint.uses)
            if "reconsolidation" in self._on and memory.affect is not None and imprint.order:
                affect_state.labile.pop(memory.id, None)
                affect_state.labile[memory.id] = arrived + reconsolidation.LABILE
            imprint.uses += 1
        affect_state.labile = dict(list(affect_state.labile.items())[-_MOST_LABILE:])
        if "strengthening" in self._on:
            for one, other in permutations(useful[: links.MOST_LINKS], 2):
                links.strengthen(one.imprint or Imprint(), other.id)
        for memory in useful:
            self._changed(memory)

    def _separate(self, older: Memory, newer: Memory) -> None:
        if older.text.strip().casefold() != newer.text.strip().casefold():
            row = reconsolidation.separated(
                self._window.row(older), self._window.row(newer), self._state.order
            )
            older.vectors = row.tobytes() + older.vectors[len(row) :]
            self._changed(older)

    def _reconsolidate(self, new: Memory) -> None:
        """The first thing felt about a memory soon after its recall can change how it feels."""
        for id, until in list(self._state.labile.items()):
            old = self._memories[id]
            if new.arrived <= until and self._window.cosine(old, new.id) < _REMINDS:
                continue
            del self._state.labile[id]
            # An estimate never overrides a label.
            allowed = new.arrived <= until and (new.supplied or not old.supplied)
            if allowed and old.affect and old.imprint and new.affect:
                affect = reconsolidation.reconsolidated(old.affect, new.affect)
                if affect != old.affect:
                    old.imprint.first_affect = old.imprint.first_affect or old.affect
                    old.affect = affect
                    old.emotion = old.emotion if old.supplied else nearest_emotion(affect)
                    self._changed(old)

    def _changed(self, memory: Memory) -> None:
        self._memories[memory.id] = memory
        self._window.refresh(memory)


def contradicted_in(window: Window, memory: Memory, cosines: Numbers) -> str:
    slot = links.contradicted(pad(memory.affect)[0], cosines, window.points)
    return "" if slot is None else window.ids[slot]


def _drift(memory: Memory, query: Floats, uses: int) -> None:
    """Of a long text, only the passage that best answers the query moves."""
    rows = stored_rows(memory.vectors, len(query)).copy()
    best = int((rows @ query / np.maximum(np.linalg.norm(rows, axis=1), 1)).argmax())
    rows[best] = reconsolidation.drifted(rows[best], query, uses)
    memory.vectors = rows.tobytes()
