"""Fit the risk score to a fleet's labelled runs.

The score is linear in `FEATURES`. Read as the log-odds of alerting at each step, it gives an expected share
of steps saved and of false alarms, and gradient ascent trades the one against the other. A fleet has few
successful runs that come near an alert, so the weights are held close to a start that suits most agents.
"""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from emotrace.scoring.alerts.calibration import Calibration
from emotrace.scoring.alerts.margins import Doubles, allowed_alarms, threshold_for
from emotrace.scoring.alerts.risk import FEATURES

Indexes = NDArray[np.int64]

FOLDS = 5

_START = {
    "worst_strain": 4.0,
    "steps": 1.2,
    "new": -1.6,
    "repeat": 6.0,
    "same_failure": 1.6,
    "same_error": 0.8,
    "nothing": 0.8,
    "reworded": 0.6,
    "blank": 0.8,
    "override": 1.0,
}
_START_WEIGHTS = np.array([_START.get(name, 0.0) for name in FEATURES])
# Where successes are too few to assure the rate, the alarm is no more eager than about the default one.
_CAUTIOUS_THRESHOLD = 9.0
# Divided by the number of successful runs.
_PULL_TO_START = 40.0
# The share of steps that using up all of the allowed false alarms must save, to be worth it.
_PRICE = 0.075
_ROUNDS, _LEARNING_RATE = 60, 0.1


class Run(Struct):
    """A finished run: a row of `FEATURES` for each of its steps."""

    task: str
    success: bool
    features: Doubles


def fit(runs: Sequence[Run], false_alarms: float) -> Calibration:
    """Needs a successful run. The threshold comes from scores of runs whose task the weights had not seen."""
    peaks, tasks = [], []
    for seen, unseen in split_by_task(runs):
        weights, bias = _ascend(seen, false_alarms)
        for run in unseen:
            if run.success:
                peaks.append((run.features @ weights).max(initial=0.0) + bias)
                tasks.append(run.task)
    weights, bias = _ascend(runs, false_alarms)
    threshold = threshold_for(np.array(peaks), tasks, false_alarms) - bias
    if allowed_alarms(len(peaks), false_alarms) < 0:
        threshold = max(threshold, _CAUTIOUS_THRESHOLD)
    return Calibration(
        weights=dict(zip(FEATURES, weights.tolist(), strict=True)),
        threshold=threshold,
        false_alarms=false_alarms,
        successes=len(peaks),
        failures=len(runs) - len(peaks),
    )


def first_alert(calibration: Calibration, run: Run) -> int | None:
    """The index of the first step whose risk passes the threshold."""
    risks = run.features @ np.array([calibration.weights.get(name, 0) for name in FEATURES])
    return next(iter(np.flatnonzero(risks > calibration.threshold).tolist()), None)


def split_by_task(runs: Sequence[Run]) -> list[tuple[list[Run], list[Run]]]:
    """Each fold as the runs outside it and the runs in it. The order of `runs` does not matter."""
    tasks = sorted({run.task for run in runs}, key=lambda task: sha256(task.encode()).digest())
    fold_of = {task: index % FOLDS for index, task in enumerate(tasks)}
    return [
        (
            [run for run in runs if fold_of[run.task] != fold],
            [run for run in runs if fold_of[run.task] == fold],
        )
        for fold in range(min(FOLDS, len(tasks)))
    ]


def _ascend(runs: Sequence[Run], false_alarms: float) -> tuple[Doubles, float]:
    """Weights by Adam, and a bias that makes the scores of different fits comparable."""
    runs = [run for run in runs if len(run.features)]
    success = np.array([run.success for run in runs], dtype=bool)
    if success.all() or not success.any():
        return _START_WEIGHTS, 0.0
    rows = np.concatenate([run.features for run in runs])
    lengths = np.array([len(run.features) for run in runs])
    starts = np.cumsum(lengths) - lengths
    first, last = np.repeat(starts, lengths), np.repeat(starts + lengths - 1, lengths)
    saving = (last - np.arange(len(rows))) / lengths[~success].sum()
    worth = np.where(np.repeat(success, lengths), -_PRICE / false_alarms / success.sum(), saving)

    mean, spread = rows.mean(axis=0), np.maximum(rows.std(axis=0), 0.25)
    mean[-1] = 0.0
    # The last column, which is not fitted, gives its place to the bias.
    design = np.column_stack([((rows - mean) / spread)[:, :-1], np.ones(len(rows))]).astype(np.float32)
    peaks = np.maximum.reduceat(rows @ _START_WEIGHTS, starts)[success]
    start = np.append(
        (_START_WEIGHTS * spread)[:-1], _START_WEIGHTS @ mean - np.quantile(peaks, 1 - false_alarms)
    )
    pull = np.append(np.full(len(start) - 1, _PULL_TO_START / success.sum()), 0.0)

    point, momentum, energy = start.copy(), np.zeros(len(start)), np.zeros(len(start))
    for done in range(1, _ROUNDS + 1):
        slopes = _slopes(design @ point.astype(np.float32) + rows[:, -1], worth, first, last)
        gradient = slopes.astype(np.float32) @ design - pull * (point - start)
        momentum, energy = 0.8 * momentum + 0.2 * gradient, 0.99 * energy + 0.01 * gradient**2
        direction = momentum / (1 - 0.8**done) / (np.sqrt(energy / (1 - 0.99**done)) + 1e-8)
        point += _LEARNING_RATE * (1 - 0.9 * done / _ROUNDS) * direction
    weights = np.append((point / spread)[:-1], 1.0)
    peaks = np.sort(np.maximum.reduceat(rows @ weights, starts)[success])
    return weights, -float(peaks[len(peaks) * 3 // 4 :].mean())


def _slopes(scores: Doubles, worth: Doubles, first: Indexes, last: Indexes) -> Doubles:
    """How the expected worth of the first alerts moves with each step's score.

    `first` and `last` hold, for each step, the indexes of its run's first and last.
    """
    hazard = np.logaddexp(0.0, scores)
    alerts_here = -np.expm1(-hazard)
    before = np.cumsum(hazard) - hazard
    expected = worth * np.exp(before[first] - before) * alerts_here
    so_far = np.cumsum(expected)
    slopes: Doubles = expected * (1 - alerts_here) - alerts_here * (so_far[last] - so_far)
    return slopes
