"""One subject's memories, laid out to be scanned. Not thread-safe, even to read: the caller holds a lock."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar, cast

import numpy as np

from emotrace.recall.index.arcs import Arcs
from emotrace.recall.index.columns import Column, Labels, Rows, json_label
from emotrace.recall.index.embeddings import Embeddings
from emotrace.recall.index.lexicon import Lexicon
from emotrace.recall.index.validity import End, Validity
from emotrace.schemas.stored.memories import Arc, Memory
from emotrace.scoring.vectors import Floats, Numbers

T = TypeVar("T")
Measure = Callable[[Memory], float | None]
Labeller = Callable[[Memory], str | None]

NO_ROW = -1
_BYTES_A_MEMORY = 1_100
_BYTES_SETTLED = 500
_DEAD_ROWS_IGNORED = 256
_ADDED_AT_ONCE = 1_000
_METADATA_KEYS = 8


class SubjectIndex:
    """Each memory has a row in every column. A removed one leaves a dead row, until half are dead."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._validity = Validity()
        self._clear()

    def _clear(self) -> None:
        self.memories: list[Memory | None] = []
        self.rows: dict[str, int] = {}
        self.embeddings = Embeddings(self.dimensions)
        self.lexicon = Lexicon()
        self.arcs = Arcs()
        self._sessions = Column(np.intp)
        self._beside = Column(np.intp, 2)
        self._turns: dict[tuple[str, int], int] = {}
        self._measures: dict[Measure, Column[np.float64]] = {}
        self._labels: dict[Labeller, Labels] = {}
        self._by_key: dict[str, Labeller] = {}
        self._derived: dict[object, object] = {}
        self._settled: dict[tuple[object, str], object] = {}
        self._last_order = 0
        self._content_bytes = 0

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Memory]:
        return (memory for memory in self.memories if memory is not None)

    @property
    def nbytes(self) -> int:
        parts = self.embeddings.nbytes + self.lexicon.nbytes + self.arcs.nbytes + self._content_bytes
        parts += len(self._settled) * _BYTES_SETTLED
        return parts + len(self.memories) * (_BYTES_A_MEMORY + 12 * (len(self._measures) + len(self._labels)))

    def put(self, memories: Sequence[Memory]) -> None:
        """Add memories, or replace those with the same ids."""
        new = []
        for memory in {memory.id: memory for memory in memories}.values():
            self._validity.put(memory, self.get(memory.id))
            row = self.rows.get(memory.id)
            if row is not None and _placing(self.at(row)) == _placing(memory):
                if self.at(row).affect != memory.affect:
                    self._settled.clear()
                self.memories[row] = memory
                self._read(row, memory)
                continue
            if row is not None:
                self._drop(row)
            new.append(memory)
        self._add(new)
        self._compact()

    def remove(self, ids: Iterable[str]) -> None:
        for id_ in ids:
            if id_ in self.rows:
                self._validity.remove(self.at(self.rows[id_]))
                self._drop(self.rows[id_])
        self._compact()

    def put_arc(self, arc: Arc) -> None:
        self.arcs.put(arc)

    def remove_arc(self, session: str) -> None:
        self.arcs.remove(session)

    def get(self, id_: str) -> Memory | None:
        return self.memories[self.rows[id_]] if id_ in self.rows else None

    def at(self, row: int) -> Memory:
        """The memory in a live row."""
        memory = self.memories[row]
        assert memory is not None
        return memory

    def arc(self, session: str) -> Arc | None:
        return self.arcs.by_session.get(session)

    def similar_arcs(self, trajectory: Floats) -> list[tuple[str, float]]:
        return self.arcs.similar(trajectory)

    def column(self, measure: Measure) -> Numbers:
        """A measure of every row; NaN where it gives None and in dead rows.

        The first call reads every memory and later writes keep the column up, so pass the same function
        each time, never a fresh lambda.
        """
        if measure not in self._measures:
            column = Column(np.float64)
            column.extend(_measured(measure, self.memories))
            self._measures[measure] = column
        return self._measures[measure].values

    def labels(self, labeller: Labeller) -> Labels:
        """As `column`, for strings; empty where it gives None and in dead rows."""
        if labeller not in self._labels:
            labels = Labels()
            labels.extend(_labelled(labeller, self.memories))
            self._labels[labeller] = labels
        return self._labels[labeller]

    def metadata(self, key: str) -> Labels:
        """The `json_label` of each row's value under a key. Only the keys asked for lately are kept up."""
        labeller = self._by_key.pop(key, None) or partial(_metadata, key)
        self._by_key[key] = labeller
        if len(self._by_key) > _METADATA_KEYS:
            del self._labels[self._by_key.pop(next(iter(self._by_key)))]
        return self.labels(labeller)

    def derived(self, derive: Callable[["SubjectIndex"], T]) -> T:
        """What a function makes of the memories as a whole, kept until one of them changes."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(T, self._derived[derive])

    def settled(self, derive: Callable[["SubjectIndex", Memory], T], memory: Memory) -> T:
        """What a function makes of a message or note and those before it, kept while new ones only follow."""
        if (derive, memory.id) not in self._settled:
            self._settled[derive, memory.id] = derive(self, memory)
        return cast(T, self._settled[derive, memory.id])

    @property
    def sessions(self) -> Rows:
        """Each row's session, as its row in `arcs`."""
        return self._sessions.values

    @property
    def beside(self) -> Rows:
        """For each message, the rows of the messages before and after it in its session, or NO_ROW."""
        return self._beside.values

    @property
    def ends(self) -> dict[str, End]:
        """For each memory that has stopped being true, by its id: when, and what replaced it."""
        return self._validity.ends(self)

    @property
    def has_messages(self) -> bool:
        return bool(self._turns)

    @property
    def moments(self) -> Numbers:
        return self.column(_moment)

    @property
    def latest(self) -> float:
        """The moment that ages are counted from."""
        return self.derived(_latest)

    @property
    def tiebreaks(self) -> Numbers:
        """An order among equals that does not depend on the order of writes: later in its session wins."""
        return self.column(_tiebreak)

    def _add(self, memories: Sequence[Memory]) -> None:
        for start in range(0, len(memories), _ADDED_AT_ONCE):
            some, first = memories[start : start + _ADDED_AT_ONCE], len(self.memories)
            self.memories += some
            self.embeddings.extend([memory.vectors for memory in some])
            self._sessions.extend(np.array([self.arcs.row(memory.session) for memory in some]))
            self._beside.extend(np.full((len(some), 2), NO_ROW))
            self._derived.clear()
            for measure, column in self._measures.items():
                column.extend(_measured(measure, some))
            for labeller, labels in self._labels.items():
                labels.extend(_labelled(labeller, some))
            for row, memory in enumerate(some, first):
                self._place(row, memory)

    def _place(self, row: int, memory: Memory) -> None:
        self.lexicon.add(memory.text)
        self.rows[memory.id] = row
        self._content_bytes += _size(memory)
        if order := memory.imprint and memory.imprint.order:
            if order <= self._last_order:
                self._settled.clear()
            self._last_order = max(self._last_order, order)
        if memory.kind == "message":
            self._turns[memory.session, memory.turn] = row
            for side, step in enumerate((-1, 1)):
                other = self._turns.get((memory.session, memory.turn + step))
                if other is not None:
                    self.beside[row, side], self.beside[other, 1 - side] = other, row

    def _drop(self, row: int) -> None:
        memory = self.at(row)
        self.embeddings.drop(row)
        self.lexicon.drop(row, memory.text)
        self.memories[row] = None
        del self.rows[memory.id]
        self._content_bytes -= _size(memory)
        if memory.imprint and memory.imprint.order:
            self._settled.clear()
        self._read(row, None)
        if self._turns.get((memory.session, memory.turn)) == row:
            del self._turns[memory.session, memory.turn]
        for side, other in enumerate(self.beside[row].tolist()):
            if other != NO_ROW and self.beside[other, 1 - side] == row:
                self.beside[other, 1 - side] = NO_ROW

    def _read(self, row: int, memory: Memory | None) -> None:
        self._derived.clear()
        for measure, column in self._measures.items():
            value = None if memory is None else measure(memory)
            column.set(row, math.nan if value is None else value)
        for labeller, labels in self._labels.items():
            labels.set(row, (memory and labeller(memory)) or "")

    def _compact(self) -> None:
        if len(self.memories) > 2 * len(self.rows) + _DEAD_ROWS_IGNORED:
            memories, arcs = list(self), list(self.arcs.by_session.values())
            self._clear()
            for arc in arcs:
                self.arcs.put(arc)
            self._add(memories)


def _measured(measure: Measure, memories: Sequence[Memory | None]) -> Numbers:
    return np.array([memory and measure(memory) for memory in memories], np.float64)


def _labelled(labeller: Labeller, memories: Sequence[Memory | None]) -> list[str]:
    return [(memory and labeller(memory)) or "" for memory in memories]


def _placing(memory: Memory) -> tuple[object, ...]:
    """What cannot change within a row."""
    return memory.text, memory.vectors, memory.session, memory.turn, memory.kind


def _size(memory: Memory) -> int:
    metadata = len(repr(memory.metadata)) * 3 if memory.metadata else 0
    return len(memory.text) * (2 if memory.steps else 1) + len(memory.vectors) + metadata


def _metadata(key: str, memory: Memory) -> str | None:
    return json_label(memory.metadata[key]) if memory.metadata and key in memory.metadata else None


def _moment(memory: Memory) -> float:
    return memory.moment


def _latest(index: SubjectIndex) -> float:
    return float(np.fmax.reduce(index.moments, initial=-math.inf))


def _tiebreak(memory: Memory) -> float:
    return (
        memory.position + int.from_bytes(hashlib.blake2b(memory.id.encode(), digest_size=5).digest()) / 2**40
    )
