"""A user and an assistant. Its long answers touch every topic, and would crowd out what the user said."""

import math

import numpy as np

from emotrace.recall.candidates import AFTER, BEFORE, OWN, Candidates
from emotrace.recall.turns import LONG_ANSWER, by_assistant, is_long_answer
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.vectors import Numbers

_LONGEST = 4_000


def assistant(found: Candidates) -> Numbers | None:
    """Said by the assistant, where the query does not ask what the assistant said."""
    return _where(found, "", found.column(by_assistant))


def long_answer(found: Candidates) -> Numbers | None:
    """How long an answer of the assistant's is, where the query does not ask what the assistant said."""
    return _where(found, "", found.column(_bulk))


def assistant_asked(found: Candidates) -> Numbers | None:
    """Said by the assistant, where the query asks what it said, as in "what did you recommend"."""
    return _where(found, "assistant", found.column(by_assistant))


def both_asked(found: Candidates) -> Numbers | None:
    """Said by the assistant, where the query asks about the conversation as a whole."""
    return _where(found, "both", found.column(by_assistant))


def repeats_user(found: Candidates) -> Numbers | None:
    """For an answer of the assistant's, how close the user's turn before it is: it may only repeat that."""
    if found.search.vector is None:
        return None
    return _where(found, "", found.window_standouts[BEFORE] * found.column(by_assistant))


def only_assistant(found: Candidates) -> Numbers | None:
    """For an answer of the assistant's, how much more of the query's words it has than any other turn."""
    matches, answers = found.search.matches, found.column(by_assistant)
    if not matches.terms or not answers.any():
        return None
    shares = matches.weights / matches.weights.sum()
    told = (found.index.column(by_assistant)[matches.row] == 0) & found.search.allowed[matches.row]
    told &= ~np.isin(matches.row, found.search.echoes)
    best = np.bincount(matches.row[told], shares[matches.term[told]]).max(initial=0)
    values: Numbers = answers * np.maximum(
        np.einsum("rt,t->r", found.window_terms[OWN] > 0, shares) - best, 0
    )
    return values


def first_mention(found: Candidates) -> Numbers | None:
    """The query's words that the user first used in this turn to the assistant: later turns refer back."""
    matches, index, replied = found.search.matches, found.index, found.of_window(is_long_answer)[AFTER]
    if not matches.terms or not replied.any():
        return None
    # Within a moment, by position.
    places = index.moments + index.tiebreaks / 1e3
    first, told = np.full(len(matches.terms), np.inf), index.column(by_assistant)[matches.row] == 0
    np.minimum.at(first, matches.term[told], places[matches.row[told]])
    introduced = (found.window_terms[OWN] > 0) & (places[found.rows, None] <= first)
    values: Numbers = found.weighed(introduced.astype(np.float32)) * replied
    return values


def prompt_meaning(found: Candidates) -> Numbers | None:
    """Where the query asks for an answer of the assistant's, how close the turn that it answered is."""
    if found.search.vector is None or not found.search.intent.author:
        return None
    values: Numbers = found.window_standouts[BEFORE] * found.column(by_assistant)
    return values if values.any() else None


def reply_meaning(found: Candidates) -> Numbers | None:
    """For a user's turn, how much closer the assistant's long answer to it is."""
    replied = found.of_window(is_long_answer)[AFTER]
    if found.search.vector is None or not replied.any():
        return None
    gain: Numbers = (found.window_standouts[AFTER] - found.window_standouts[OWN]) * replied
    return gain


def reply_words(found: Candidates) -> Numbers | None:
    """For a user's turn, the query's words that the assistant's long answer to it supplies."""
    replied = found.of_window(is_long_answer)[AFTER]
    if not found.search.matches.terms or not replied.any():
        return None
    strengths = found.window_terms
    gain: Numbers = found.weighed(np.maximum(strengths[AFTER] - strengths[OWN], 0)) * replied
    return gain


def _where(found: Candidates, author: str, values: Numbers) -> Numbers | None:
    search = found.search
    return values if search.query.text and search.intent.author == author and values.any() else None


def _bulk(memory: Memory) -> float:
    """0 up to half the length of a long answer, and 1 for the longest."""
    size = min(max(len(memory.text), LONG_ANSWER / 2), _LONGEST)
    return by_assistant(memory) * math.log(2 * size / LONG_ANSWER, 2 * _LONGEST / LONG_ANSWER)
