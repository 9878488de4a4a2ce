"""Set a threshold that keeps false alarms below a chosen rate on new runs, despite sampling error.

This is the training-conditional bound of split conformal prediction: the threshold is an order statistic of
successful runs' highest scores, at a rank that the binomial distribution gives. Whole ranks would waste
much of a small fleet's allowance, so it is interpolated between two, as for a quantile's confidence bound.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

# The chance that the rate of false alarms on new tasks is no more than the one chosen.
ASSURANCE = 0.75
# However many runs there are, a fleet drifts, so some of the rate is always held back.
_MOST_SPENT = 0.8


def threshold_for(peaks: Doubles, tasks: Sequence[str], rate: float) -> float:
    """A score that few enough of successful runs' `peaks` pass; with too few runs, well above all."""
    highest = np.sort(peaks)[::-1]
    allowed = allowed_alarms(len(peaks), rate)
    if allowed < 0:
        return float(highest[0] + 2 * peaks.std()) + 1e-6
    # Sampling error, and so the margin, grows with the root of the design effect.
    expected = rate * len(peaks)
    clustering = _design_effect(peaks > highest[int(expected)], tasks)
    rank = min(expected - (expected - allowed) * math.sqrt(clustering), _MOST_SPENT * expected)
    return float(np.interp(rank, np.arange(len(highest)), highest)) + 1e-6


def allowed_alarms(runs: int, rate: float) -> float:
    """The most alarms in `runs` independent runs that still show the true rate to be below `rate`.

    The fraction is the share of one more alarm that the assurance can spare. Below 0, nothing can be shown.

    >>> [round(allowed_alarms(runs, 0.05), 2) for runs in (20, 28, 162)]
    [-0.3, 0.03, 5.62]
    """
    chance = 0.0
    for count in range(runs):
        ways = math.lgamma(runs + 1) - math.lgamma(count + 1) - math.lgamma(runs - count + 1)
        exactly = math.exp(ways + count * math.log(rate) + (runs - count) * math.log1p(-rate))
        if chance + exactly > 1 - ASSURANCE:
            return count - 1 + (1 - ASSURANCE - chance) / exactly
        chance += exactly
    return runs - 1


def _design_effect(alerted: NDArray[np.bool_], tasks: Sequence[str]) -> float:
    """How many runs are worth one independent run, given that runs of one task tend to alert together."""
    residuals = alerted - alerted.mean()
    by_task = np.bincount(np.unique(tasks, return_inverse=True)[1], residuals)
    excess = float(by_task @ by_task) / max(float(residuals @ residuals), 1e-12) - 1
    # From a few alerts the estimate is mostly noise, so it is shrunk toward none.
    alerts = int(alerted.sum())
    return 1 + max(excess, 0.0) * alerts / (alerts + 10)
