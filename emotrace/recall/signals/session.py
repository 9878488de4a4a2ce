"""How well a memory's session matches the query: one session tends to keep to one matter."""

import numpy as np

from emotrace.recall.candidates import Candidates
from emotrace.recall.filters import state_of
from emotrace.scoring.vectors import Floats, Numbers


def session_meaning(found: Candidates) -> Floats | Numbers | None:
    """How close to the query the closest memory of its session is."""
    search, sessions = found.search, found.index.sessions
    if search.vector is None:
        return None
    mean, spread = found.search.cosine_scale
    closest = np.full(len(found.index.arcs.rows), -1, np.float32)
    np.maximum.at(closest, sessions[search.field], search.field_cosines)
    return (np.maximum(closest[sessions[found.rows]], found.cosines) - mean) / spread


def session_topic(found: Candidates) -> Numbers | None:
    """How close to the query its session is on average."""
    search, sessions = found.search, found.index.sessions
    if search.vector is None:
        return None
    mean, spread = found.search.cosine_scale
    scanned, own, count = sessions[search.field], sessions[found.rows], len(found.index.arcs.rows)
    above = np.bincount(scanned, search.field_cosines - mean, count)[own]
    return above / spread / (np.bincount(scanned, minlength=count)[own] + 1)


def session_words(found: Candidates) -> Floats | None:
    """The query's words in the best match of its session."""
    search, sessions = found.search, found.index.sessions
    if not search.matches.terms:
        return None
    rows = search.matches.row[search.allowed[search.matches.row]]
    if len(search.echoes):
        rows = rows[~np.isin(rows, search.echoes)]
    best = np.zeros(len(found.index.arcs.rows), np.float32)
    np.maximum.at(best, sessions[rows], search.bm25[rows])
    return best[sessions[found.rows]] * float(found.search.term_weights.sum())


def same_state(found: Candidates) -> Numbers | None:
    """Made in the state that the asking session is in."""
    if found.query.state is None:
        return None
    states = found.index.labels(state_of)
    return np.where(states.values[found.rows] == states.numbers.get(found.query.state, -1), 1.0, 0.0)
