"""Importance and mood congruence, with VividEmbed's constants. Ages are in days."""

import numpy as np

from emotrace.schemas.stored.affect import Pad
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.decay import vividness
from emotrace.scoring.vectors import Numbers

# VividEmbed describes the cap and its fading but gives no figures for them.
_GLOOM_CAP = 0.5
_GLOOM_DAYS = 14


def importance_of(memory: Memory) -> float:
    return 0.5 if memory.importance is None else memory.importance


def congruence(points: Numbers, mood: Pad, age_days: Numbers) -> Numbers:
    """How well each memory's affect suits the mood, in 0..1, where 0.5 is indifference.

    What a negative memory gains from a negative mood is capped and fades, so that gloom cannot feed itself.

    >>> grief = np.array([[-1.0, 0.0, 0.0]] * 2)
    >>> congruence(grief, (-1.0, 0.0, 0.0), age_days=np.array([0.0, 90.0])).round(2)
    array([0.75, 0.5 ])
    """
    agreement = np.clip((points * mood).sum(axis=1), -1, 1)
    if mood[0] < 0:
        faded = vividness(np.minimum(agreement, _GLOOM_CAP), age_days, _GLOOM_DAYS)
        agreement = np.where(points[:, 0] < 0, np.minimum(agreement, faded), agreement)
    suited: Numbers = (1 + agreement) / 2
    return suited
