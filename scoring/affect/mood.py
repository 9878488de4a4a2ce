"""Core affect, its momentum, and a slow mood that relaxes to neutral.

After the first three layers of Affective Field Theory (Mazza, the emotional-memory library). Momentum is
counted per memory, not per second, since many producers give no times.
"""

import numpy as np

from emotrace.schemas.events import Affect
from emotrace.schemas.stored.affect import NEUTRAL, Feeling, Pad
from emotrace.scoring.vectors import Numbers

INERTIA = 0.9
HALF_LIFE = 3 * 86_400
# Affect at least this far from neutral is worth keeping in view for longer, and appraising twice.
CHARGED = 0.4


def pad(affect: Affect | None) -> Pad:
    """An axis that was not given is neutral."""
    if affect is None:
        return NEUTRAL
    return (affect.valence or 0.0, affect.arousal or 0.0, affect.dominance or 0.0)


def charge(point: Pad) -> float:
    """How intense an affect is, in 0..1. Calm is not intense.

    >>> charge((-0.6, 0.8, 0.0)), charge((0.0, -0.9, 0.0))
    (0.8, 0.0)
    """
    return max(abs(point[0]), point[1])


def proximity(points: Numbers, point: Pad) -> Numbers:
    """1 at `point`, and 0 as far from it as PAD allows.

    >>> proximity(np.array([[1.0, 1.0, 1.0], [-1.0, -1.0, -1.0]]), (1.0, 1.0, 1.0))
    array([1., 0.])
    """
    nearness: Numbers = 1 - np.sqrt(((points - point) ** 2).sum(axis=1) / 12)
    return nearness


def relaxed(feeling: Feeling, moment: float) -> Pad:
    """The mood at `moment`, if nothing has been felt since.

    >>> relaxed(Feeling(mood=(-0.8, 0.2, 0.0), at=0.0), moment=3 * 86_400)
    (-0.4, 0.1, 0.0)
    """
    if feeling.at is None or moment <= feeling.at:
        return feeling.mood
    return _toward(NEUTRAL, feeling.mood, 0.5 ** ((moment - feeling.at) / HALF_LIFE))


def feel(before: Feeling, core: Pad, emotion: str, moment: float) -> Feeling:
    """How the subject feels after one more memory.

    >>> sad = feel(Feeling(), (-0.5, 0.0, 0.0), "sad", 0.0)
    >>> worse = feel(sad, (-0.9, 0.0, 0.0), "miserable", 0.0)
    >>> worse.core[0], worse.velocity[0], worse.mood[0]
    (-0.9, -0.4, -0.135)
    """
    mood = _toward(relaxed(before, moment), core, 1 - INERTIA)
    if before.at is None:
        return Feeling(core, NEUTRAL, NEUTRAL, mood, emotion, moment)
    velocity = _change(before.core, core)
    return Feeling(core, velocity, _change(before.velocity, velocity), mood, emotion, max(moment, before.at))


def _toward(start: Pad, end: Pad, share: float) -> Pad:
    return (
        round(start[0] + share * (end[0] - start[0]), 4),
        round(start[1] + share * (end[1] - start[1]), 4),
        round(start[2] + share * (end[2] - start[2]), 4),
    )


def _change(start: Pad, end: Pad) -> Pad:
    return (round(end[0] - start[0], 4), round(end[1] - start[1], 4), round(end[2] - start[2], 4))
