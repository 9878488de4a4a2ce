"""From the past turns on a matter to how a person feels about it now."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from emotrace.schemas.stored.affect import Pad
from emotrace.scoring.affect.decay import halved
from emotrace.scoring.affect.emotions import EMOTIONS
from emotrace.scoring.interpret.logistic import Features, Models, chance
from emotrace.scoring.interpret.outcomes import is_request, outcome
from emotrace.scoring.vectors import Floats, Numbers

Course = Literal["bad", "good", "repaired", "relapsed", "soured"]

_HALF_LIFE_DAYS, _NEVER_BELOW = 180, 0.3
# A label of this valence is fully felt.
_CLEAR_LABEL = 0.4
_SUPPLIED_TRUST = 2.0
# A reading needs one turn with this much feeling, and more than one estimated turn on the matter.
_LEAST_FELT, _LEAST_TOLD = 0.4, 1.2
# How much of a turn's weight each later one takes, in the short view and in the long.
_SUPERSEDED = {"lately": 0.9, "on_the_whole": 0.4}
# The chance that an outspoken present turn means what it says.
_OUTSPOKEN = 0.8

_MOST_EVIDENCE, _MOST_OVERRULED = 8, 2
# As a share of the most strongly felt turn.
_WORTH_QUOTING = 0.3
_TYPICAL_VALENCE, _LEAST_VALENCE = 0.7, 0.2
_NAMES = {False: ("disappointed", "frustrated", "anxious", "sad"), True: ("content", "happy", "excited")}


class PastTurn(NamedTuple):
    text: str
    affect: Pad
    # From `models/tone.py`; empty where that cannot be had.
    tone: Floats
    # Whether the producer gave the affect; otherwise it is estimated.
    supplied: bool = False
    relevance: float = 1.0
    age_days: float = 0.0


class Feelings(NamedTuple):
    # For each turn: how surely it shows feeling about the matter, from 0 to 1, and which way, from -1 to 1.
    force: Numbers
    sign: Numbers


class Interpretation(NamedTuple):
    emotion: str
    affect: Pad
    # The chance that the sign is right, if the turns are on the present's matter.
    sureness: float
    freshness: float
    course: Course
    # Places among the turns: those for the reading, strongest first, and then those that it overrules.
    evidence: list[int]


def judge(
    present: PastTurn, past: Sequence[PastTurn], felt: Feelings, models: Models
) -> Interpretation | None:
    """None where the turns are too few, or none of them supports the reading. `past` is oldest first."""
    told = sum(turn.relevance * _trust(turn) for turn in past)
    if told < _LEAST_TOLD or felt.force.max() < _LEAST_FELT:
        return None
    good = float(chance(course_features(present, past, felt, models), models.course))
    if outspoken := _outspoken(present):
        good = _OUTSPOKEN if outspoken > 0 else 1 - _OUTSPOKEN
    is_good, sureness = good > 0.5, max(good, 1 - good)
    strength = _focused(past, felt) * np.abs(felt.sign)
    agrees = (strength > 0) & ((felt.sign > 0) == is_good)
    telling = strength >= _WORTH_QUOTING * strength.max()
    if not (agrees & (felt.force >= _WORTH_QUOTING * felt.force.max())).any():
        return None

    weights = _standing(past, felt, _SUPERSEDED["on_the_whole"]) * np.abs(felt.sign)
    ranked: list[int] = np.argsort(-weights, kind="stable").tolist()
    overruled = [at for at in ranked if telling[at] and not agrees[at]][:_MOST_OVERRULED]
    for_it = [at for at in ranked if agrees[at] and strength[at] >= _WORTH_QUOTING * strength[agrees].max()]
    evidence = for_it[: _MOST_EVIDENCE - len(overruled)] + overruled
    course = _course(agrees[sorted(evidence)].tolist(), is_good)
    point = _point(past, felt.sign, weights * agrees) * (sureness, 1, 1)
    valence, arousal, dominance = point.round(2).tolist()
    nearest = min(_NAMES[is_good], key=lambda name: math.dist(point, EMOTIONS[name]))
    emotion = "relieved" if course == "repaired" else nearest
    freshness = float(_fresh(past)[for_it].max())
    return Interpretation(emotion, (valence, arousal, dominance), sureness, freshness, course, evidence)


def turn_features(turns: Sequence[PastTurn]) -> Features:
    outcomes, valences = np.array([(outcome(turn.text), turn.affect[0]) for turn in turns]).T
    return {
        "outcome": outcomes,
        "outcome_size": np.abs(outcomes),
        "valence": valences,
        "valence_size": np.abs(valences),
        "request": [is_request(turn.text) for turn in turns],
        "tone": np.array([turn.tone for turn in turns]),
    }


def feelings(turns: Sequence[PastTurn], models: Models) -> Feelings:
    """A label is believed; otherwise the feeling is read from the words."""
    features, supplied = turn_features(turns), [turn.supplied for turn in turns]
    valences = np.asarray(features["valence"])
    force = np.where(supplied, np.minimum(np.abs(valences) / _CLEAR_LABEL, 1), chance(features, models.felt))
    sign = np.where(supplied, np.sign(valences), 2 * chance(features, models.good) - 1)
    return Feelings(force * [turn.relevance * (_trust(turn) > 0) for turn in turns], sign)


def amount_features(past: Sequence[PastTurn], felt: Feelings) -> Features:
    """How much feeling the story holds. A labelled turn counts as two."""
    forces = np.sort([0, *felt.force, *felt.force[[turn.supplied for turn in past]]])
    return {"strongest": forces[-1], "next_strongest": forces[-2]}


def course_features(present: PastTurn, past: Sequence[PastTurn], felt: Feelings, models: Models) -> Features:
    """Pleasant words may be a mask and bad news is seldom one, so the present's two signs count apart."""
    own = float(np.prod(feelings([present], models)))
    views = {name: _standing(past, felt, taken) for name, taken in _SUPERSEDED.items()}
    return {
        **{name: weights @ felt.sign / (weights.sum() + 1e-9) for name, weights in views.items()},
        "own_good": max(own, 0),
        "own_bad": min(own, 0),
        "tone": present.tone,
    }


