"""Each affective mechanism as a signal. None is a prior: `auto` learns its weight, and so its sign."""

from collections.abc import Sequence

import numpy as np

from emotrace.recall.affect import measures
from emotrace.recall.candidates import Candidates, Signal
from emotrace.recall.index.subject import Measure
from emotrace.recall.signals.resonance import resonance
from emotrace.schemas.stored.affect import NEUTRAL, Pad
from emotrace.scoring.affect import vividness as vivid
from emotrace.scoring.affect.mood import pad, proximity
from emotrace.scoring.vectors import Numbers

_HEIGHTS = {"rising": 0.5, "climax": 1.0, "falling": 0.5}


def strength(found: Candidates) -> Numbers:
    """What is left of it by power-law decay, which arousal and use slow."""
    return measures.strengths(found.index, found.rows, found.search.latest)


def vividness(found: Candidates) -> Numbers:
    """Its importance, faded by its age."""
    return measures.vividnesses(found.index, found.rows, found.search.latest)


def usefulness(found: Candidates) -> Numbers | None:
    """How often feedback has confirmed the memory, for any query."""
    uses = found.column(measures.STORED["uses"])
    return uses / (uses + 2) if uses.any() else None


def congruence(found: Candidates) -> Numbers:
    """How well a memory's affect suits the caller's affect, or else the subject's mood."""
    return vivid.congruence(_points(found, measures.AFFECT), _asked(found, "mood"), found.ages)


def affect_proximity(found: Candidates) -> Numbers:
    """How near a memory's affect is to the caller's, or else to the subject's core affect."""
    return proximity(_points(found, measures.AFFECT), _asked(found, "core"))


def same_mood(found: Candidates) -> Numbers | None:
    """How near the subject's mood then was to its mood now."""
    feeling = measures.present_feeling(found.index)
    return proximity(_points(found, measures.MOOD), feeling.mood) if feeling else None


def momentum(found: Candidates) -> Numbers | None:
    """1 if the subject's affect was moving the same way then as now, and 0 if the opposite way."""
    feeling = measures.present_feeling(found.index)
    if feeling is None:
        return None
    then, now = _points(found, measures.VELOCITY), np.array(feeling.velocity)
    lengths = np.sqrt((then * then).sum(axis=1) * (now @ now))
    alignment: Numbers = (1 + (then * now).sum(axis=1) / np.maximum(lengths, 1e-9)) / 2
    return alignment


def transition(found: Candidates) -> Numbers | None:
    """1 for what followed, before, the emotion that the subject feels now."""
    feeling = measures.present_feeling(found.index)
    if feeling is None or feeling.emotion in ("", "neutral"):
        return None
    before = found.index.labels(measures.emotion_before)
    same = before.values[found.rows] == before.numbers.get(measures.canonical(feeling.emotion), -1)
    return np.where(same, 1.0, 0.0)


def climax(found: Candidates) -> Numbers | None:
    """How near the height of its story a memory is."""
    positions = found.index.labels(measures.narrative)
    heights = np.array([_HEIGHTS.get(position, 0.0) for position in positions.numbers])
    return heights[positions.values[found.rows]] if heights.any() else None


def contradicted(found: Candidates) -> Numbers | None:
    """1 for a memory that a later one contradicts."""
    index = found.index
    targets = index.labels(measures.contradicts)
    if len(targets.numbers) == 1:
        return None
    live = np.zeros(len(targets.numbers))
    live[targets.values] = 1
    live[0] = 0
    return live[[targets.numbers.get(index.at(row).id, 0) for row in found.rows.tolist()]]


def valence(found: Candidates) -> Numbers | None:
    """How pleasant it is, from -1 to 1."""
    return _unless_zero(found.column(measures.STORED["valence"]))


def novelty(found: Candidates) -> Numbers | None:
    """How unlike the recent memories before it it was."""
    return _appraised("novelty", found)


def goal_relevance(found: Candidates) -> Numbers | None:
    """How much it mattered: its importance or intensity, and whether the talk stayed on it."""
    return _appraised("goal_relevance", found)


def self_relevance(found: Candidates) -> Numbers | None:
    """How much its speaker speaks of themselves."""
    return _appraised("self_relevance", found)


def _appraised(check: str, found: Candidates) -> Numbers | None:
    return _unless_zero(measures.appraised(found.index, found.rows, check))


def _unless_zero(values: Numbers) -> Numbers | None:
    values = measures.known(values)
    return values if values.any() else None


def _points(found: Candidates, axes: Sequence[Measure]) -> Numbers:
    return measures.known(np.array([found.column(axis) for axis in axes])).T


def _asked(found: Candidates, layer: str) -> Pad:
    if found.query.affect_supplied:
        return pad(found.query.affect)
    return getattr(measures.present_feeling(found.index), layer, NEUTRAL)


AFFECTIVE_SIGNALS: dict[str, Signal] = {
    "valence": valence,
    "novelty": novelty,
    "goal_relevance": goal_relevance,
    "self_relevance": self_relevance,
    "congruence": congruence,
    "momentum": momentum,
    "transition": transition,
    "climax": climax,
    "strength": strength,
    "vividness": vividness,
    "usefulness": usefulness,
    "resonance": resonance,
    "contradicted": contradicted,
}
# These need links or appraisals worked out. While they have no weight, only feedback asks for them.
ON_DEMAND = ("novelty", "goal_relevance", "self_relevance", "resonance")
