"""What a calibrated alarm knows about a session so far, as named numbers."""

from math import log1p

from emotrace.schemas.events import Event
from emotrace.schemas.stored.tracker import Strain, Tally
from emotrace.scoring.steps.calls import rewords
from emotrace.scoring.steps.progress import Judgement

# Calibration files name these, so one may be added but never renamed or removed.
_COUNTED = (
    "new", "empty", "failed", "nothing", "polled", "repeat", "said_again", "same_error", "same_failure",
    "stale", "reworded", "blank",
)  # fmt: skip
FEATURES = (
    "steps",
    "strain",
    "worst_strain",
    "gains_in_a_row",
    "losses_in_a_row",
    "input_size",
    "output_size",
    *_COUNTED,
    # Its weight is 1 and is not fitted: whatever a fleet showed, a blatant loop alerts and a wait does not.
    "override",
)
_BLATANT_STRAIN = 12.0


def features(tally: Tally, strain: Strain, judged: Judgement, event: Event) -> list[float]:
    """Add a step to `tally`, and return `FEATURES` at it. All but the last are logarithms."""
    waited = judged.verdict == "waited"
    tally.steps += not waited
    tally.worst_strain = max(tally.worst_strain, strain.level)
    counts = tally.counts
    counts[judged.verdict] = counts.get(judged.verdict, 0) + 1
    if event.input and judged.times == 1 and rewords(judged.earlier_arguments, event.input):
        counts["reworded"] = counts.get("reworded", 0) + 1
    if event.output is not None and not event.output.strip() and not waited:
        counts["blank"] = counts.get("blank", 0) + 1
    sizes = len(event.input or event.text), len(event.output or "")
    amounts = (tally.steps, strain.level, tally.worst_strain, strain.gains, strain.losses, *sizes)
    return [
        *map(log1p, amounts),
        *(log1p(counts.get(name, 0)) for name in _COUNTED),
        -1000.0 if waited else max(strain.level - _BLATANT_STRAIN, 0.0),
    ]
