"""The four spaces: what was said, how its session went, the steps that it took, and its context."""

import numpy as np

from emotrace.recall.candidates import Candidates
from emotrace.recall.index.arcs import CONTEXT_FIELDS
from emotrace.scoring.vectors import Floats


def semantic(found: Candidates) -> Floats:
    """The cosine between the query and its closest passage."""
    return found.cosines


def emotional(found: Candidates) -> Floats | None:
    """How alike its session and the asking session went, by their trajectories of states."""
    trajectory = found.query.trajectory
    if trajectory is None:
        return None
    return found.index.arcs.trajectories.cosines(trajectory, found.index.sessions[found.rows])


def process(found: Candidates) -> Floats | None:
    """How alike the steps of its session and of the asking session are."""
    steps = found.query.process
    return (
        None if steps is None else found.index.arcs.processes.cosines(steps, found.index.sessions[found.rows])
    )


def context(found: Candidates) -> Floats | None:
    """The share of the query's context that the memory's session had too."""
    given = {name: label for name in CONTEXT_FIELDS if (label := getattr(found.query.context, name))}
    if not given:
        return None
    same = [found.index.arcs.contexts[name].equals(label) for name, label in given.items()]
    shares: Floats = np.mean(same, axis=0, dtype=np.float32)
    return shares[found.index.sessions[found.rows]]
