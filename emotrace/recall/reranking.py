"""The optional second look at the best candidates, by a cross-encoder."""

from collections.abc import Callable, Sequence

import numpy as np

from emotrace.recall.candidates import BEFORE, Candidates
from emotrace.recall.index.subject import NO_ROW
from emotrace.recall.turns import author
from emotrace.scoring.text import statements
from emotrace.scoring.text.passages import passages
from emotrace.scoring.vectors import Floats, stored_rows

# A logit for each passage, given the query.
Reranker = Callable[[str, Sequence[str]], Floats]

RERANKED = 30
# For each logit, on the scale of `auto`'s weights.
WEIGHT = 0.4
_QUESTION_CHARS = 160


def rerank(found: Candidates, scores: Floats, reranker: Reranker) -> Floats:
    """How well a cross-encoder finds that it answers the query, above the worst of the 30 that it read."""
    best = np.lexsort((found.index.tiebreaks[found.rows], scores))[::-1][:RERANKED]
    query = found.search.last_turn or found.search.text
    logits = reranker(query, [_passage(found, at) for at in best.tolist()])
    values = np.zeros_like(scores)
    values[best] = logits - logits.min()
    return values


def _passage(found: Candidates, at: int) -> str:
    """The memory's closest passage, with who said it, after the short question that it answers."""
    index, vector = found.index, found.search.vector
    memory = index.at(found.rows[at])
    pieces = list(dict.fromkeys(passages(memory.text)))
    rows = stored_rows(memory.vectors, index.dimensions)
    closest = int((rows @ vector).argmax()) if vector is not None and len(rows) == len(pieces) else 0
    text = f"{memory.speaker}: {pieces[closest]}" if memory.speaker else pieces[closest]
    before = None if found.window[BEFORE, at] == NO_ROW else index.at(found.window[BEFORE, at])
    if before and author(before) != author(memory) and len(before.text) <= _QUESTION_CHARS:
        return f"{before.text} {text}" if statements.asks(before.text) else text
    return text
