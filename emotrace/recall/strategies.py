"""The strategies with fixed weights. Each scores every memory that the filters let through."""

from emotrace.recall.affective_strategies import AFFECTIVE_STRATEGIES
from emotrace.recall.candidates import Signal
from emotrace.recall.signals import SIGNALS
from emotrace.scoring.learning.published_rule import FUSED

# The parts of a score: a name, its signal and its weight.
Parts = dict[str, tuple[Signal, float]]

FIXED: dict[str, Parts] = {
    "semantic": {"semantic": (SIGNALS["semantic"], 1.0)},
    "fused": {name: (SIGNALS[name], weight) for name, weight in FUSED.items()},
    **AFFECTIVE_STRATEGIES,
}
