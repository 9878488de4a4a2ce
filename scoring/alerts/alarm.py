"""The stuck alarm: fruitless steps add strain, progress takes it away, and too much of it is `stuck`."""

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
}
LIMIT = 2.95
# Each fruitful step raises the limit a little, since a long healthy run will have some bad patches.
_TRUST_PER_STEP, _MOST_TRUST = 0.05, 1.2
_LEFT_AFTER_PROGRESS = 0.4
# Seen this often, these are a loop whatever came between.
_TOO_OFTEN = {"same_failure": 4, "same_error": 5, "said_again": 3}


def add_step(strain: Strain, judged: Judgement, tool: str, budgets: Mapping[str, int]) -> bool:
    """Add a step, and say whether it takes the session past a limit. A tool's budget replaces the others."""
    verdict = judged.verdict
    if verdict == "neutral":
        return False
    if verdict in FRUITFUL:
        strain.level = 0.0 if verdict == "recovered" else strain.level * _LEFT_AFTER_PROGRESS
        strain.fruitful, strain.gains, strain.losses = strain.fruitful + 1, strain.gains + 1, 0
        if verdict != "new" or strain.gains > strain.loop_gains:
            strain.loop_gains = 0
        strain.spent.pop(tool, None)
        return False
    if verdict != "waited":
        if judged.times >= 3 and judged.failed:
            strain.loop_gains = max(strain.loop_gains, strain.gains)
        strain.gains, strain.losses, strain.only_talking = 0, strain.losses + 1, not tool
    if tool in budgets:
        strain.spent[tool] = strain.spent.get(tool, 0) + 1
        return strain.spent[tool] > budgets[tool]
    if verdict in STRAIN:
        strain.level += STRAIN["failed" if verdict.startswith("same") and not judged.looping else verdict]
        one_retry = judged.failed and strain.losses <= 2
        if not one_retry and strain.level >= LIMIT + min(strain.fruitful * _TRUST_PER_STEP, _MOST_TRUST):
            return True
    return verdict in _TOO_OFTEN and judged.times >= _TOO_OFTEN[verdict]


def has_recovered(strain: Strain, judged: Judgement, kind: str) -> bool:
    if kind == "agent":
        return strain.only_talking and judged.verdict == "neutral"
    return judged.verdict in FRUITFUL and strain.loop_gains == 0


def redirect(strain: Strain) -> None:
    """A person has spoken, so the agent starts nearly afresh."""
    strain.level *= _LEFT_AFTER_PROGRESS
    strain.loop_gains = 0
