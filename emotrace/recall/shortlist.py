"""The first step of `auto`: a rough score picks the memories that the signals will weigh."""

from collections.abc import Mapping

import numpy as np

from emotrace.recall.candidates import Candidates, Signal
from emotrace.recall.index.columns import Rows, highest
from emotrace.recall.index.subject import NO_ROW
from emotrace.recall.search import Search
from emotrace.recall.signals import SIGNALS
from emotrace.recall.signals.people import said_by_named
from emotrace.recall.signals.resonance import SEEDS, linked

POOL = 100
_BY_ONE_MEASURE = 20
_WITH_NEIGHBOURS = 20

# The rough score is on the scale of a cosine. These signals join it at their weights, divided by this.
_CHEAP: dict[str, Signal] = {
    **{
        name: SIGNALS[name]
        for name in ("last_turn", "period", "supplied_affect", "emotional", "process", "context")
    },
    "speaker": said_by_named,
}
_WEIGHT_OF_A_COSINE = 16
_WORDS = 0.4
_RECENCY = 0.01


def shortlist(search: Search, weights: Mapping[str, float]) -> Rows:
    """The best by the rough score, with their neighbours and links, and the best by cosine or BM25 alone."""
    index, rows, count = search.index, search.field, max(POOL, search.query.k)
    if len(rows) <= count:
        return rows
    field = Candidates(search, rows)
    words, tiebreaks = search.bm25[rows], index.tiebreaks[rows]
    rough = field.cosines + _WORDS * words
    if search.vector is None:
        rough = rough - _RECENCY * np.tanh(field.ages / 365)
    for name, signal in _CHEAP.items():
        if weights.get(name) and (values := signal(field)) is not None:
            rough += values * (weights[name] / _WEIGHT_OF_A_COSINE)
    pool = highest(rough, count, tiebreaks)
    if search.vector is None:
        return rows[pool]
    best = rows[pool[np.lexsort((tiebreaks[pool], rough[pool]))[-_WITH_NEIGHBOURS:]]]
    related = np.concatenate([index.beside[best].ravel(), linked(index, best[-SEEDS:])])
    matching = np.flatnonzero(words > 0)
    found = [
        rows[pool],
        related[(related != NO_ROW) & search.allowed[related]],
        rows[highest(field.cosines, _BY_ONE_MEASURE, tiebreaks)],
        rows[matching[highest(words[matching], _BY_ONE_MEASURE, tiebreaks[matching])]],
    ]
    return np.array(sorted(set(np.concatenate(found).tolist())))
