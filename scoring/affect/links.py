"""Resonance: five kinds of link, strengthening by joint use, and activation that spreads along them.

After Affective Field Theory, which keeps a memory's five best links of any kind. Those are nearly always its
five predecessors, so here it gets its best link of each kind. Contradiction has VividEmbed's thresholds.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from emotrace.schemas.stored.affect import Imprint, Link
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.decay import halved
from emotrace.scoring.affect.mood import CHARGED, charge, pad
from emotrace.scoring.vectors import Numbers

MOST_LINKS = 8
_RELATED = 0.5
_CONTRADICTORY = 0.7
_OPPOSED = 0.6
_FEELS_ALIKE = 0.25
_HOUR = 3_600
# A link that use makes, and what each further use adds.
_MET, _STEP = 0.5, 0.05
_CONSEQUENCE = re.compile(
    r"\W*(so|therefore|thus|hence|consequently|because|as a result|that(?:['’]s| is) why|thanks to)\b", re.I
)


def contradicted(valence: float, cosines: Numbers, points: Numbers) -> int | None:
    """Which of the memories with these cosines and affects it contradicts."""
    return _opposite(valence, cosines, points, _CONTRADICTORY)


def links_for(
    memory: Memory, previous: Memory | None, cosines: Numbers, points: Numbers, id_of: Callable[[int], str]
) -> list[Link]:
    """`previous` is the memory before it in its session. The rest describe the memories in view."""
    links = []
    nearest = int(cosines.argmax())
    if cosines[nearest] >= _RELATED:
        links.append(Link("semantic", id_of(nearest), min(1.0, float(cosines[nearest]))))
    if (contrast := _opposite(pad(memory.affect)[0], cosines, points, _RELATED)) is not None:
        links.append(Link("contrastive", id_of(contrast), min(1.0, float(cosines[contrast]))))
    if charge(point := pad(memory.affect)) >= CHARGED:
        gaps = points - point
        squares = np.einsum("ij,ij->i", gaps, gaps)
        alike = int(squares.argmin())
        if (distance := float(squares[alike]) ** 0.5) <= _FEELS_ALIKE:
            links.append(Link("emotional", id_of(alike), 0.5 - distance))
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
        link.strength = min(1.0, round(link.strength + _STEP, 4))
    if not joining:
        if len(imprint.links) >= MOST_LINKS:
            imprint.links.remove(min(imprint.links, key=lambda link: link.strength))
        imprint.links.append(Link("temporal", target, _MET))


def joined(made: Sequence[Link], used: Sequence[Link]) -> list[Link]:
    """A memory's links from `links_for`, with what `strengthen` has stored.

    >>> joined([Link("semantic", "other", 0.7)], [Link("temporal", "other", 0.55)])
    [Link(kind='semantic', target='other', strength=0.8)]
    """
    gains = {link.target: link.strength - _MET + _STEP for link in used}
    raised = [
        Link(link.kind, link.target, min(1.0, round(link.strength + gains.get(link.target, 0), 4)))
        for link in made
    ]
    return raised + [link for link in used if all(link.target != each.target for each in made)]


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


def _opposite(valence: float, cosines: Numbers, points: Numbers, least: float) -> int | None:
    """The closest of opposed valence, if its cosine is at least `least`."""
    if valence == 0 or cosines[cosines.argmax()] < least:
        return None
    bound = min(0.0, abs(valence) - _OPPOSED)
    opposed = cosines * (points[:, 0] < bound if valence > 0 else points[:, 0] > -bound)
    at = int(opposed.argmax())
    return at if opposed[at] >= least else None


def _nearness(memory: Memory, previous: Memory) -> float:
    # Arrival times say how fast a file was read, not how fast its session went.
    if memory.time is None or previous.time is None:
        return 1.0
    return float(halved(abs(memory.time - previous.time), _HOUR))
