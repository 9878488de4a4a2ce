"""Ranking a subject's memories for a query: the score is the weighted mean of the signals."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from emotrace.models.embedder import Embedder
from emotrace.recall import reranking
from emotrace.recall.adjustments import ADJUSTMENTS
from emotrace.recall.candidates import Candidates, Signal
from emotrace.recall.index.columns import Rows
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.query import Query
from emotrace.recall.relevance import relevance
from emotrace.recall.search import Search
from emotrace.recall.shortlist import shortlist
from emotrace.recall.signals import SIGNALS
from emotrace.recall.signals.affective import ON_DEMAND
from emotrace.recall.strategies import FIXED
from emotrace.schemas.events import Context
from emotrace.schemas.stored.learning import Shown
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.learning.published_rule import FUSED
from emotrace.scoring.learning.weights import matrix_of, shown_of
from emotrace.scoring.vectors import Floats, Numbers

# Feedback is learned from this many of the best candidates, shown or not.
_KEPT = 24
_AT_HAND = {name: signal for name, signal in SIGNALS.items() if name not in ON_DEMAND}


class Hit(Struct):
    memory: Memory
    score: float
    scores: dict[str, float]
    # None where a ranker has no model of it.
    relevance: float | None = None


class Ranking(Struct):
    hits: list[Hit] = []
    # Of the signals in the hits' `scores`.
    weights: dict[str, float] = {}
    shown: Shown = Shown()
    # Whether the weights that were given, which feedback moves, were used.
    learned: bool = False


def rank(
    index: SubjectIndex,
    query: Query,
    embedder: Embedder,
    weights: Mapping[str, float],
    reranker: reranking.Reranker | None = None,
) -> Ranking:
    """`weights` are for `auto`; a signal that they leave out counts for nothing."""
    search = Search(index, query, embedder)
    if not search.allowed.any():
        return Ranking()
    learned = bool(search.text or query.affect or query.session)
    if not learned:
        # Nothing is asked, so nothing that feedback taught about other queries applies.
        weights = {"recency": 1.0} | ({"context": 10.0} if query.context != Context() else {})
    if query.strategy == "auto":
        rows = shortlist(search, weights)
        parts = {name: (signal, weights[name]) for name, signal in SIGNALS.items() if weights.get(name)}
    else:
        rows, parts = search.field, FIXED[query.strategy]
    found = Candidates(search, rows)
    values = signal_values(found, {name: signal for name, (signal, _) in parts.items()})
    matrix = np.array(list(values.values()), np.float32).reshape(len(values), len(rows))
    # Not a matrix product, whose rounding depends on where a row lies.
    scores = (matrix * np.array([parts[name][1] for name in values], np.float32)[:, None]).sum(axis=0)
    added: dict[str, Floats] = {}
    if query.strategy == "auto":
        if reranker and search.text:
            added["rerank"] = reranking.WEIGHT * reranking.rerank(found, scores, reranker)
        scores, moves = adjusted(found, scores + added.get("rerank", 0))
        added |= moves
    best = _best(index, rows, scores, max(query.k, _KEPT))
    values = dict(zip(values, matrix[:, best], strict=True))

    # Signals with no weight are worked out only for the best, so that feedback can give them one.
    leaders = Candidates(search, rows[best])
    if query.strategy == "auto":
        unweighted = {name: signal for name, signal in _AT_HAND.items() if name not in parts}
        values = learnable = values | signal_values(leaders, unweighted)
    else:
        learnable = signal_values(leaders, _AT_HAND)
    used = {name: parts[name][1] if name in parts else 0.0 for name in values} | dict.fromkeys(added, 1.0)
    values = values | {name: line[best] for name, line in added.items()}
    total = sum(map(abs, used.values())) or 1
    chances = relevance(leaders, learnable).round(3)
    kept = np.flatnonzero(chances >= query.min_relevance)[: query.k]
    lines = np.array(list(values.values())).T[kept].tolist()
    hits = [
        Hit(
            index.at(rows[best[at]]),
            float(scores[best[at]]) / total,
            dict(zip(values, line, strict=True)),
            float(chances[at]),
        )
        for at, line in zip(kept.tolist(), lines, strict=True)
    ]
    return Ranking(hits, used, _shown(leaders, kept, learnable), learned and query.strategy == "auto")


def completed(index: SubjectIndex, query: Query, embedder: Embedder, shown: Shown) -> Shown:
    """For feedback: with the signals that a recall leaves out while they have no weight."""
    held = np.array([id in index.rows for id in shown.ids], np.bool_)
    search = Search(index, query, embedder)
    if not held.any() or not search.allowed.any():
        return shown
    found = Candidates(search, np.array([index.rows[id] for id in shown.ids if id in index.rows]))
    values = signal_values(found, {name: SIGNALS[name] for name in ON_DEMAND if name not in shown.signals})
    more = np.zeros((len(held), len(values)))
    for column, line in zip(more.T, values.values(), strict=True):
        column[held] = line
    matrix = np.hstack([matrix_of(shown), more]).astype(np.float32)
    return shown_of([*shown.signals, *values], shown.ids, matrix, shown.count)


def adjusted(found: Candidates, scores: Floats) -> tuple[Floats, dict[str, Floats]]:
    """The scores after each adjustment, and what each that applied has added."""
    moves = {}
    for name, adjustment in ADJUSTMENTS.items():
        if (move := adjustment(found, scores)) is not None:
            scores, moves[name] = scores + move, move
    return scores, moves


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


def _shown(leaders: Candidates, kept: Rows, values: dict[str, Floats | Numbers]) -> Shown:
    """The hits come first, and then the best of the rest."""
    index, query = leaders.index, leaders.query
    places = list(dict.fromkeys([*kept.tolist(), *range(len(leaders.rows))]))[:_KEPT]
    rows, matrix = leaders.rows[places].tolist(), np.array(list(values.values())).T[places]
    asked = [index.rows[id_] for id_ in query.include if id_ in index.rows]
    if set(asked) - set(rows):
        rows = list(dict.fromkeys(rows + asked))
        values = signal_values(Candidates(leaders.search, np.array(rows)), SIGNALS)
        matrix = np.array(list(values.values())).T
    return shown_of(list(values), [index.at(row).id for row in rows], matrix, min(len(kept), _KEPT))


def _best(index: SubjectIndex, rows: Rows, scores: Floats, count: int) -> Rows:
    """Positions in `rows`, best first. Of equals, the newer comes first."""
    chosen = np.flatnonzero(scores >= np.partition(scores, -min(count, len(rows)))[-min(count, len(rows))])
    order = np.lexsort((index.tiebreaks[rows[chosen]], index.moments[rows[chosen]], scores[chosen]))
    return chosen[order[::-1][:count]]
