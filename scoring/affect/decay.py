"""Every curve by which something fades with age.

`strength` is ACT-R's power law with the constants of the emotional-memory library, but counts age in hours:
in seconds it leaves almost nothing after a day. `vividness`, `stability` and `recency` are VividEmbed's.
"""

import numpy as np

from emotrace.schemas.stored.affect import Imprint
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.vectors import Numbers, Values

FLOOR = 0.1
# 0.7 where arousal runs from 0 to 1.
AROUSING = 0.4
SPACING = 12 * 3_600


def strength(idle_hours: Values, arousal: Values, rehearsals: Values) -> Numbers:
    """How much is left of each memory, `idle_hours` after it was written or last rehearsed.

    >>> month = np.full(3, 720.0)
    >>> strength(month, arousal=np.array([-1.0, -1.0, 0.5]), rehearsals=np.array([0, 3, 0])).round(2)
    array([0.04, 0.08, 0.13])
    """
    exponent = 0.5 * (1 - (1 + arousal) / 4) / (1 + 0.1 * rehearsals)
    left: Numbers = np.maximum((1 + idle_hours) ** -exponent, FLOOR * (arousal >= AROUSING))
    return left


def stability(rehearsals: Values) -> Numbers:
    """Days in which vividness falls to 1/e: three at first, and more with each spaced use.

    >>> stability(np.array([0, 1, 20])).round(1)
    array([  3. ,   5.4, 180. ])
    """
    days: Numbers = np.minimum(3 * 1.8 ** np.minimum(rehearsals, 10), 180)
    return days


def vividness(importance: Values, age_days: Values, stability: Values) -> Numbers:
    """How much of each memory's importance is left; `stability` is in days.

    >>> vividness(np.array([1.0]), np.array([3.0]), np.array([3.0])).round(2)
    array([0.37])
    """
    left: Numbers = importance * np.exp(-age_days / stability)
    return left


def recency(age_days: Numbers) -> Numbers:
    return halved(age_days, half_life=5)


def halved(age: Values, half_life: float) -> Numbers:
    left: Numbers = np.exp2(-np.asarray(age) / half_life)
    return left


def hyperbolic(age: Numbers, half_life: float) -> Numbers:
    """Unlike `halved`, it still tells old from older."""
    return 1 / (1 + age / half_life)


def last_rehearsed(memory: Memory) -> float:
    """The moment that forgetting is counted from."""
    rehearsed = memory.imprint.rehearsed if memory.imprint else None
    return memory.moment if rehearsed is None else rehearsed


def rehearse(imprint: Imprint, written: float, moment: float) -> None:
    """Count a use as a rehearsal, unless it comes too soon after the last to add anything.

    >>> imprint = Imprint()
    >>> for hours in (1, 24, 25, 26, 48):
    ...     rehearse(imprint, written=0.0, moment=hours * 3_600)
    >>> imprint.rehearsals
    2
    """
    if moment - (written if imprint.rehearsed is None else imprint.rehearsed) >= SPACING:
        imprint.rehearsals += 1
        imprint.rehearsed = moment
