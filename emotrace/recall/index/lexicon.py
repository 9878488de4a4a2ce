"""Which memories hold which words."""

from collections import Counter
from collections.abc import Iterable, Mapping
from struct import Struct
from typing import NamedTuple

import numpy as np

from emotrace.recall.index.columns import Column, Rows
from emotrace.scoring.text.hashes import pair_hashes, root_hashes
from emotrace.scoring.text.languages import ENGLISH, language_of
from emotrace.scoring.text.words import rarity, saturated, terms_of, tokens
from emotrace.scoring.vectors import Floats

# A row, and how often the term is in it.
_POSTING = Struct("=ii")
_BYTES_A_TERM = 250
_BYTES_AN_ENTRY = 20
# A query reads its rarest terms first, and leaves out those that would take it past either bound.
_MOST_TERMS = 64
_MOST_POSTINGS = 20_000


class Matches(NamedTuple):
    """Where a query's terms are. `weights` has an entry a term; the other arrays, one a match."""

    terms: list[str]
    weights: Floats
    term: Rows
    row: Rows
    strength: Floats


class Lexicon:
    """An inverted index that only grows: a dropped row stays in the lists, with a length of NaN."""

    def __init__(self) -> None:
        self._postings: dict[str, bytearray] = {}
        self._containing: Counter[str] = Counter()
        self._lengths = Column(np.float32)
        # For each row; see `scoring/text/hashes.py`.
        self.pairs: list[bytes] = []
        self.roots: list[bytes] = []
        self._languages: Counter[str] = Counter()
        self._texts = 0
        self._words = 0
        self._entries = 0

    @property
    def nbytes(self) -> int:
        return len(self._postings) * _BYTES_A_TERM + self._entries * _BYTES_AN_ENTRY + self._lengths.nbytes

    @property
    def lengths(self) -> Floats:
        """How many terms each row has."""
        return self._lengths.values

    @property
    def mean_length(self) -> float:
        return self._words / self._texts if self._words else 1.0

    def add(self, text: str) -> None:
        """Take the text of the next row."""
        row, words = self._lengths.size, tokens(text)
        language = language_of(words)
        found = [term for word in words for term in terms_of(word, language)]
        self._languages[language] += 1
        counts = Counter(found)
        for term, count in counts.items():
            self._postings.setdefault(term, bytearray()).extend(_POSTING.pack(row, count))
        self._containing.update(counts.keys())
        self.pairs.append(pair_hashes(words))
        self.roots.append(root_hashes(counts))
        self._lengths.set(row, len(found))
        self._texts += 1
        self._words += len(found)
        self._entries += len(counts)

    def drop(self, row: int, text: str) -> None:
        words = tokens(text)
        language = language_of(words)
        found = [term for word in words for term in terms_of(word, language)]
        self._languages -= Counter([language])
        for term in set(found):
            self._containing[term] -= 1
            if not self._containing[term]:
                del self._containing[term], self._postings[term]
        self._lengths.set(row, np.nan)
        self._texts -= 1
        self._words -= len(found)

    def terms(self, query: str) -> list[str]:
        """Stems in the query's language, and in those of the texts: a few words do not show theirs."""
        words = tokens(query)
        language = language_of(words)
        others = sorted(self._languages.keys() - {language})
        found: list[str] = []
        for word in words:
            own = terms_of(word, language)
            held = [t for other in others if own for t in terms_of(word, other) if t in self and t not in own]
            known = held or (language != ENGLISH and any(term in self for term in own))
            found += dict.fromkeys([*(term for term in own if term in self or not known), *held])
        return found

    def __contains__(self, term: str) -> bool:
        return term in self._postings

    def holding(self, asked: Iterable[str]) -> Rows:
        """The rows that hold any of the terms, dead ones too, some more than once."""
        lists = b"".join(self._postings.get(term, b"") for term in asked)
        return np.frombuffer(lists, np.int32)[::2].astype(np.intp)

    def match(self, asked: Mapping[str, float]) -> Matches:
        """Look up terms, each with its emphasis. A term's weight is its emphasis times its rarity."""
        chosen = self._affordable(asked)
        lists = [self._postings[term] for term in chosen]
        row, count = np.frombuffer(b"".join(lists), np.int32).reshape(-1, 2).T.astype(np.intp)
        term = np.repeat(np.arange(len(lists)), [len(postings) // _POSTING.size for postings in lists])
        lengths = self.lengths[row]
        strength = saturated(count.astype(np.float32), lengths / self.mean_length)
        if self._texts < self._lengths.size:
            live = ~np.isnan(lengths)
            term, row, strength = term[live], row[live], strength[live]
        containing = np.array([self._containing[term] for term in chosen], np.float32)
        weights = rarity(containing, self._texts) * np.array([asked[term] for term in chosen], np.float32)
        return Matches(chosen, weights, term, row, strength)

    def _affordable(self, asked: Mapping[str, float]) -> list[str]:
        """The known terms that fit the bounds, in the order asked."""
        known = [term for term in asked if term in self._postings]
        kept = set(sorted(known, key=lambda term: (-asked[term], self._containing[term]))[:_MOST_TERMS])
        postings = 0
        for term in sorted(kept, key=lambda term: (self._containing[term], term)):
            if postings and postings + self._containing[term] > _MOST_POSTINGS:
                kept.discard(term)
            postings += self._containing[term]
        return [term for term in known if term in kept]
