"""Measures of a ranking against the items known to be relevant, and their uncertainty."""

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np

Measure = Callable[[Sequence[str], Collection[str]], float]

_RESAMPLES = 2_000


def recall_at_10(ranked: Sequence[str], relevant: Collection[str]) -> float:
    """
    >>> recall_at_10(["a", "b"], {"b", "c"})
    0.5
    """
    return len(set(ranked[:10]) & set(relevant)) / len(set(relevant))


def ndcg_at_5(ranked: Sequence[str], relevant: Collection[str]) -> float:
    """
    >>> round(ndcg_at_5(["a", "b"], {"b"}), 3)
    0.631
    """
    places = [ranked.index(item) for item in set(ranked[:5]) if item in relevant]
    ideal = range(min(len(set(relevant)), 5))
    return sum(1 / math.log2(at + 2) for at in sorted(places)) / sum(1 / math.log2(at + 2) for at in ideal)


def top_1(ranked: Sequence[str], relevant: Collection[str]) -> float:
    return float(bool(ranked) and ranked[0] in relevant)


MEASURES: dict[str, Measure] = {"recall@10": recall_at_10, "nDCG@5": ndcg_at_5, "top-1": top_1}


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """A 95% bootstrap interval of the mean over queries.

    >>> low, high = interval([0, 1] * 50)
    >>> round(low, 1), round(high, 1)
    (0.4, 0.6)
    """
    values, counts = np.unique(scores, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(scores), counts / len(scores), _RESAMPLES)
    low, high = np.quantile(draws @ values / len(scores), (0.025, 0.975))
    return float(low), float(high)
