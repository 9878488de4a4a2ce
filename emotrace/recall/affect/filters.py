"""The filters of `where` on affective layers. A memory that lacks a measure passes no bound on it."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from emotrace.recall.affect import measures
from emotrace.recall.index.columns import Mask
from emotrace.scoring.vectors import Numbers

if TYPE_CHECKING:
    from emotrace.recall.index.subject import SubjectIndex


def _values(index: "SubjectIndex", name: str) -> Numbers:
    if name in measures.STORED:
        return index.column(measures.STORED[name])
    rows = np.arange(len(index.memories))
    if name in measures.CHECKS:
        return measures.appraised(index, rows, name)
    return measures.AGEING[name](index, rows, index.latest)


def _within(index: "SubjectIndex", bounds: Mapping[str, float], side: np.ufunc) -> Mask:
    mask: Mask = np.logical_and.reduce([side(_values(index, name), bound) for name, bound in bounds.items()])
    return mask


AFFECTIVE_FILTERS: dict[str, Callable[["SubjectIndex", Any], Mask]] = {
    "emotion": lambda index, name: index.labels(measures.emotion).equals(measures.canonical(name)),
    "emotion_before": lambda index, name: index.labels(measures.emotion_before).equals(
        measures.canonical(name)
    ),
    "narrative": lambda index, position: index.labels(measures.narrative).equals(position),
    "at_least": lambda index, bounds: _within(index, bounds, np.greater_equal),
    "at_most": lambda index, bounds: _within(index, bounds, np.less_equal),
}
