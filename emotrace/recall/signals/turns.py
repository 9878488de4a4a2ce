"""What the turns around a message add to it: an answer seldom repeats its question."""

import numpy as np

from emotrace.recall.candidates import BEFORE, OWN, TWO_BEFORE, Candidates
from emotrace.recall.index.columns import Mask, Rows
from emotrace.recall.signals.priors import asks
from emotrace.recall.turns import author, is_long_answer
from emotrace.scoring.vectors import Floats


def nearby_meaning(found: Candidates) -> Floats | None:
    """How much closer the closest of the two turns on either side is."""
    if found.search.vector is None or not found.index.has_messages:
        return None
    closest = np.where(_near(found), found.window_cosines, -1).max(axis=0)
    gain: Floats = (closest - found.cosines) / found.search.cosine_scale[1]
    return gain


def nearby_words(found: Candidates) -> Floats | None:
    """The query's words that the two turns on either side supply."""
    if not found.search.matches.terms or not found.index.has_messages:
        return None
    strengths = found.window_terms
    return found.weighed((strengths * _near(found)[:, :, None]).max(axis=0) - strengths[OWN])


def answer_meaning(found: Candidates) -> Floats | None:
    """For a reply to a question, how close that question is."""
    if found.search.vector is None or not found.index.has_messages:
        return None
    line, answers = _question(found)
    values: Floats = found.window_standouts[line, np.arange(len(line))] * answers
    return values


def answer_words(found: Candidates) -> Floats | None:
    """For a reply to a question, the query's words that the question supplies."""
    if not found.search.matches.terms or not found.index.has_messages:
        return None
    (line, answers), strengths = _question(found), found.window_terms
    return found.weighed(np.maximum(strengths[line, np.arange(len(line))] - strengths[OWN], 0)) * answers


def _near(found: Candidates) -> Mask:
    """The turns of the window that count. With a long answer among them, each turn stands by itself."""
    near = np.broadcast_to(found.among_equals, found.window.shape).copy()
    if len(found.search.echoes):
        near &= ~np.isin(found.window, found.search.echoes)
    near[OWN] = True
    return near


def _question(found: Candidates) -> tuple[Rows, Mask]:
    """The line of the window that each candidate replies to, and whether that is someone else's question.

    People often reply in several messages, so it is the turn before, or else the one before that.
    """
    authors, each = found.index.labels(author).values[found.window], np.arange(len(found.rows))
    own = (authors == authors[OWN]) & (authors != 0)
    line = np.where(own[BEFORE], TWO_BEFORE, BEFORE)
    long = found.of_window(is_long_answer)
    return line, ((found.of_window(asks) > long) & ~own)[line, each] & (long[OWN] == 0)
