"""How likely each hit is to bear on the query. Unlike a score, it compares across queries.

A score is relative to the subject's best match, however poor. So this also reads what is absolute: the
cosine, how much of the query the memory and the subject have no words for, and whether the memory has the
kind of thing that a question asks for.
"""

import math
import re
from collections.abc import Mapping

import numpy as np

from emotrace.recall.candidates import AFTER, OWN, Candidates
from emotrace.recall.index.columns import Mask
from emotrace.recall.index.validity import successors
from emotrace.recall.turns import is_long_answer
from emotrace.scoring.learning.relevance import default_model
from emotrace.scoring.learning.weights import DEFAULT_WEIGHTS
from emotrace.scoring.text.answers import asked, offers
from emotrace.scoring.text.words import rarity
from emotrace.scoring.vectors import Floats, Numbers

Values = Mapping[str, Floats | Numbers]

# The sets that it is fitted on have none of what these read.
_UNFITTED = ("emotional", "process", "context", "trouble", "importance", "recency")
_READ_CHARS = 2_000
# Worded as a request, but no request for help.
_RETELL = re.compile(r"\b(?:tell me (?:more )?about|details)\b", re.IGNORECASE)


def relevance(found: Candidates, signals: Values) -> Numbers:
    """1 for all where nothing is asked. A fact's values bear on a query alike, and its echo not at all."""
    search, index = found.search, found.index
    if not search.text:
        return np.ones(len(found.rows))
    chances = default_model().chances(inputs(found, signals), len(found.rows))
    if index.ends:
        ids = [index.at(row).id for row in found.rows.tolist()]
        facts = np.array([[id, *successors(index, id)][-1] for id in ids])
        for fact in set(facts[facts != ids]):
            chances[facts == fact] = chances[facts == fact].max()
    if len(search.echoes):
        chances[np.isin(found.rows, search.echoes)] = 0
    return chances


def inputs(found: Candidates, signals: Values) -> Values:
    search, index, matches = found.search, found.index, found.search.matches
    unknown = len(set(search.terms) - set(matches.terms)) * float(
        rarity(np.zeros(1, np.float32), len(index))[0]
    )
    shares = matches.weights / (matches.weights.sum() + unknown + 1e-9)
    held, long = found.window_terms > 0, found.of_window(is_long_answer) > 0
    told = np.zeros(len(shares), np.bool_)
    told[matches.term[index.column(is_long_answer)[matches.row] == 0]] = True
    mean, spread = search.cosine_scale
    weighed = [DEFAULT_WEIGHTS.get(name, 0) * line for name, line in signals.items() if name not in _UNFITTED]
    score = np.sum(weighed, axis=0) / 10
    # To an embedder that cannot read the query, the words stand in for the meaning.
    own = np.einsum("rt,t->r", held[OWN], shares)
    cosines = found.cosines if search.vector is not None else 0.8 * own
    whole = {
        "best_cosine": mean + spread,
        "size": math.log(np.count_nonzero(search.allowed)) / 5,
        "query_words": math.log1p(len(search.terms)) / 2,
        "known_words": shares.sum(),
        "told_words": shares[told].sum(),
        "request": search.intent.request,
        "names_speaker": bool(search.named.speakers),
    }
    return {
        **signals,
        **{name: np.full(len(found.rows), float(value)) for name, value in whole.items()},
        "semantic": cosines,
        "score": score,
        "behind_best": score.max() - score,
        "own_words": own,
        "window_words": np.einsum("rt,t->r", (held & ~long[:, :, None]).any(axis=0), shares),
        "exchange_words": np.einsum("rt,t->r", held.any(axis=0), shares),
        **_answering(found, held),
    }


def _answering(found: Candidates, held: Mask) -> Values:
    """Whether each has what the question asks for, beyond the matter that it asks about."""
    search, index, count = found.search, found.index, len(found.rows)
    question = search.last_turn or search.text
    kind, focus = asked(question)
    if not kind or (search.intent.request and kind != "overview" and not _RETELL.search(question)):
        return {}
    given = np.array(
        [offers(index.at(row).text[:_READ_CHARS], kind, question) for row in found.rows.tolist()]
    )
    values = {f"asks_{kind}": np.ones(count), f"gives_{kind}": given.astype(float)}
    if wanted := set(index.lexicon.terms(search.topic_of(focus))):
        places = [at for at, term in enumerate(search.matches.terms) if term in wanted]
        values["lacks_focus"] = 1 - held[OWN][:, places].sum(axis=1) / len(wanted)
    # A user who asks an assistant for help mentions matters in passing, and seldom explains them.
    to_assistant = (found.of_window(is_long_answer)[AFTER] > 0).astype(float)
    values[f"prompt_{kind}"] = to_assistant
    return values
