"""Closeness of a memory's affect to the query's. Labels are strong evidence and estimates weak."""

import numpy as np

from emotrace.recall.affect.measures import AFFECT
from emotrace.recall.candidates import Candidates
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.vectors import Numbers

_WIDTH = 0.4
# The closeness of two unrelated memories, so that having no affect is neither good nor bad.
_BY_CHANCE = 0.35


def supplied_affect(found: Candidates) -> Numbers | None:
    """How near its affect is to the request's, where its producer labelled it."""
    closeness = _closeness(found) if found.query.affect_supplied else None
    return None if closeness is None else closeness * found.column(_supplied)


def estimated_affect(found: Candidates) -> Numbers | None:
    """How near its affect is to the request's, where it was estimated from the text."""
    closeness = _closeness(found)
    return (
        None if closeness is None else closeness * (1 - found.column(_supplied) * found.query.affect_supplied)
    )


def _closeness(found: Candidates) -> Numbers | None:
    """Over the axes that both have; 0 for a memory with none."""
    affect = found.query.affect
    if affect is None:
        return None
    axes = zip(AFFECT, (affect.valence, affect.arousal, affect.dominance), strict=True)
    gaps = np.array([found.column(axis) - value for axis, value in axes if value is not None])
    if not len(gaps):
        return None
    shared = (~np.isnan(gaps)).sum(axis=0)
    distances = np.sqrt(np.nansum(gaps**2, axis=0) / np.maximum(shared, 1))
    closeness: Numbers = (np.exp(-distances / _WIDTH) - _BY_CHANCE) * (shared > 0)
    return closeness


def _supplied(memory: Memory) -> float:
    return memory.supplied
