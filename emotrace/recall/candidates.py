"""Rows to be scored, with what several signals need to know of them."""

from collections.abc import Callable

import numpy as np

from emotrace.recall.index.columns import Mask, Rows
from emotrace.recall.index.subject import NO_ROW, Measure
from emotrace.recall.lazy import lazy
from emotrace.recall.search import Search
from emotrace.recall.turns import is_long_answer
from emotrace.scoring.text.periods import DAY
from emotrace.scoring.vectors import Floats, Numbers

# The first lines of `Candidates.window`; the others are further off.
OWN, BEFORE, AFTER, TWO_BEFORE = range(4)


class Candidates:
    def __init__(self, search: Search, rows: Rows) -> None:
        self.search = search
        self.index = search.index
        self.query = search.query
        self.rows = rows
        self._of_window: dict[Measure, Numbers] = {}

    def column(self, measure: Measure) -> Numbers:
        return self.index.column(measure)[self.rows]

    @lazy
    def ages(self) -> Numbers:
        """In days, from the subject's latest memory."""
        return (self.search.latest - self.index.moments[self.rows]) / DAY

    @lazy
    def cosines(self) -> Floats:
        if self.rows is self.search.field:
            return self.search.field_cosines
        cosines = self.search.cosines[self.rows]
        if cosines.min() == -1:
            vector = self.search.vector
            return (
                np.zeros_like(cosines) if vector is None else self.index.embeddings.cosines(vector, self.rows)
            )
        return cosines

    @lazy
    def window(self) -> Rows:
        """The rows of each candidate and of the two turns on either side of it, or NO_ROW."""
        beside = self.index.beside
        before, after = beside[self.rows].T
        two_before = np.where(before == NO_ROW, NO_ROW, beside[before, 0])
        two_after = np.where(after == NO_ROW, NO_ROW, beside[after, 1])
        return np.array([self.rows, before, after, two_before, two_after])

    @lazy
    def window_cosines(self) -> Floats:
        """-1 where there is no turn, or one outside the search's field."""
        cosines = self.search.cosines[self.window]
        cosines[OWN] = self.cosines
        return cosines

    @lazy
    def window_standouts(self) -> Floats:
        """The cosines on a scale from the subject's average, 0, to its closest, nearly 1; none is below 0."""
        mean, spread = self.search.cosine_scale
        standouts: Floats = np.maximum(self.window_cosines - mean, 0) / spread
        return standouts

    def of_window(self, measure: Measure) -> Numbers:
        """A measure of each row of the window; 0 where there is no turn."""
        if measure not in self._of_window:
            self._of_window[measure] = np.where(
                self.window == NO_ROW, 0, self.index.column(measure)[self.window]
            )
        return self._of_window[measure]

    @lazy
    def among_equals(self) -> Mask:
        """Whether the window has no long answer of an assistant's."""
        return np.asarray(~self.of_window(is_long_answer).any(axis=0))

    @lazy
    def window_terms(self) -> Floats:
        """How strongly each row of the window holds each of the query's terms, along the last axis."""
        matches = self.search.matches
        slots = np.zeros(len(self.index.memories) + 1, np.int16)
        slots[self.window.ravel()] = np.arange(1, self.window.size + 1)
        slots[NO_ROW] = 0
        strengths = np.zeros((self.window.size + 1, len(matches.terms)), np.float32)
        strengths[slots[matches.row], matches.term] = matches.strength
        strengths[0] = 0
        return strengths.take(slots[self.window], axis=0)

    def weighed(self, strengths: Floats) -> Floats:
        """Sum strengths over the query's terms. A matrix product would round by where a row lies."""
        total: Floats = np.einsum("rt,t->r", strengths, self.search.term_weights)
        return total


# A value for each candidate, of about unit range; None where it does not apply to the query.
Signal = Callable[[Candidates], Floats | Numbers | None]
