"""The emotional trajectory of a session: 132 numbers, kept up in constant time per event.

The weight of point i of n is 0.5 + 0.5 i / (n - 1), so the weighted sum of base vectors needs only two
running sums for each state or emotion: of its intensities, and of its intensities times their index.
"""

import math

import numpy as np

from emotrace.schemas.events import Affect
from emotrace.schemas.stored.tracker import Course
from emotrace.scoring.affect.emotions import base_vector, base_vector_of_affect, pad_of
from emotrace.scoring.vectors import Floats, unit

DIMENSIONS = 132


def extend(course: Course, name: str, intensity: float) -> None:
    if course.points == 0:
        course.first = name
    else:
        course.changes += name != course.last
        course.swings += abs(intensity - course.intensity)
    sums = course.sums.setdefault(name, [0.0, 0.0])
    sums[0] += intensity
    sums[1] += intensity * course.points
    course.squares += intensity * intensity
    course.points += 1
    course.last, course.intensity = name, intensity


def trajectory_of_course(course: Course) -> Floats:
    """A unit vector, or zeros where there are no points."""
    vector = np.zeros(DIMENSIONS, dtype=np.float32)
    if not (n := course.points):
        return vector
    gaps = max(n - 1, 1)
    all_weights = 0.75 * n if n > 1 else 0.5
    total = 0.0
    for name, (plain, indexed) in sorted(course.sums.items()):
        if (base := base_vector(name)) is not None:
            vector[:-4] += base * ((0.5 * plain + 0.5 * indexed / gaps) / all_weights)
        total += plain
    variance = max(course.squares / n - (total / n) ** 2, 0.0)
    drift = _valence(course.last) - _valence(course.first)
    vector[-4:] = variance, course.changes / gaps, course.swings / gaps, drift
    return unit(vector)


def trajectory_of_affect(affect: Affect) -> Floats:
    """The trajectory of a single moment, for a query that has affect but no session."""
    vector = np.zeros(DIMENSIONS, dtype=np.float32)
    vector[:-4] = base_vector_of_affect(affect)
    return unit(vector)


def strength(valence: float | None, arousal: float | None, dominance: float | None) -> float:
    """The intensity of an affect: its distance from neutral, from 0.1 to 1.

    >>> strength(-0.3, 0.4, None)
    0.5
    """
    return min(1.0, max(0.1, math.hypot(valence or 0.0, arousal or 0.0, dominance or 0.0)))


def _valence(name: str) -> float:
    pad = pad_of(name)
    return pad[0] if pad else 0.0
