"""Keeping score of learned weights against the defaults, on each piece of feedback before it is learned."""

import math

import numpy as np

from emotrace.schemas.stored.learning import Guard
from emotrace.scoring.vectors import Numbers

# The score is of about the last hundred observations.
_FADING = 0.99
_WORSE = -1.0
_BETTER = 3.0


def record(guard: Guard, learned: Numbers, default: Numbers, useful: Numbers, others: Numbers) -> None:
    gain = _reciprocal_rank(learned, useful, others) - _reciprocal_rank(default, useful, others)
    guard.gain = _FADING * guard.gain + gain
    guard.squares = _FADING**2 * guard.squares + gain * gain


def lead(guard: Guard) -> float:
    """In standard errors. One unlucky observation is not enough to fall back."""
    return guard.gain / math.sqrt(guard.squares + 1)


def falls_back(guard: Guard) -> bool:
    return lead(guard) < _WORSE


def trust(guard: Guard) -> float:
    """0 while the lead could be luck, rising to 1 once it is clear."""
    return min(max(lead(guard) - _BETTER + 1, 0.0), 1.0)


def _reciprocal_rank(weights: Numbers, useful: Numbers, others: Numbers) -> float:
    ahead = (others @ weights > (useful @ weights)[:, None]).sum(axis=1)
    return float(np.mean(1 / (1 + ahead)))
