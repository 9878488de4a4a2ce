"""The first step of `auto`: a rough score picks the memories that the signals will weigh."""

from collections.abc import Mapping

import numpy as np

from emotrace.recall.candidates import Candidates, Signal
from emotrace.recall.index.columns import Rows, highest
from emotrace.recall.index.subject import NO_ROW, SubjectIndex
from emotrace.recall.index.validity import successors
from emotrace.recall.search import Search
from emotrace.recall.signals import SIGNALS
from emotrace.recall.signals.people import said_by_named
from emotrace.recall.signals.resonance import SEEDS, linked
from emotrace.recall.turns import fingerprint
from emotrace.scoring.vectors import Floats

POOL = 100
_BY_ONE_MEASURE = 20
_WITH_NEIGHBOURS = 20

_BY_AUTHOR = (
    "assistant",
    "long_answer",
    "assistant_asked",
    "instruction",
    "instruction_for_request",
    "preference",
)
# The rough score is on the scale of a cosine. These signals join it at their weights, divided by this.
_CHEAP: dict[str, Signal] = {
    **{
        name: SIGNALS[name]
        for name in ("last_turn", "period", "supplied_affect", "emotional", "process", "context", *_BY_AUTHOR)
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
        return np.concatenate([rows, search.echoes])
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
    if len(np.unique(field.column(fingerprint)[pool])) < count:
        pool = np.union1d(pool, _distinct(field, rough, count))
    best = rows[pool[np.lexsort((tiebreaks[pool], rough[pool]))[-_WITH_NEIGHBOURS:]]]
    related = np.concatenate([index.beside[best].ravel(), _other_values(index, best)])
    if weights.get("resonance"):
        related = np.concatenate([related, linked(index, best[-SEEDS:])])
    matching = np.flatnonzero(words > 0)
    found = [
        rows[pool],
        search.echoes[:count],
        related[(related != NO_ROW) & search.allowed[related]],
        rows[highest(field.cosines, _BY_ONE_MEASURE, tiebreaks)],
        rows[matching[highest(words[matching], _BY_ONE_MEASURE, tiebreaks[matching])]],
    ]
    return np.array(sorted(set(np.concatenate(found).tolist())))


def _distinct(field: Candidates, rough: Floats, count: int) -> Rows:
    """The places of the best, where only the best of a text's copies counts."""
    order = np.lexsort((field.index.tiebreaks[field.rows], rough))[::-1]
    firsts = np.unique(field.column(fingerprint)[order], return_index=True)[1]
    return order[np.sort(firsts)[:count]]


def _other_values(index: SubjectIndex, rows: Rows) -> Rows:
    """What replaced these, and what they replaced, which may share no word with the query."""
    ends = index.ends
    ids = {index.at(row).id for row in rows.tolist()} if ends else set()
    ids.update(*(successors(index, id) for id in ids & ends.keys()))
    while earlier := {id for id, end in ends.items() if end.successor in ids} - ids:
        ids |= earlier
    return np.array([index.rows[id] for id in ids], np.intp)
