"""Calibrate the alarm, and measure it beside the fixed rules on tasks that it has not seen."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from emotrace.errors import EmotraceError
from emotrace.offline.fleet import LabelledRun
from emotrace.scoring.alerts.calibration import Calibration
from emotrace.scoring.alerts.fitting import FOLDS, Run, first_alert, fit, split_by_task
from emotrace.scoring.alerts.margins import allowed_alarms, threshold_for

_RESAMPLES = 500
# The threshold should rest on at least this many successful runs that pass it.
_FIRM_ALARMS = 5


class Share(Struct):
    """With a 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


class Measure(Struct):
    """`saved` is the share of failed runs' steps after the first alert."""

    saved: Share
    false_alarms: Share


class Report(Struct):
    successes: int
    failures: int
    tasks: int
    false_alarms: float
    # The step at which the step cap alerts.
    step_cap: int
    alarms: dict[str, Measure]
    warnings: list[str]


def calibrate_and_compare(runs: Sequence[LabelledRun], false_alarms: float) -> tuple[Calibration, Report]:
    successes, tasks = sum(run.success for run in runs), len({run.task for run in runs})
    if not 0 < successes < len(runs):
        raise EmotraceError(
            f"calibration needs runs that succeeded and runs that failed, and there are {successes} and "
            f'{len(runs) - successes}; give each session an event of kind "outcome"'
        )
    # By identity of run: the index of the step that alerts. Tasks with nothing to fit on get no alert.
    calibrated: dict[int, int | None] = {}
    for seen, unseen in split_by_task(runs):
        if any(run.success for run in seen):
            calibration = fit(seen, false_alarms)
            calibrated |= {id(run): first_alert(calibration, run) for run in unseen}
    alerts: Mapping[str, list[int | None]] = {
        "calibrated": [calibrated.get(id(run)) for run in runs],
        "default": [run.default for run in runs],
        "step cap": step_caps(runs, false_alarms),
        "repetition rules": [run.repetition for run in runs],
    }
    report = Report(
        successes,
        len(runs) - successes,
        tasks,
        false_alarms,
        _step_cap(runs, false_alarms),
        {name: measure(runs, steps) for name, steps in alerts.items()},
        _warnings(successes, tasks, false_alarms),
    )
    return fit(runs, false_alarms), report


def step_caps(runs: Sequence[Run], false_alarms: float) -> list[int | None]:
    """The index of the step at which each run reaches a cap tuned on other tasks."""
    capped: dict[int, int] = {}
    for seen, unseen in split_by_task(runs):
        if any(run.success for run in seen):
            cap = _step_cap(seen, false_alarms)
            capped |= {id(run): cap - 1 for run in unseen if len(run.features) >= cap}
    return [capped.get(id(run)) for run in runs]


def measure(runs: Sequence[Run], alerts: Sequence[int | None]) -> Measure:
    """`alerts` holds the index of the step at which each run first alerts."""
    task = np.unique([run.task for run in runs], return_inverse=True)[1]
    success = np.array([run.success for run in runs])
    steps = np.array([len(run.features) for run in runs])
    alerted = np.array([step is not None for step in alerts])
    after = (steps - 1 - np.array([step or 0 for step in alerts])) * alerted
    saved = _share(np.bincount(task, after * ~success), np.bincount(task, steps * ~success))
    false_alarms = _share(np.bincount(task, alerted & success), np.bincount(task, success))
    if false_alarms.value == 0:
        # Resampling zeros gives only zeros, so this is the exact binomial bound.
        false_alarms.high = round(1 - 0.025 ** (1 / max(int(success.sum()), 1)), 4)
    return Measure(saved, false_alarms)


def report_lines(report: Report) -> Iterator[str]:
    yield f"{report.successes:,} successful and {report.failures:,} failed runs of {report.tasks:,} tasks."
    yield f"Fitted for at most {report.false_alarms:.1%} false alarms, and measured on tasks left out."
    yield "Intervals are 95%.\n"
    yield f"{'Alarm':20}{'Steps of failed runs saved':30}Successful runs alerted"
    for name, result in report.alarms.items():
        label = f"{name} ({report.step_cap})" if name == "step cap" else name
        yield f"{label:20}{result.saved!s:30}{result.false_alarms}"


def _share(parts: NDArray[Any], wholes: NDArray[Any]) -> Share:
    """The ratio of two sums over tasks, with an interval from resampling the tasks."""
    random = np.random.default_rng(0)
    picks = (random.integers(len(parts), size=len(parts)) for _ in range(_RESAMPLES))
    low, high = np.quantile([parts[p].sum() / max(wholes[p].sum(), 1) for p in picks], [0.025, 0.975])
    return Share(*(round(float(x), 4) for x in (parts.sum() / max(wholes.sum(), 1), low, high)))


def _step_cap(runs: Sequence[Run], false_alarms: float) -> int:
    """The first step that few enough successful runs reach, with the same margin as the risk score."""
    good = [run for run in runs if run.success]
    lengths = np.array([len(run.features) for run in good], dtype=np.float64)
    # Lengths are whole numbers, so a threshold between two is as safe as promised only if it is rounded up.
    return int(threshold_for(lengths, [run.task for run in good], false_alarms) + 0.999) + 1


def _warnings(successes: int, tasks: int, rate: float) -> list[str]:
    warnings = []
    allowed = allowed_alarms(successes, rate)
    if allowed < _FIRM_ALARMS:
        effect = "the rate is not assured" if allowed < 0 else "the threshold rests on a handful of runs"
        warnings.append(
            f"too few successful runs ({successes:,}) for {rate:.1%} false alarms, so {effect}; "
            f"gather about {round(8 / rate):,}, or keep the default alarm"
        )
    if tasks < FOLDS:
        warnings.append(
            f"too few tasks ({tasks}) to tell how the alarm does on new ones; "
            "if the runs do differ in task, say how with --task-pattern or --task-field"
        )
    return warnings
