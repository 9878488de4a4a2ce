"""Words shared with the query."""

import numpy as np

from emotrace.recall.candidates import OWN, Candidates
from emotrace.scoring.text.hashes import pair_hashes, root_hashes, shared
from emotrace.scoring.text.phrasing import split_exclusions
from emotrace.scoring.text.words import identifiers, terms, tokens
from emotrace.scoring.vectors import Floats


def words(found: Candidates) -> Floats | None:
    """The words that it shares with the query, by BM25, with the best match at nearly 1."""
    return found.weighed(found.window_terms[OWN]) if found.search.matches.terms else None


def roots(found: Candidates) -> Floats | None:
    """The share of the query's words that the memory has in some form, common and rare alike."""
    return _share(found, root_hashes(found.search.terms), found.index.lexicon.roots)


def all_words(found: Candidates) -> Floats | None:
    """1 for a memory that holds every term of the query, as one looked up by its own words does."""
    search = found.search
    if not search.terms or len(search.matches.terms) < len(set(search.terms)):
        return None
    complete: Floats = found.window_terms[OWN].all(axis=1).astype(np.float32)
    return complete


def identifier(found: Candidates) -> Floats | None:
    """The share of the query's identifiers that the memory has exactly. To a cosine, E4012 is E4021."""
    asked = identifiers(found.search.tokens)
    exact = [term in asked for term in found.search.matches.terms]
    if not any(exact):
        return None
    share: Floats = (found.window_terms[OWN][:, exact] > 0).mean(axis=1, dtype=np.float32)
    return share


def phrases(found: Candidates) -> Floats | None:
    """The share of the query's pairs of adjacent words that the memory has, squared: a few are chance."""
    share = _share(found, pair_hashes(found.search.tokens), found.index.lexicon.pairs, slack=2)
    return None if share is None else share * share


def ruled_out(found: Candidates) -> Floats | None:
    """The words that it shares with what the query rules out, as in "the flight, not the train".

    It spares a memory that has such a clause itself, as the error "must be str, not bytes" does.
    """
    search = found.search
    wanted, clauses = split_exclusions("" if search.last_turn else search.topic)
    if not clauses or not (kept := set(found.index.lexicon.terms(wanted))):
        return None
    excluded = np.array([term not in kept for term in search.matches.terms], np.float32)
    quoted = _share(found, pair_hashes(tokens(clauses[0])), found.index.lexicon.pairs)
    return found.weighed(found.window_terms[OWN] * excluded) * (quoted is None or quoted < 1)


def trouble(found: Candidates) -> Floats | None:
    """The share of the words of the asking session's present trouble that the memory has."""
    return _share(found, root_hashes(terms(found.query.trouble)), found.index.lexicon.roots)


def _share(found: Candidates, asked: bytes, held: list[bytes], slack: int = 0) -> Floats | None:
    if not asked:
        return None
    return shared(asked, [held[row] for row in found.rows.tolist()]) / (len(asked) / 2 + slack)
