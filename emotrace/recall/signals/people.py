"""Speakers and people that the query names."""

from collections import Counter

import numpy as np

from emotrace.recall.candidates import AFTER, OWN, Candidates
from emotrace.recall.index.columns import Rows
from emotrace.recall.index.subject import NO_ROW
from emotrace.recall.search import Search
from emotrace.recall.speakers import speaker_of
from emotrace.scoring.text import phrasing
from emotrace.scoring.text.hashes import root_hashes, shared
from emotrace.scoring.text.words import terms
from emotrace.scoring.vectors import Floats

_MOST_NAMES = 8


def speaker(found: Candidates) -> Floats | None:
    """Said by someone whom the query names, or said of them in their absence."""
    index, named = found.index, found.search.named.speakers
    if not named:
        return None
    mentions = np.zeros(len(index.memories), np.bool_)
    mentions[index.lexicon.holding(terms(" ".join(named)))] = True
    said = _said_by_named(found.search, found.window[: AFTER + 1]) * (found.window[: AFTER + 1] != NO_ROW)
    values: Floats = np.where(mentions[found.rows] & ~said.any(axis=0), np.float32(1), said[OWN])
    return values


def said_by_named(found: Candidates) -> Floats | None:
    """The cheap part of `speaker`, for the rough score."""
    return _said_by_named(found.search, found.rows) if found.search.named.speakers else None


def people(found: Candidates) -> Floats | None:
    """The names in a long query that it has, by how often they come up."""
    search = found.search
    if not search.long_text:
        return None
    counts = Counter(terms(" ".join(phrasing.names(search.topic_of(search.long_text)))))
    names = [(name, count) for name, count in counts.most_common() if name in found.index.lexicon]
    if not names:
        return None
    held = [found.index.lexicon.roots[row] for row in found.rows.tolist()]
    mentions = [count * shared(root_hashes([name]), held) for name, count in names[:_MOST_NAMES]]
    values: Floats = np.sum(mentions, axis=0) / (sum(count for _, count in names) + 1)
    return values


def _said_by_named(search: Search, rows: Rows) -> Floats:
    speakers = search.index.labels(speaker_of)
    is_named = np.zeros(len(speakers.numbers), np.float32)
    is_named[[speakers.numbers[name] for name in search.named.speakers]] = 1
    return is_named[speakers.values[rows]]
