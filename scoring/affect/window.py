"""The recent memories that a new one is compared with, so that a write costs the same however many there are.

Plain memories take turns in the even slots and charged ones in the odd slots, so small talk cannot push out
what was strongly felt. A slot depends only on the order of writing, so a restart rebuilds the same window.
"""

from collections.abc import Mapping

import numpy as np
import simsimd

from emotrace.schemas.stored.affect import SubjectAffect
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.mood import CHARGED, charge, pad
from emotrace.scoring.vectors import Int8s, Numbers

EACH = 128


def take_slot(affect_state: SubjectAffect, memory: Memory) -> tuple[int, str]:
    """Enter a memory in `affect_state.recent`. Returns its slot, and the id that was there, or ""."""
    if charge(pad(memory.affect)) >= CHARGED:
        slot = 2 * (affect_state.charged % EACH) + 1
        affect_state.charged += 1
    else:
        slot = 2 * (affect_state.plain % EACH)
        affect_state.plain += 1
    affect_state.recent.extend([""] * (slot + 1 - len(affect_state.recent)))
    displaced, affect_state.recent[slot] = affect_state.recent[slot], memory.id
    return slot, displaced


class Window:
    """The vectors and affect of `affect_state.recent`, as arrays."""

    def __init__(self, affect_state: SubjectAffect, memories: Mapping[str, Memory], dimensions: int) -> None:
        self.affect_state = affect_state
        self.ids = affect_state.recent
        self.rows = np.zeros((2 * EACH, dimensions), dtype=np.int8)
        self.points = np.zeros((2 * EACH, 3))
        self._scales = np.zeros(2 * EACH)
        self._orders = np.zeros(2 * EACH, dtype=np.int64)
        self._sessions = np.zeros(2 * EACH, dtype=np.int64)
        self._slots: dict[str, int] = {}
        for slot, id in enumerate(self.ids):
            if id:
                self._fill(slot, memories[id])

    def row(self, memory: Memory) -> Int8s:
        """A long text is compared by its first passage."""
        return np.frombuffer(memory.vectors, dtype=np.int8, count=self.rows.shape[1])

    def cosines(self, memory: Memory) -> Numbers:
        """With each slot; 0 for an empty one. The products are whole numbers, so every machine agrees."""
        row = self.row(memory)
        cosines: Numbers = np.asarray(simsimd.dot(self.rows, row)) * self._scales * _scale(row)
        return cosines

    def cosine(self, memory: Memory, id: str) -> float:
        """With one that is in view."""
        return float(self.cosines(memory)[self._slots[id]])

    def add(self, memory: Memory) -> None:
        slot, displaced = take_slot(self.affect_state, memory)
        self._slots.pop(displaced, None)
        self._fill(slot, memory)

    def refresh(self, memory: Memory) -> None:
        """Follow a change to a memory's vector or affect, if it is in view."""
        if (slot := self._slots.get(memory.id)) is not None:
            self._fill(slot, memory)

    def last_in(self, session: str) -> str | None:
        """The id of the session's latest memory in view."""
        orders = self._orders * (self._sessions == hash(session))
        slot = int(orders.argmax())
        return self.ids[slot] if orders[slot] else None

    def _fill(self, slot: int, memory: Memory) -> None:
        self.rows[slot] = row = self.row(memory)
        self.points[slot] = pad(memory.affect)
        self._scales[slot] = _scale(row)
        self._orders[slot] = memory.imprint.order if memory.imprint else 0
        self._sessions[slot] = hash(memory.session)
        self._slots[memory.id] = slot


def _scale(row: Int8s) -> float:
    square = float(simsimd.dot(row, row))
    return float(square**-0.5) if square else 0.0
