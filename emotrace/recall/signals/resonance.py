"""Activation that spreads along links from the memories nearest to the query."""

import numpy as np

from emotrace.recall.affect.associations import links_of
from emotrace.recall.candidates import Candidates
from emotrace.recall.index.columns import Rows, highest
from emotrace.recall.index.subject import SubjectIndex
from emotrace.scoring.affect.links import spread
from emotrace.scoring.vectors import Numbers

SEEDS = 5
# A fixed strategy scores every memory, and activation spreads among this many of the nearest.
_REACH = 250


def resonance(found: Candidates) -> Numbers | None:
    """Activation that reaches it along one or two links from the memories nearest to the query."""
    if found.search.vector is None:
        return None
    index, tiebreaks = found.index, found.index.tiebreaks[found.rows]
    near = highest(found.cosines, _REACH, tiebreaks)
    memories = [index.at(row) for row in found.rows[near].tolist()]
    places = {memory.id: place for place, memory in enumerate(memories)}
    links = [
        (place, places[link.target], link.strength)
        for place, memory in enumerate(memories)
        for link in links_of(index, memory)
        if link.target in places
    ]
    if not links:
        return None
    cosines = found.cosines[near]
    best = highest(cosines, SEEDS, tiebreaks[near])
    received = spread({place: max(0.0, float(cosines[place])) for place in best.tolist()}, links)
    activation = np.zeros(len(found.rows))
    activation[near[list(received)]] = list(received.values())
    return activation


def linked(index: SubjectIndex, rows: Rows) -> Rows:
    """The rows that these rows' links lead to, so that an associate can be recalled without looking alike."""
    links = (link for row in rows.tolist() for link in links_of(index, index.at(row)))
    return np.array([index.rows[link.target] for link in links], np.intp)
