"""The stuck alarm: fruitless steps add strain, progress takes it away, and too much of it is `stuck`.

Each sign of trouble is given as a pressure, which is 1 at its default limit.
"""

from collections.abc import Mapping

from emotrace.schemas.stored.tracker import Strain
from emotrace.scoring.steps.progress import FRUITFUL, Judgement

# A new error is exploration and costs little; meeting it again costs most.
STRAIN = {
    "failed": 0.7,
    "same_error": 2.0,
    "same_failure": 2.0,
    "nothing": 1.2,
    "empty": 0.6,
    "stale": 1.6,
    "repeat": 1.4,
    "polled": 0.6,
    "no_match": 0.2,
    "failed_too": 0.3,
    "reminded": 0.6,
}
LIMIT = 2.95
# An agent that has got somewhere, or that reasons between its calls, usually gets out of a bad patch.
_TRUST_PER_STEP, _MOST_TRUST, _TRUST_IN_REASONING = 0.15, 3.0, 3.0
# More for a failure that it is trying to work round, which is how a fumble differs from a loop.
_TRUST_TO_TRY, _MOST_TRUST_TO_TRY = 0.8, 1.8
# With fewer fruitful steps than this, and no reasoning, one output three times running is a loop.
_FEW = 8
_LEFT_AFTER_PROGRESS = 0.4
# Seen this often, these are a loop however far the agent is trusted: with work between, and with none.
_TOO_OFTEN = {"same_failure": (4, 3), "same_error": (5, 5), "said_again": (3, 3), "repeat": (4, 4)}
VARIANTS, RETESTS = 5, 6
# Rework holds steps that look fruitful, so it takes more than this many in a row to end it.
_GAINS_IN_REWORK = 5
# One retry of a failure never alerts.
_ONE_RETRY = 0.9


def add_step(strain: Strain, judged: Judgement, tool: str, budgets: Mapping[str, int]) -> float:
    """Add a step, and return the pressure that it brings. A tool's budget replaces the other limits."""
    verdict = judged.verdict
    if verdict == "neutral" or verdict == "cancelled":
        strain.reasons = strain.reasons or not tool
        return 0.0
    if verdict in FRUITFUL:
        strain.level = 0.0 if verdict == "recovered" else strain.level * _LEFT_AFTER_PROGRESS
        strain.fruitful, strain.gains, strain.losses = strain.fruitful + 1, strain.gains + 1, 0
        if verdict != "new" or strain.gains > strain.loop_gains:
            strain.loop_gains = 0
        strain.spent.pop(tool, None)
        return 0.0
    if verdict != "waited":
        if judged.times >= 3 and judged.failed and verdict != "reminded":
            strain.loop_gains = max(strain.loop_gains, strain.gains)
        strain.gains, strain.losses, strain.only_talking = 0, strain.losses + 1, not tool
    if tool in budgets:
        strain.spent[tool] = strain.spent.get(tool, 0) + 1
        return strain.spent[tool] / (budgets[tool] + 1) if budgets[tool] >= 0 else 1.0
    pressure = 0.0
    if verdict in STRAIN:
        strain.level += STRAIN["failed" if verdict.startswith("same") and not judged.looping else verdict]
        pressure = strain_pressure(strain, judged.failed and verdict != "same_failure")
        if judged.failed and strain.losses <= 2:
            pressure = min(pressure, _ONE_RETRY)
    if verdict in _TOO_OFTEN:
        times = min(judged.times, strain.losses + 1) if verdict == "repeat" else judged.times
        pressure = max(pressure, (times - 1) / (_TOO_OFTEN[verdict][judged.looping] - 1))
    if (
        judged.third_alike
        and verdict in ("repeat", "stale")
        and not strain.reasons
        and strain.fruitful < _FEW
    ):
        pressure = max(pressure, 1.0)
    if judged.variants > 1 or judged.retests > 1:
        rework = max((judged.variants - 1) / (VARIANTS - 1), (judged.retests - 1) / (RETESTS - 1))
        if rework >= 1:
            hold(strain)
        pressure = max(pressure, rework)
    return pressure


def strain_pressure(strain: Strain, tries_another_way: bool = True) -> float:
    trust = min(strain.fruitful * _TRUST_PER_STEP, _MOST_TRUST) + _TRUST_IN_REASONING * strain.reasons
    if tries_another_way:
        trust += min(strain.fruitful * _TRUST_TO_TRY, _MOST_TRUST_TO_TRY)
    return strain.level / (LIMIT + trust)


def risk_of(pressure: float) -> float:
    """From 0 to 1, and a half at the limit.

    >>> risk_of(0), risk_of(1), risk_of(3)
    (0.0, 0.5, 0.75)
    """
    return int(1000 * pressure / (1 + pressure)) / 1000


def hold(strain: Strain) -> None:
    strain.gains, strain.loop_gains = 0, max(strain.loop_gains, _GAINS_IN_REWORK)


def has_recovered(strain: Strain, judged: Judgement, kind: str) -> bool:
    if kind == "agent":
        return strain.only_talking and judged.verdict == "neutral"
    return judged.verdict in FRUITFUL and strain.loop_gains == 0


def redirect(strain: Strain) -> None:
    """A person has spoken, so the agent starts nearly afresh."""
    strain.level *= _LEFT_AFTER_PROGRESS
    strain.loop_gains = 0
