"""A value that was given anew in passing. No memory's validity changes: it only counts for this query."""

import re

import numpy as np

from emotrace.recall import turns
from emotrace.recall.candidates import OWN, Candidates
from emotrace.recall.index.columns import Rows
from emotrace.scoring.facts.frames import frames, may_revise
from emotrace.scoring.text import statements
from emotrace.scoring.text.figures import figures
from emotrace.scoring.text.words import terms

# An update is looked for among this many of the best, for each of the best few.
_RIVALS, _LEADERS = 10, 3
# The share of the older turn's query words that the later has, plus their cosine: with a word of change, and
# without.
_ALIKE, _ALIKE_UNSAID = 0.85, 1.25
# For statements: their least cosine, the least share of the best one's cosine to the query, and their length.
_RELATED, _NEARLY, _SHORT = 0.3, 0.5, 240
# A query with more words than this, or with this many that only the best hit has, describes that one memory.
_TOPIC_WORDS, _OWN_WORDS = 6, 3
_READ_CHARS = 1_000
_PHRASE_END = re.compile(r"[,.;?!]\s|\n")


def revisions(found: Candidates, order: Rows) -> list[tuple[int, int]]:
    """Pairs of places among the best: one, and a later one that gives another value for what is asked."""
    best = [at for at in order[:_RIVALS].tolist() if found.index.at(found.rows[at]).role != "agent"]
    return _statements(found, best) + _figures(found, best) if len(best) > 1 else []


def _statements(found: Candidates, best: list[int]) -> list[tuple[int, int]]:
    """Of short texts, one of which is the best of all."""
    if len(set(found.search.terms)) > _TOPIC_WORDS:
        return []
    index, rows, cosines = found.index, found.rows[best], found.cosines[best]
    held = found.window_terms[OWN][best] > 0
    memories, pairs = list(map(index.at, rows.tolist())), []
    vectors = index.embeddings.vectors(rows)
    for other in np.flatnonzero(vectors @ vectors[0] >= _RELATED)[1:].tolist():
        old, new = sorted((0, other), key=lambda at: (memories[at].moment, memories[at].position))
        older, newer = memories[old], memories[new]
        if (
            cosines[other] >= _NEARLY * cosines[0]
            and np.sum(held[0] & ~held[other]) < _OWN_WORDS
            and turns.author(newer) == turns.author(older)
            and max(len(older.text), len(newer.text)) <= _SHORT
            and any(may_revise(a, b) for a in frames(newer.text) if a.cue for b in frames(older.text))
        ):
            pairs.append((best[old], best[new]))
    return pairs


def _figures(found: Candidates, best: list[int]) -> list[tuple[int, int]]:
    search, index = found.search, found.index
    if not search.intent.figures or not search.matches.terms:
        return []
    memories, vectors = [index.at(found.rows[at]) for at in best], index.embeddings.vectors(found.rows[best])
    held = (found.window_terms[OWN][best] > 0) * search.matches.weights
    asked, pairs = set(search.terms), []
    for old, older in enumerate(memories[:_LEADERS]):
        shared = np.minimum(held[old], held).sum(axis=1) / max(held[old].sum(), 1e-9)
        alike = shared + np.einsum("rd,d->r", vectors, vectors[old])
        for new, newer in enumerate(memories):
            later = (newer.moment, newer.position) > (older.moment, older.position)
            if later and alike[new] >= _ALIKE and turns.author(newer) == turns.author(older):
                said, stated = _about(newer.text, asked), _about(older.text, asked)
                if alike[new] >= _ALIKE_UNSAID or statements.tells_change(said):
                    before, after = figures(stated), figures(said)
                    kinds = search.intent.figures & before.keys() & after.keys()
                    pairs += [(best[old], best[new])] * any(after[kind] - before[kind] for kind in kinds)
    return pairs


def _about(text: str, asked: set[str]) -> str:
    """The phrases of a text that have a word of the query, each with the one after it."""
    phrases = _PHRASE_END.split(text[:_READ_CHARS])
    has = [not asked.isdisjoint(terms(phrase)) for phrase in phrases]
    return ", ".join(phrase for at, phrase in enumerate(phrases) if any(has[max(at - 1, 0) : at + 1]))
