"""How use changes a memory's affect, and how use and look-alikes move its vector. Its text never changes.

Affect follows the emotional-memory library, and vectors follow VividEmbed.
"""

import math

import numpy as np

from emotrace.schemas.events import Affect
from emotrace.scoring.vectors import Floats, Int8s, unit

# Seconds after a confirmed recall in which a memory's affect can change.
LABILE = 300
LOOK_ALIKE = 0.92
_LARGE_ERROR = 0.3
_PUSH = 0.015


def reconsolidated(expected: Affect, felt: Affect) -> Affect:
    """Move a memory's affect toward what was felt on recalling it, if the two are far apart.

    >>> reconsolidated(Affect(-0.8), Affect(-0.6)).valence, reconsolidated(Affect(-0.8), Affect(0.7)).valence
    (-0.8, -0.35)
    """
    old = (expected.valence, expected.arousal, expected.dominance)
    new = (felt.valence, felt.arousal, felt.dominance)
    gaps = [0.0 if a is None or b is None else b - a for a, b in zip(old, new, strict=True)]
    error = math.hypot(*gaps)
    if error <= _LARGE_ERROR:
        return expected
    share = min(0.2 * error, 0.5)
    return Affect(*(a if a is None else round(a + share * gap, 4) for a, gap in zip(old, gaps, strict=True)))


def drifted(row: Int8s, query: Floats, uses: int) -> Int8s:
    """v′ = αv + (1 − α)q, with α rising from 0.98 to 0.995 with use, and only if cos(v, q) > 0.5.

    >>> row = np.array([127, 127], dtype=np.int8)
    >>> drifted(row, np.array([1.0, 0.0]), uses=0), drifted(row, np.array([-1.0, 0.0]), uses=0)
    (array([127, 124], dtype=int8), array([127, 127], dtype=int8))
    """
    vector, query = unit(row.astype(np.float32)), unit(query)
    if vector @ query <= 0.5:
        return row
    alpha = min(0.995, 1 - 0.02 * 0.9**uses)
    return _dithered(alpha * vector + (1 - alpha) * query, uses)


def separated(older: Int8s, newer: Int8s, seed: int) -> Int8s:
    """Push a vector 0.015 away from a newer one that looks too much like it.

    >>> separated(np.array([127, 100], dtype=np.int8), np.array([127, 120], dtype=np.int8), seed=0)
    array([127,  97], dtype=int8)
    """
    vector = unit(older.astype(np.float32))
    return _dithered(vector + _PUSH * unit(vector - unit(newer.astype(np.float32))), seed)


def _dithered(vector: Floats, seed: int) -> Int8s:
    # These moves are smaller than one int8 step, so plain rounding would undo them. An even spread of
    # thresholds (multiples of the golden ratio) keeps them on average, and is the same on every replay.
    thresholds = (np.arange(len(vector)) + seed * 17) * 0.618_033_988_75 % 1
    scaled = vector.astype(np.float64) / np.abs(vector).max() * 127
    row: Int8s = np.floor(scaled + thresholds).astype(np.int8)
    return row
