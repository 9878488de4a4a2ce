"""One online step of pairwise logistic ranking, with a Gaussian belief about each weight."""

import numpy as np

from emotrace.scoring.vectors import Numbers

# The share of feedback that is taken to be wrong, and the least that is believed of any piece.
_WRONG = 0.2
_LEAST_BELIEF = 0.3


def pairwise_step(
    weights: Numbers, variances: Numbers, useful: Numbers, others: Numbers
) -> tuple[Numbers, Numbers]:
    """How far to move the weights so that each useful row outscores the others, and the precision gained.

    It is a Newton step, so signals that say the same thing share one move and do not each make it.

    >>> step, _ = pairwise_step(np.zeros(2), np.ones(2), np.array([[1.0, 0.0]]), np.array([[0.0, 1.0]]))
    >>> np.sign(step)
    array([ 1., -1.])
    """
    gaps = useful[:, None] - others
    margins = np.clip(gaps @ weights, -30, 30)
    # However many pairs a useful memory loses, it counts as one mistake.
    lost = 1 / (1 + np.exp(margins))
    lost /= np.maximum(lost.sum(axis=1, keepdims=True), 1)
    expected = (1 - _WRONG) / (1 + np.exp(-margins).sum(axis=1, keepdims=True))
    belief = np.maximum(expected / (expected + _WRONG / (len(others) + 1)), _LEAST_BELIEF)
    pulls = (lost * belief).ravel() / np.sqrt(len(useful))
    gaps = gaps.reshape(len(pulls), -1)
    curvature = (gaps.T * pulls) @ gaps / 2
    step: Numbers = np.linalg.solve(curvature + np.diag(1 / variances), pulls @ gaps)
    return step, curvature.diagonal()
