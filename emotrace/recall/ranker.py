"""Ranking a subject's memories for a query: the score is the weighted mean of the signals."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from emotrace.models.embedder import Embedder
from emotrace.recall.candidates import Candidates, Signal
from emotrace.recall.index.columns import Rows
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.query import Query
from emotrace.recall.search import Search
from emotrace.recall.shortlist import shortlist
from emotrace.recall.signals import SIGNALS
from emotrace.recall.strategies import FIXED
from emotrace.schemas.stored.learning import Shown
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.learning.published_rule import FUSED
from emotrace.scoring.learning.weights import shown_of
from emotrace.scoring.vectors import Floats, Numbers

# Feedback is learned from this many of the best candidates, shown or not.
_KEPT = 24


class Hit(Struct):
    memory: Memory
    score: float
    scores: dict[str, float]


class Ranking(Struct):
    hits: list[Hit] = []
    # Of the signals in the hits' `scores`.
    weights: dict[str, float] = {}
    shown: Shown = Shown()


def rank(index: SubjectIndex, query: Query, embedder: Embedder, weights: Mapping[str, float]) -> Ranking:
    """`weights` are for `auto`; a signal that they leave out counts for nothing."""
    search = Search(index, query, embedder)
    if not search.allowed.any():
        return Ranking()
    if query.strategy == "auto":
        rows = shortlist(search, weights)
        parts = {name: (signal, weights[name]) for name, signal in SIGNALS.items() if weights.get(name)}
    else:
        rows, parts = search.field, FIXED[query.strategy]
    values = signal_values(Candidates(search, rows), {name: signal for name, (signal, _) in parts.items()})
    matrix = np.array(list(values.values()), np.float32).reshape(len(values), len(rows))
    # Not a matrix product, whose rounding depends on where a row lies.
    scores = (matrix * np.array([parts[name][1] for name in values], np.float32)[:, None]).sum(axis=0)
    best = _best(index, rows, scores, max(query.k, _KEPT))
    values = dict(zip(values, matrix[:, best], strict=True))

    # Signals with no weight are worked out only for the best, so that feedback can give them one.
    leaders = Candidates(search, rows[best])
    if query.strategy == "auto":
        unweighted = {name: signal for name, signal in SIGNALS.items() if name not in parts}
        values = learnable = values | signal_values(leaders, unweighted)
    else:
        learnable = signal_values(leaders, SIGNALS)
    used = {name: parts[name][1] if name in parts else 0.0 for name in values}
    total = sum(map(abs, used.values())) or 1
    lines = np.array(list(values.values())).T[: query.k].tolist()
    hits = [
        Hit(index.at(row), score / total, dict(zip(values, line, strict=True)))
        for row, score, line in zip(rows[best].tolist(), scores[best].tolist(), lines, strict=False)
    ]
    return Ranking(hits, used, _shown(search, rows[best], learnable))


def signal_values(found: Candidates, signals: Mapping[str, Signal]) -> dict[str, Floats | Numbers]:
    """The values of each signal that applies. The four spaces are always there."""
    values: dict[str, Floats | Numbers] = {}
    for name, signal in signals.items():
        line = signal(found)
        if line is not None:
            values[name] = line
        elif name in FUSED:
            values[name] = np.zeros(len(found.rows), np.float32)
    return values


def _shown(search: Search, best: Rows, values: dict[str, Floats | Numbers]) -> Shown:
    index, query = search.index, search.query
    rows = best[:_KEPT].tolist()
    count = min(query.k, len(rows))
    asked = [index.rows[id_] for id_ in query.include if id_ in index.rows]
    if set(asked) - set(rows):
        rows = list(dict.fromkeys(rows + asked))
        values = signal_values(Candidates(search, np.array(rows)), SIGNALS)
    matrix = np.array(list(values.values())).T[: len(rows)]
    return shown_of(list(values), [index.at(row).id for row in rows], matrix, count)


def _best(index: SubjectIndex, rows: Rows, scores: Floats, count: int) -> Rows:
    """Positions in `rows`, best first. Of equals, the newer comes first."""
    chosen = np.flatnonzero(scores >= np.partition(scores, -min(count, len(rows)))[-min(count, len(rows))])
    order = np.lexsort((index.tiebreaks[rows[chosen]], index.moments[rows[chosen]], scores[chosen]))
    return chosen[order[::-1][:count]]
