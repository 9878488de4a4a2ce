"""Withhold advice from a share of sessions, and compare them with the rest."""

import math
from collections.abc import Sequence
from hashlib import blake2b
from statistics import NormalDist, fmean, variance
from typing import NamedTuple

_Z = NormalDist().inv_cdf(0.975)
# Student's t at 97.5% for 1 to 4 degrees of freedom, where the series below is too far off.
_SMALL_T = (12.706, 4.303, 3.182, 2.776)


class Difference(NamedTuple):
    """The two groups' means, advised less withheld, and its 95% interval. None where sessions are too few."""

    advised: float | None
    withheld: float | None
    difference: float | None = None
    interval: tuple[float, float] | None = None


def group_of(subject: str, session: str, share: float) -> bool | None:
    """Whether advice is withheld from it; None if from none. A larger share only adds sessions."""
    if not share:
        return None
    digest = blake2b(f"{subject}\0{session}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) < share * 2**64


def compare_means(advised: Sequence[float], withheld: Sequence[float]) -> Difference:
    """Welch's interval.

    >>> [round(x, 2) for x in compare_means([1, 2, 3, 4, 5], [3, 4, 5, 6, 7]).interval]
    [-4.31, 0.31]
    """
    groups = advised, withheld
    ours, theirs = (fmean(each) if each else None for each in groups)
    if ours is None or theirs is None:
        return Difference(ours, theirs)
    difference = ours - theirs
    if min(map(len, groups)) < 2:
        return Difference(ours, theirs, difference)
    spreads = [variance(each) / len(each) for each in groups]
    margin = 0.0
    if total := sum(spreads):
        freedom = total**2 / sum(v**2 / (len(each) - 1) for v, each in zip(spreads, groups, strict=True))
        margin = _student(freedom) * math.sqrt(total)
    return Difference(ours, theirs, difference, (difference - margin, difference + margin))


def compare_rates(advised: Sequence[float], withheld: Sequence[float]) -> Difference:
    """Of zeros and ones: Newcombe's interval, which is made from each group's Wilson interval.

    >>> [round(x, 3) for x in compare_rates([1] * 56 + [0] * 14, [1] * 48 + [0] * 32).interval]
    [0.052, 0.334]
    """
    if not advised or not withheld:
        return compare_means(advised, withheld)
    (ours, low, high), (theirs, their_low, their_high) = _wilson(advised), _wilson(withheld)
    below, above = math.hypot(ours - low, their_high - theirs), math.hypot(high - ours, theirs - their_low)
    return Difference(ours, theirs, ours - theirs, (ours - theirs - below, ours - theirs + above))


def _wilson(outcomes: Sequence[float]) -> tuple[float, float, float]:
    rate, count = fmean(outcomes), len(outcomes)
    middle = (rate + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    margin = _Z * math.sqrt(rate * (1 - rate) / count + (_Z / (2 * count)) ** 2) / (1 + _Z**2 / count)
    return rate, middle - margin, middle + margin


def _student(freedom: float) -> float:
    if freedom < len(_SMALL_T) + 1:
        return _SMALL_T[max(int(freedom), 1) - 1]
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, 1))
