"""Instructions and preferences. They bear on a later request that shares few of their words."""

import numpy as np

from emotrace.recall.candidates import Candidates
from emotrace.recall.index.subject import Measure
from emotrace.recall.turns import instructs, prefers, tells_change
from emotrace.scoring.vectors import Numbers

# How far below the closest of its kind a cosine is when it counts for a third as much.
_WIDTH = 0.15


def instruction(found: Candidates) -> Numbers | None:
    """A standing instruction, as "always give me the cost": 1 for the one closest to the query."""
    return None if found.search.intent.tense != "present" else _closest(found, instructs)


def instruction_for_request(found: Candidates) -> Numbers | None:
    """A standing instruction, where the query asks for help and not for a fact."""
    return _closest(found, instructs) if found.search.intent.request else None


def preference(found: Candidates) -> Numbers | None:
    """A stated preference, where the query asks for help: 1 for the one closest to the query."""
    return _closest(found, prefers) if found.search.intent.request else None


def change(found: Candidates) -> Numbers | None:
    """It says that something has changed, where the query asks for a present value."""
    search = found.search
    if search.vector is None or search.intent.tense != "present" or search.intent.request:
        return None
    values: Numbers = found.column(tells_change) * found.window_standouts[0]
    return values if values.any() else None


def _closest(found: Candidates, kind: Measure) -> Numbers | None:
    search, marked = found.search, found.column(kind)
    if search.vector is None or not marked.any():
        return None
    best = search.field_cosines[found.index.column(kind)[search.field] == 1].max(initial=-1)
    values: Numbers = marked * np.exp(np.minimum(found.cosines - best, 0) / _WIDTH)
    return values
