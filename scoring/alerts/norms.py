"""A subject's recent runs set the limits of its next one. No labels are needed.

A run's *drag* is its fruitless and reworked steps, and a fraction of all its steps. Its limit is an order
statistic of earlier runs' drag, as in conformal prediction, at the rank that the alarm's other rules leave.
"""

from statistics import median
from zlib import crc32

from emotrace.schemas.stored.tracker import Limits, Marks, Norms, PastRun, Tracker
from emotrace.scoring.steps.progress import FRUITLESS, Judgement

KEPT_RUNS, FEWEST_RUNS = 200, 20
# The limits are worked out again when this share of the runs is new.
_NEW_SHARE = 0.03
# The shares of sound runs that may alert: in all, and for a bad patch that they go on to outlive.
RATE, _PATCH_RATE = 0.04, 0.015
# Whatever a subject is used to, a blatant loop alerts, and a handful of bad steps is no drag.
_MOST_PATIENCE, _LEAST_DRAG, _FEWEST_SETBACKS = 2.5, 8.0, 3
_DRAG_OF_A_STEP = 0.2
_LEFT_AFTER_A_TURN = 0.9
# With no history, this much drag is half the pressure that would alert, and none is all of it.
_HALF_DRAG = 100.0
# A bad patch is outlived by this many fruitful steps.
_OUTLIVED = 8
# A run is costly at this many times the median, if it is also past nearly all earlier runs.
_COSTLY_TIMES, _COSTLY_QUANTILE, _FEWEST_COSTLY_STEPS = 3, 0.95, 20


def add_drag(marks: Marks, limits: Limits | None, judged: Judgement, pressure: float) -> float:
    """Add a step that brought `pressure`, and return the pressure of the run's drag.

    That reaches 1 only on a setback, so length alone never alerts.
    """
    verdict = judged.verdict
    if verdict != "waited":
        marks.drag += _DRAG_OF_A_STEP
    if judged.reworks or (verdict in FRUITLESS and verdict != "no_match" and verdict != "reminded"):
        marks.drag += 1
        marks.setbacks += 1
        setback = marks.setbacks >= _FEWEST_SETBACKS
        if setback:
            marks.worst_drag = max(marks.worst_drag, marks.drag)
    else:
        setback = False
    if pressure > marks.patch:
        marks.patch, marks.since_patch = pressure, 0
    elif verdict == "new":
        marks.since_patch += 1
        if marks.since_patch == _OUTLIVED:
            marks.outlived = marks.patch
    if limits is None:
        return marks.drag / (marks.drag + _HALF_DRAG)
    return marks.drag / limits.drag if setback else min(marks.drag / limits.drag, 0.99)


def ease_drag(marks: Marks) -> None:
    """A person has spoken, and may have set a new task."""
    marks.drag *= _LEFT_AFTER_A_TURN


def remember_run(norms: Norms, session: str, tracker: Tracker) -> None:
    """Add a finished run, in place of what was known of it."""
    if not tracker.steps:
        return
    marks = tracker.marks
    looping = tracker.stuck and marks.patch >= 1
    sound = tracker.outcome == "success" or (tracker.outcome != "failure" and not looping)
    run = PastRun(
        sound, tracker.was_stuck, marks.patch, marks.outlived, marks.worst_drag,
        tracker.steps, tracker.tokens, tracker.cost,
    )  # fmt: skip
    name = crc32(session.encode())
    norms.runs.pop(name, None)
    norms.runs[name] = run
    if len(norms.runs) > KEPT_RUNS:
        del norms.runs[next(iter(norms.runs))]
    norms.added += 1
    if norms.added >= _NEW_SHARE * len(norms.runs):
        norms.limits, norms.added = None, 0


def erase_run(norms: Norms, session: str) -> bool:
    """Whether it was there."""
    if norms.runs.pop(crc32(session.encode()), None) is None:
        return False
    norms.limits = None
    return True


def limits_of(norms: Norms) -> Limits | None:
    """None until there are enough sound runs: those that neither reported failure nor ended in a loop."""
    if norms.limits is None and len(norms.runs) >= FEWEST_RUNS:
        runs = norms.runs.values()
        if len(sound := [run for run in runs if run.sound]) >= FEWEST_RUNS:
            patience = _patience(sound)
            norms.limits = Limits(
                patience,
                _drag_limit(sound, patience),
                max(_costly([run.steps for run in runs]), _FEWEST_COSTLY_STEPS),
                _costly([run.tokens for run in runs if run.tokens]),
                _costly([run.cost for run in runs if run.cost]),
            )
    return norms.limits


def overspent(tracker: Tracker, limits: Limits) -> str | None:
    """Says so if the run is costly: by dollars where they are reported, else by tokens, else by steps."""
    if limits.cost and tracker.cost:
        spent, limit, words = tracker.cost, limits.cost, "has cost ${:,.2f}"
    elif limits.tokens and tracker.tokens:
        spent, limit, words = tracker.tokens, limits.tokens, "has used {:,} tokens"
    else:
        spent, limit, words = tracker.steps, limits.steps, "has taken {:,} steps"
    if spent <= limit:
        return None
    return f"the run {words.format(spent)}, over {_COSTLY_TIMES} times the median of this subject's runs"


def _patience(runs: list[PastRun]) -> float:
    """What the default limits are multiplied by."""
    outlived = sorted((run.outlived for run in runs), reverse=True)
    return min(max(outlived[int(_PATCH_RATE * len(runs))] + 1e-6, 1.0), _MOST_PATIENCE)


def _drag_limit(runs: list[PastRun], patience: float) -> float:
    drags = sorted((run.drag for run in runs if run.patch < patience), reverse=True) or [0.0]
    allowed = RATE * (len(runs) + 1)
    # Alerts beyond the allowance are paid back, so that the rate holds over the runs that are kept.
    rank = allowed - (len(runs) - len(drags)) - max(sum(run.alerted for run in runs) + 1 - allowed, 0) * 2
    if rank < 1:
        return max(drags[0] * (1 + min(1 - rank, 2) / 4), _LEAST_DRAG)
    return max(drags[int(rank) - 1] + 1e-6, _LEAST_DRAG)


def _costly(amounts: list[float]) -> float:
    """0 where too few runs report the amount."""
    if len(amounts) < FEWEST_RUNS:
        return 0.0
    amounts.sort()
    return max(_COSTLY_TIMES * median(amounts), amounts[int(_COSTLY_QUANTILE * len(amounts))])
