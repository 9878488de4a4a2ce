"""A memory's affective measures, as columns of the index, for the signals and filters that read them."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from emotrace.recall.affect.associations import appraisal_of
from emotrace.recall.index.columns import Rows
from emotrace.schemas.stored.affect import Feeling
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect import decay, vividness
from emotrace.scoring.affect.emotions import emotion_name
from emotrace.scoring.vectors import Numbers

if TYPE_CHECKING:
    from emotrace.recall.index.subject import SubjectIndex

AXES = ("valence", "arousal", "dominance")
CHECKS = ("novelty", "goal_relevance", "coping_potential", "norm_congruence", "self_relevance")


def _affect(axis: str, memory: Memory) -> float | None:
    return getattr(memory.affect, axis, None)


def _feeling(layer: str, axis: int, memory: Memory) -> float | None:
    feeling = memory.imprint and memory.imprint.feeling
    return getattr(feeling, layer)[axis] if feeling else None


def _imprint(name: str, memory: Memory) -> float:
    return getattr(memory.imprint, name, 0)


def _felt_at(memory: Memory) -> float | None:
    return memory.imprint.feeling.at if memory.imprint and memory.imprint.feeling else None


_ORDER = partial(_imprint, "order")
AFFECT = [partial(_affect, axis) for axis in AXES]
MOOD, VELOCITY = ([partial(_feeling, layer, axis) for axis in range(3)] for layer in ("mood", "velocity"))

STORED: dict[str, Callable[[Memory], float | None]] = {
    **dict(zip(AXES, AFFECT, strict=True)),
    "mood": MOOD[0],
    "velocity": VELOCITY[0],
    "acceleration": partial(_feeling, "acceleration", 0),
    **{name: partial(_imprint, name) for name in ("uses", "rehearsals")},
    "importance": vividness.importance_of,
}


def strengths(index: "SubjectIndex", rows: Rows, latest: float) -> Numbers:
    idle_hours = np.maximum(latest - index.column(decay.last_rehearsed)[rows], 0) / 3_600
    arousal = known(index.column(STORED["arousal"])[rows])
    return decay.strength(idle_hours, arousal, index.column(STORED["rehearsals"])[rows])


def vividnesses(index: "SubjectIndex", rows: Rows, latest: float) -> Numbers:
    importance, rehearsals = (index.column(STORED[name])[rows] for name in ("importance", "rehearsals"))
    age_days = (latest - index.moments[rows]) / 86_400
    return decay.vividness(importance, age_days, decay.stability(rehearsals))


AGEING = {"strength": strengths, "vividness": vividnesses}


def appraised(index: "SubjectIndex", rows: Rows, check: str) -> Numbers:
    """One of `CHECKS`; NaN for a memory that has no appraisal."""
    memories = (index.memories[row] for row in rows.tolist())
    return np.array([getattr(m and appraisal_of(index, m), check, None) for m in memories], np.float64)


def known(values: Numbers) -> Numbers:
    """With 0 for what a memory lacks."""
    return np.where(np.isnan(values), 0.0, values)


def felt_rows(index: "SubjectIndex") -> Rows:
    """The rows that carry a feeling, in the order in which it was felt."""
    times = index.column(_felt_at)
    rows = np.flatnonzero(~np.isnan(times))
    return rows[np.lexsort((index.column(_ORDER)[rows], times[rows]))]


def present_feeling(index: "SubjectIndex") -> Feeling | None:
    """How the subject feels now, which is stamped on its latest memory."""
    return index.derived(_last_feeling)


def _last_feeling(index: "SubjectIndex") -> Feeling | None:
    times = index.column(_felt_at)
    last = np.flatnonzero(times == np.fmax.reduce(times, initial=-np.inf))
    imprint = index.at(last[index.column(_ORDER)[last].argmax()]).imprint if len(last) else None
    return imprint.feeling if imprint else None


def canonical(emotion: str) -> str:
    """So that "anger" finds "angry". A producer's own word stays as it is."""
    return emotion_name(emotion) or emotion.strip().lower()


def emotion(memory: Memory) -> str:
    return canonical(memory.emotion)


def emotion_before(memory: Memory) -> str | None:
    return canonical(memory.imprint.emotion_before) if memory.imprint else None


def narrative(memory: Memory) -> str | None:
    return memory.imprint.narrative if memory.imprint else None


def contradicts(memory: Memory) -> str | None:
    return memory.imprint.contradicts if memory.imprint else None
