"""The passage vectors of a subject's memories, and scans of them."""

from collections.abc import Sequence

import numpy as np
import simsimd
from numpy.typing import NDArray

from emotrace.recall.index.columns import Column, Mask, Rows
from emotrace.scoring.vectors import Floats, Int8s, Numbers, quantize, stored_rows

_SUM_SCALE = 2**15


class Embeddings:
    """int8 passages, those of one memory together. A memory is as close as its closest passage."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._passages = Column(np.int8, dimensions)
        self._inverse_norms = Column(np.float32)
        # A column for each 64 dimensions, which numpy scans several times faster than rows of bits.
        self._signs = [Column(np.uint64) for _ in range(0, dimensions, 64)]
        self._owners = Column(np.intp)
        self._starts = Column(np.intp)
        self._counts = Column(np.intp)
        # Whole numbers, so that the sum does not depend on the order of writes.
        self._sum = np.zeros(dimensions, np.int64)
        self._live = 0

    @property
    def nbytes(self) -> int:
        beside = self._inverse_norms.nbytes + self._owners.nbytes + self._starts.nbytes + self._counts.nbytes
        return self._passages.nbytes + sum(column.nbytes for column in self._signs) + beside

    def extend(self, vectors: Sequence[bytes]) -> None:
        """Take the vectors of each of the next rows."""
        stored = [each or bytes(self.dimensions) for each in vectors]
        passages = stored_rows(b"".join(stored), self.dimensions)
        counts = np.array([len(each) // self.dimensions for each in stored], np.intp)
        rows = np.arange(len(stored)) + self._starts.size
        self._owners.extend(np.repeat(rows, counts))
        self._starts.extend(np.cumsum(counts) - counts + self._passages.size)
        self._counts.extend(counts)
        self._passages.extend(passages)
        self._inverse_norms.extend(1 / np.maximum(np.linalg.norm(passages.astype(np.float32), axis=1), 1))
        for column, words in zip(self._signs, _sign_words(passages).T, strict=True):
            column.extend(words)
        self._count(rows, 1)

    def drop(self, row: int) -> None:
        self._count(np.array([row]), -1)

    def mean_cosine(self, vector: Floats) -> float:
        """Over all memories, by their first passages."""
        return float(self._sum @ vector) / _SUM_SCALE / max(self._live, 1)

    def vectors(self, rows: Rows) -> Floats:
        """The unit vector of each row's first passage."""
        first = self._starts.values[rows]
        vectors: Floats = self._passages.values[first] * self._inverse_norms.values[first, None]
        return vectors

    def cosines(self, vector: Floats, rows: Rows) -> Floats:
        """The exact cosine of each row to a vector."""
        if len(rows) == 0:
            return np.zeros(0, np.float32)
        starts, counts = self._starts.values, self._counts.values
        passages, inverse_norms = self._passages.values, self._inverse_norms.values
        several = len(passages) > len(starts)
        if len(rows) * 4 > len(starts):
            cosines = _cosines(vector, passages, inverse_norms)
            return (np.maximum.reduceat(cosines, starts) if several else cosines)[rows]
        if not several:
            return _cosines(vector, passages.take(rows, axis=0), inverse_norms[rows])
        counts = counts[rows]
        offsets = np.cumsum(counts) - counts
        wanted = np.repeat(starts[rows] - offsets, counts) + np.arange(counts.sum())
        cosines = _cosines(vector, passages.take(wanted, axis=0), inverse_norms[wanted])
        return np.maximum.reduceat(cosines, offsets)

    def first_cosines(self, row: int, rows: Rows) -> Numbers:
        """Between first passages. The products are whole numbers, so every machine agrees."""
        own, others = self._starts.values[row], self._starts.values[rows]
        passages, scales = self._passages.values, self._inverse_norms.values
        products = np.asarray(simsimd.cdist(passages[own : own + 1], passages.take(others, axis=0), "dot"))
        cosines: Numbers = products[0] * scales[others] * scales[own]
        return cosines

    def roughly_nearest(self, vector: Floats, allowed: Mask, count: int) -> Rows:
        """The rows of the `count` or more passages whose signs best agree with the vector's."""
        distances = np.zeros(self._passages.size, np.int16)
        for column, word in zip(self._signs, _sign_words(vector[None])[0], strict=True):
            distances += np.bitwise_count(column.values ^ word)
        owners = self._owners.values
        several = len(owners) > len(allowed)
        distances[~(allowed[owners] if several else allowed)] = self.dimensions + 1
        count = min(count, len(distances) - 1)
        furthest = min(np.partition(distances, count)[count], self.dimensions)
        return owners[distances <= furthest]

    def _count(self, rows: Rows, sign: int) -> None:
        first = self._starts.values[rows]
        scales = self._inverse_norms.values[first, None] * (sign * _SUM_SCALE)
        self._sum += (self._passages.values[first] * scales).astype(np.int32).sum(axis=0)
        self._live += sign * len(rows)


def _cosines(vector: Floats, passages: Int8s, inverse_norms: Floats) -> Floats:
    probe = quantize(vector)
    cosines: Floats = np.asarray(simsimd.cdist(probe[None], passages, "dot", out_dtype="float32"))[0]
    cosines *= inverse_norms
    cosines /= max(simsimd.dot(probe, probe), 1) ** 0.5
    return cosines


def _sign_words(vectors: Floats | Int8s) -> NDArray[np.uint64]:
    signs = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), np.bool_)
    signs[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(signs, axis=1).view(np.uint64)
