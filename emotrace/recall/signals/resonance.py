"""Activation that spreads along links from the memories nearest to the query."""

import numpy as np

from emotrace.recall.candidates import Candidates
from emotrace.recall.index.columns import Rows, highest
from emotrace.recall.index.subject import SubjectIndex
from emotrace.scoring.affect.links import spread
from emotrace.scoring.vectors import Numbers

SEEDS = 5
# A fixed strategy scores every memory, and activation spreads among this many of the nearest.
_REACH = 250


def resonance(found: Candidates) -> Numbers | None:
    if found.search.vector is None:
        return None
    index, tiebreaks = found.index, found.index.tiebreaks[found.rows]
    near = highest(found.cosines, _REACH, tiebreaks)
    memories = [index.at(row) for row in found.rows[near].tolist()]
    places = {memory.id: place for place, memory in enumerate(memories)}
    links = [
        (place, places[link.target], link.strength)
        for place, memory in enumerate(memories)
        if memory.imprint
        for link in memory.imprint.links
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
    imprints = [index.at(row).imprint for row in rows.tolist()]
    targets = [link.target for imprint in imprints if imprint for link in imprint.links]
    return np.array([index.rows[target] for target in targets if target in index.rows], np.intp)
