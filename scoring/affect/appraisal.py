"""Appraisal on two paths: at once from the memory alone, and later from what followed it.

The five checks are Scherer's, as Affective Field Theory uses them. The estimates are rules of thumb, and
their word lists are English: in another language self-relevance and norm congruence stay at 0.
"""

import re
from collections.abc import Sequence

from emotrace.schemas.stored.affect import Appraisal, Pad
from emotrace.scoring.affect.mood import charge

# Memories that must follow a charged one before it is appraised again.
HINDSIGHT = 3
_SLOW_SHARE = 0.7
_SAME_TOPIC = 0.3
_READ_CHARS = 2_000

_WORD = re.compile(r"[a-z]+")
_SELF = frozenset({"i", "me", "my", "mine", "myself", "we", "us", "our"})
_BREACHES = frozenset(
    {"unfair", "unjust", "lie", "lied", "lying", "cheated", "betrayed", "stole", "rude", "unacceptable"}
    | {"ashamed", "guilty", "insulted", "disrespectful", "dishonest", "blamed"}
)
_OBSERVANCES = frozenset(
    {"fair", "honest", "kindness", "generous", "apologised", "apologized", "deserved", "respectful"}
    | {"loyal", "thoughtful", "considerate", "forgave", "grateful"}
)


def appraise(text: str, point: Pad, importance: float | None, closest: float) -> Appraisal:
    """The fast path. `closest` is the memory's highest cosine to a recent one.

    >>> first = appraise("My landlord lied to me", (-0.6, 0.8, -0.5), None, closest=0.25)
    >>> first.novelty, first.coping_potential, first.norm_congruence, first.self_relevance
    (0.75, 0.25, -0.5, 0.75)
    """
    words = set(_WORD.findall(text[:_READ_CHARS].lower()))
    norms = len(words & _OBSERVANCES) - len(words & _BREACHES)
    return Appraisal(
        novelty=1 - min(1.0, max(0.0, closest)),
        goal_relevance=charge(point) if importance is None else importance,
        coping_potential=(1 + point[2]) / 2,
        norm_congruence=norms / (1 + abs(norms)),
        self_relevance=1 - 0.5 ** len(words & _SELF),
    )


def refine(first: Appraisal, sequel: Sequence[tuple[float, float]]) -> Appraisal:
    """The slow path, from the cosine and the valence of each memory that followed.

    What the subject went on talking about mattered to them, and what ended well was coped with.

    >>> later = refine(Appraisal(0.9, 0.5, 0.2, 0.0, 0.5), [(0.6, -0.4), (0.5, 0.1), (0.5, 0.8)])
    >>> round(later.goal_relevance, 2), round(later.coping_potential, 2), later.refined
    (0.85, 0.69, True)
    """
    valences = [valence for cosine, valence in sequel if cosine >= _SAME_TOPIC]
    coped = (1 + valences[-1]) / 2 if valences else first.coping_potential
    return Appraisal(
        first.novelty,
        _blend(first.goal_relevance, len(valences) / len(sequel)),
        _blend(first.coping_potential, coped),
        first.norm_congruence,
        first.self_relevance,
        refined=True,
    )


def _blend(fast: float, slow: float) -> float:
    return fast + _SLOW_SHARE * (slow - fast)