def _outspoken(present: PastTurn) -> int:
    """1 for lively joy and -1 for plain distress, which are no mask and are believed; otherwise 0."""
    told, (valence, arousal, _) = outcome(present.text), present.affect
    return int(np.sign(told)) * (abs(told) > 0.85 and told * valence > 0.45 and (told < 0 or arousal > 0.35))


def _standing(past: Sequence[PastTurn], felt: Feelings, taken: float) -> Numbers:
    """How much each turn still counts after those that came later."""
    force = _focused(past, felt)
    left = np.append(np.cumprod(1 - taken * force[::-1])[-2::-1], 1)
    standing: Numbers = force * left * _fresh(past) * [_trust(turn) for turn in past]
    return standing


def _focused(past: Sequence[PastTurn], felt: Feelings) -> Numbers:
    """The force of each turn, which is slight where others are much likelier to be on the matter."""
    relevance = np.array([turn.relevance for turn in past])
    force: Numbers = felt.force * (relevance / relevance.max()) ** 2
    return force


def _trust(turn: PastTurn) -> float:
    return _SUPPLIED_TRUST if turn.supplied else float(not is_request(turn.text))


def _fresh(past: Sequence[PastTurn]) -> Numbers:
    return np.maximum(halved(np.array([turn.age_days for turn in past]), _HALF_LIFE_DAYS), _NEVER_BELOW)


def _point(past: Sequence[PastTurn], signs: Numbers, weights: Numbers) -> Numbers:
    points = np.array([turn.affect for turn in past])
    estimated = np.sign(signs) * np.maximum(_TYPICAL_VALENCE * np.abs(signs), _LEAST_VALENCE)
    points[:, 0] = np.where([turn.supplied for turn in past], points[:, 0], estimated)
    point: Numbers = np.average(points, axis=0, weights=weights)
    return point


def _course(agreeing: list[bool], good: bool) -> Course:
    """`agreeing` says of each piece of evidence, oldest first, whether it is for the reading."""
    if all(agreeing) or not agreeing[-1]:
        return "good" if good else "bad"
    return "repaired" if good else "relapsed" if agreeing[0] else "soured"
