"""What the turns around a message add to it: an answer seldom repeats its question."""

import numpy as np

from emotrace.recall.candidates import BEFORE, OWN, Candidates
from emotrace.recall.index.columns import Mask
from emotrace.recall.signals.priors import asks
from emotrace.scoring.vectors import Floats


def nearby_meaning(found: Candidates) -> Floats | None:
    """How much closer the closest of the two turns on either side is."""
    if found.search.vector is None or not found.index.has_messages:
        return None
    gain: Floats = (found.window_cosines.max(axis=0) - found.cosines) / found.search.cosine_scale[1]
    return gain


def nearby_words(found: Candidates) -> Floats | None:
    """The query's words that those turns supply."""
    if not found.search.matches.terms or not found.index.has_messages:
        return None
    return found.weighed(found.window_terms.max(axis=0) - found.window_terms[OWN])


def answer_meaning(found: Candidates) -> Floats | None:
    """For a reply to a question, how far that question stands out."""
    if found.search.vector is None or not found.index.has_messages:
        return None
    mean, spread = found.search.cosine_scale
    values: Floats = np.maximum(found.window_cosines[BEFORE] - mean, 0) / spread * _answers(found)
    return values


def answer_words(found: Candidates) -> Floats | None:
    """For a reply to a question, the query's words that the question supplies."""
    if not found.search.matches.terms or not found.index.has_messages:
        return None
    strengths = found.window_terms
    return found.weighed(np.maximum(strengths[BEFORE] - strengths[OWN], 0)) * _answers(found)


def _answers(found: Candidates) -> Mask:
    asked: Mask = found.index.column(asks)[found.window[BEFORE]] == 1
    return asked
