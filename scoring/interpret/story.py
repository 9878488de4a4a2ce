"""Which past turns make up the story nearest to the present, and what marks it as a mere look-alike."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emotrace.scoring.interpret.logistic import Features, Model, chance
from emotrace.scoring.interpret.topics import TurnTopic, about_whom, departures
from emotrace.scoring.vectors import Floats, Numbers

# The nearest unrelated turn comes nearer as a history grows between these sizes.
_FEW, _MANY = 6, 200
# No unrelated turn comes this near, however long the history.
_BEYOND_CHANCE = 0.6
# A story this close, and all about somebody else, is a look-alike.
_ALIKE = 0.3
_MOST_NEW_WORDS, _MOST_TURNS, _LONG_TURN = 5, 4, 20
# The cosine of a word to a story that it neither suits nor jars with.
_USUAL_FIT = 0.15


class Comparison(NamedTuple):
    """The present beside some past turns, oldest first."""

    present: TurnTopic
    past: Sequence[TurnTopic]
    # Each turn's cosine to the present's matter, to all its words together, and to each of them.
    closeness: Floats
    to_whole: Floats
    to_words: Floats
    between: Floats
    requests: Sequence[bool]
    # Whether each comes straight after the one before it.
    follows: Sequence[bool]
    # How many turns they were picked from.
    among: int


def relevance(compared: Comparison, by_itself: Model, with_others: Model) -> Numbers:
    """The chance that each turn belongs to the nearest story."""
    own = alone(compared)
    second = chance({**own, **in_company(compared, chance(own, by_itself))}, with_others)
    other = np.asarray(own["other_person"])
    story = second >= min(0.5, second.max())
    if other[story].all() and compared.closeness[story].max() > _ALIKE:
        return np.where(other, 0, second)
    # A turn about somebody else may still speak of the present's person as he or she.
    return np.where(np.asarray(own["passed_over"]) & ~np.asarray(own["has_pronoun"]), 0, second)


def alone(compared: Comparison) -> Features:
    present, past, closeness = compared.present, compared.past, compared.closeness
    whom = np.array([about_whom(present, turn) for turn in past])
    same, other = whom == "same", whom == "other"
    shared = np.array([not present.topic.isdisjoint(turn.topic) for turn in past])
    crowd = math.sqrt(math.log(np.clip(compared.among, _FEW, _MANY) / _FEW))
    unexplained = np.clip(1 - closeness / _BEYOND_CHANCE, 0, 1) * ~same
    return {
        "closeness": closeness,
        "to_whole": compared.to_whole,
        "to_a_word": compared.to_words.max(axis=1),
        "behind_the_best": closeness - np.sort(closeness)[-2:].mean(),
        "same_person": same,
        "other_person": other,
        # The same words about somebody else are a look-alike, so their closeness must not count.
        "other_but_close": other * closeness,
        # Where the present's person has a history of their own, turns without them count for less.
        "passed_over": other & same.any(),
        "unnamed": ~same & (same.sum() >= 2),
        "shared_words": shared,
        "other_topic": same & ~shared & ((same & shared).sum() >= 2),
        "pronoun": [present.may_mean(turn) for turn in past],
        "has_pronoun": [bool(turn.pronouns) for turn in past],
        "request": compared.requests,
        # Where nothing else ties a turn to the present, a passing remark is less likely to than an account.
        "brevity": unexplained * [math.log(_LONG_TURN / np.clip(len(t.said), 1, _LONG_TURN)) for t in past],
        "crowd": crowd * unexplained,
    }


def in_company(compared: Comparison, first: Numbers) -> Features:
    """One turn leads to another: "the heating" finds the boiler, and the boiler finds the engineer."""
    past = compared.past
    others = first * (1 - np.eye(len(past)))
    shares = others**2 / np.maximum((others**2).sum(axis=1, keepdims=True), 1e-9)
    cast = np.array([[_same_cast(turn, other) for other in past] for turn in past])
    topics = [turn.topic for turn in past]
    words = np.array([[not topic.isdisjoint(other) for other in topics] for topic in topics])
    sequel = np.array([turn.carries_on or not turn.words for turn in past]) & compared.follows
    return {
        "like_the_story": (compared.between * shares).sum(axis=1),
        "like_one_turn": (compared.between * others).max(axis=1),
        "same_cast": (cast * others).max(axis=1),
        "other_cast": (cast * others).min(axis=1),
        "same_words": (words * others).max(axis=1),
        "sequel": sequel * np.append(0, first[:-1]),
        "company": np.minimum(others.sum(axis=1), _MOST_TURNS),
    }


def sameness(compared: Comparison, relevances: Numbers) -> Features:
    """A look-alike owes its closeness to a word or two, and the present puts those to another use."""
    present, past, own = compared.present, compared.past, alone(compared)
    shares = relevances**2 + 1e-9
    shares /= shares.sum()
    story = [turn for turn, each in zip(past, relevances, strict=True) if each >= min(0.5, relevances.max())]
    new = np.array([not any(turn.has(term, word) for turn in story) for term, word in present.words.items()])
    fit = (shares @ compared.to_words)[new] - _USUAL_FIT
    unnamed = not (present.has_people or present.pronouns)
    averaged = (
        "closeness",
        "to_whole",
        "shared_words",
        "same_person",
        "other_person",
        "other_but_close",
        "pronoun",
        "crowd",
    )
    return {
        **{name: shares @ np.asarray(own[name]) for name in averaged},
        **departures(present, {term for term, each in zip(present.words, new, strict=True) if each}),
        "likeliest": relevances.max(),
        "new_words": math.log1p(min(new.sum(), _MOST_NEW_WORDS)),
        "nothing_new": not new.any(),
        "shared_twice": any(sum(turn.has(*each) for turn in story) > 1 for each in present.words.items()),
        "new_share": new.mean(),
        "new_words_fit": fit.mean() if new.any() else _USUAL_FIT,
        "best_new_fit": fit.max() if new.any() else _USUAL_FIT,
        "same_name": any(not present.names.isdisjoint(turn.names) for turn in story),
        "new_name": bool(present.names.difference(*({*turn.words, *turn.names} for turn in story))),
        "new_relation": bool(present.relations.difference(*(turn.relations for turn in story))),
        "strangers": shares @ [unnamed and turn.has_people for turn in past],
    }


def _same_cast(one: TurnTopic, other: TurnTopic) -> int:
    """1 if they may be about one person, -1 if they are about two, and otherwise 0."""
    return {"same": 1, "other": -1}.get(about_whom(one, other), one.may_mean(other) or other.may_mean(one))
