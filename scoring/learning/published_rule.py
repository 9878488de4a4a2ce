"""MetaMemory's weights for the four spaces, and its rule for moving them."""

from collections.abc import Mapping

FUSED = {"semantic": 0.5, "emotional": 0.3, "process": 0.2, "context": 0.0}
_RATE = 0.1


def published_step(weights: Mapping[str, float], useful: Mapping[str, float]) -> dict[str, float]:
    """αᵢ += 0.1 × (scoreᵢ − their average), from the useful memories' scores; then made shares again.

    >>> step = published_step(FUSED, {"semantic": 0.8, "emotional": 0.4, "process": 0.4, "context": 0.0})
    >>> [round(weight * 1.04, 2) for weight in step.values()]
    [0.54, 0.3, 0.2, 0.0]
    """
    average = sum(useful[name] for name in FUSED) / len(FUSED)
    moved = {name: max(weights[name] + _RATE * (useful[name] - average), 0.0) for name in FUSED}
    return {name: weight / sum(moved.values()) for name, weight in moved.items()}
