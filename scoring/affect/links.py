"""Resonance: five kinds of link, strengthening by joint use, and activation that spreads along them.

After Affective Field Theory, which keeps a memory's five best links of any kind. Those are nearly always its
five predecessors, so here it gets its best link of each kind. Contradiction has VividEmbed's thresholds.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from emotrace.schemas.stored.affect import Imprint, Link
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.decay import halved
from emotrace.scoring.affect.mood import CHARGED, charge, pad
from emotrace.scoring.affect.window import Window
from emotrace.scoring.vectors import Numbers

MOST_LINKS = 8
_RELATED = 0.5
_CONTRADICTORY = 0.7
_OPPOSED = 0.6
_FEELS_ALIKE = 0.25
_HOUR = 3_600
_CONSEQUENCE = re.compile(
    r"\W*(so|therefore|thus|hence|consequently|because|as a result|that(?:['’]s| is) why|thanks to)\b", re.I
)


def opposite(valence: float, cosines: Numbers, window: Window) -> tuple[int, bool] | None:
    """The slot of a related memory of opposed valence, and whether it is close enough to contradict."""
    if valence == 0 or cosines.max() < _RELATED:
        return None
    bound = min(0.0, abs(valence) - _OPPOSED)
    opposed = cosines * (window.points[:, 0] < bound if valence > 0 else window.points[:, 0] > -bound)
    slot = int(opposed.argmax())
    return (slot, bool(opposed[slot] >= _CONTRADICTORY)) if opposed[slot] >= _RELATED else None


def links_for(
    memory: Memory,
    previous: Memory | None,
    cosines: Numbers,
    window: Window,
    contrast: int | None,
) -> list[Link]:
    """`previous` is the memory before it in its session, and `contrast` the slot that `opposite` found."""
    links = []
    nearest = int(cosines.argmax())
    if cosines[nearest] >= _RELATED:
        links.append(Link("semantic", window.ids[nearest], min(1.0, float(cosines[nearest]))))
    if contrast is not None:
        links.append(Link("contrastive", window.ids[contrast], min(1.0, float(cosines[contrast]))))
    if charge(point := pad(memory.affect)) >= CHARGED:
        # An empty slot is neutral, and so too far from a charged memory to be chosen.
        gaps = window.points - point
        squares = np.einsum("ij,ij->i", gaps, gaps)
        alike = int(squares.argmin())
        if (distance := float(squares[alike]) ** 0.5) <= _FEELS_ALIKE:
            links.append(Link("emotional", window.ids[alike], 0.5 - distance))
    if previous and (nearness := _nearness(memory, previous)) >= 0.2:
        if _CONSEQUENCE.match(memory.text, endpos=40):
            links.append(Link("causal", previous.id, 0.8 * nearness))
        else:
            links.append(Link("temporal", previous.id, 0.5 * nearness))
    return links


def strengthen(imprint: Imprint, target: str) -> None:
    """Hebb's rule, for two memories that were useful together. If nothing links them, their meeting does.

    >>> imprint = Imprint()
    >>> for _ in range(3):
    ...     strengthen(imprint, "other")
    >>> imprint.links
    [Link(kind='temporal', target='other', strength=0.6)]
    """
    joining = [link for link in imprint.links if link.target == target]
    for link in joining:
        link.strength = min(1.0, round(link.strength + 0.05, 4))
    if not joining:
        if len(imprint.links) >= MOST_LINKS:
            imprint.links.remove(min(imprint.links, key=lambda link: link.strength))
        imprint.links.append(Link("temporal", target, 0.5))


def spread(seeds: Mapping[int, float], links: Iterable[tuple[int, int, float]]) -> dict[int, float]:
    """What each memory receives: its strongest path of one or two links from a seed other than itself.

    >>> spread({0: 1.0}, [(1, 0, 0.8), (2, 1, 0.5), (3, 2, 0.9)])
    {1: 0.8, 2: 0.4}
    """
    around = defaultdict(list)
    for one, other, strength in links:
        around[one].append((other, strength))
        around[other].append((one, strength))
    received: dict[int, float] = {}
    for seed, activation in seeds.items():
        first = [(near, activation * strength) for near, strength in around[seed]]
        second = [(far, level * strength) for near, level in first for far, strength in around[near]]
        for reached, level in first + second:
            if reached != seed and level > received.get(reached, 0.0):
                received[reached] = level
    return received


def _nearness(memory: Memory, previous: Memory) -> float:
    # Arrival times say how fast a file was read, not how fast its session went.
    if memory.time is None or previous.time is None:
        return 1.0
    return float(halved(abs(memory.time - previous.time), _HOUR))
