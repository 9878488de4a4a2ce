"""A query read against one subject: its vectors, words, speakers and periods, each worked out when needed."""

import re
from functools import cache, partial

import numpy as np

from emotrace.models.embedder import Embedder
from emotrace.recall.filters import allowed, kind_of
from emotrace.recall.index.columns import Mask, Rows, highest
from emotrace.recall.index.lexicon import Matches
from emotrace.recall.index.subject import NO_ROW, SubjectIndex
from emotrace.recall.lazy import lazy
from emotrace.recall.query import Query
from emotrace.recall.speakers import Named, speakers_named
from emotrace.recall.turns import declines, echoes, fingerprint, instructs, is_long_answer, prefers
from emotrace.schemas.stored.memories import memory_id
from emotrace.scoring.text import phrasing, statements
from emotrace.scoring.text.intent import Intent, intent
from emotrace.scoring.text.passages import passages
from emotrace.scoring.text.periods import Period, periods
from emotrace.scoring.text.words import terms, tokens
from emotrace.scoring.vectors import Floats, unit

# `auto` scans up to this many memories exactly; of more, the likeliest by each rough measure.
SCANNED = 6_000
_LIKELIEST = 1_000
# Of a longer query, the start and the end are read.
_HEAD_CHARS, _TAIL_CHARS = 1_000, 3_000
_EMBEDDED_PASSAGES = 3
_EARLIER_EMPHASIS = 0.5
_LAST_TURN_SHARE = 0.4
_NEW_SUBJECT = 0.2
# Letters past the Latin ones, and the share of a query's that the embedder must lack to be passed over.
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u2d00-\ud7ff]")
_UNREADABLE = 0.5
# These keep a weak best match from being blown up to full marks.
_COSINE_SLACK = 0.1
_WORDS_SLACK = 1.0
_ECHO = 0.75


class Search:
    def __init__(self, index: SubjectIndex, query: Query, embedder: Embedder) -> None:
        self.index = index
        self.query = query
        self._embedder = embedder
        self._vectors: dict[str, Floats] = {}
        self._named = cache(partial(speakers_named, index))
        # With no text of its own, a query asks about its session.
        text = query.text.strip() or f"{query.goal}\n{query.trouble}".strip()
        if len(text) > _HEAD_CHARS + _TAIL_CHARS:
            text = f"{text[:_HEAD_CHARS]} {text[-_TAIL_CHARS:]}"
        earlier, last = (
            phrasing.split_last_turn(text) if query.strategy == "auto" and query.text else (text, "")
        )
        self.long_text = text if last else ""
        if last and self._changes_subject(earlier, last):
            text, last = last, ""
        self.text = text
        # Empty unless the text is long and keeps to one subject.
        self.last_turn = last
        self._earlier = earlier

    @lazy
    def allowed(self) -> Mask:
        """What the filters pass, less the fixes of failed sessions and an asking session's own episode."""
        index, query = self.index, self.query
        mask = allowed(index, query.kinds, query.where)
        if "fix" in query.kinds and query.where.outcome is None:
            failed = index.arcs.outcomes.equals("failure")[index.sessions]
            mask &= ~(failed & index.labels(kind_of).equals("fix"))
        if query.session and not query.text and query.where.session is None:
            own_episode = index.rows.get(memory_id("episode", query.session))
            if own_episode is not None:
                mask[own_episode] = False
        if query.without:
            mask[[index.rows[id] for id in query.without if id in index.rows]] = False
        return mask

    @property
    def latest(self) -> float:
        return self.index.latest

    @property
    def now(self) -> float:
        """The time that "yesterday" and "at present" count from."""
        return self.latest if self.query.where.as_of is None else self.query.where.as_of

    @lazy
    def intent(self) -> Intent:
        return intent(self.last_turn or self.text)

    @lazy
    def named(self) -> Named:
        return self._named(self.text)

    @lazy
    def topic(self) -> str:
        return self.topic_of(self.text)

    @lazy
    def tokens(self) -> list[str]:
        return tokens(self.text)

    @lazy
    def terms(self) -> list[str]:
        return self.index.lexicon.terms(self.topic)

    @lazy
    def vector(self) -> Floats | None:
        if self._by_words_alone:
            return None
        if self.last_turn:
            return unit(self._embed(self._earlier) + _LAST_TURN_SHARE * self._embed(self.last_turn))
        wanted = phrasing.split_exclusions(self.text)[0] if self.query.strategy == "auto" else self.text
        return self._embed(wanted or self.text) if self.text else None

    @lazy
    def last_vector(self) -> Floats | None:
        return self._embed(self.last_turn) if self.last_turn and not self._by_words_alone else None

    @lazy
    def _by_words_alone(self) -> bool:
        """To an embedder, all texts in a script that it lacks are alike, and would outrank a true match."""
        return (
            self.query.strategy == "auto"
            and _OTHER_SCRIPT.search(self.text) is not None
            and self._embedder.unknown_share(self.topic) >= _UNREADABLE
            and bool(self.matches.terms)
        )

    @lazy
    def matches(self) -> Matches:
        emphasis = dict.fromkeys(self.terms, _EARLIER_EMPHASIS if self.last_turn else 1.0)
        lexicon = self.index.lexicon
        return lexicon.match(emphasis | dict.fromkeys(lexicon.terms(self.topic_of(self.last_turn)), 1.0))

    @lazy
    def bm25(self) -> Floats:
        return bm25(self.matches, len(self.index.memories))

    @lazy
    def periods(self) -> list[Period]:
        return periods(self.last_turn or self.text, self.now)

    @lazy
    def field(self) -> Rows:
        """The allowed rows whose exact cosines are worth having, less the `echoes`."""
        return self._scanned[~self._is_echo] if len(self.echoes) else self._scanned

    @lazy
    def echoes(self) -> Rows:
        """The messages that only ask what the query asks. They match it best, and answer nothing."""
        return self._scanned[self._is_echo]

    @lazy
    def _is_echo(self) -> Mask:
        mask = np.zeros(len(self._scanned), np.bool_)
        if self.query.strategy == "auto" and statements.asks(self.query.text):
            for at in np.flatnonzero(self._scanned_cosines >= _ECHO).tolist():
                mask[at] = echoes(self.index, self._scanned[at], self.query.text)
            replies = self.index.beside[self._scanned[mask], 1].tolist()
            if declined := [row for row in replies if row != NO_ROW and declines(self.index.at(row))]:
                mask |= np.isin(self._scanned, declined)
        return mask & ~mask.all()

    @lazy
    def _scanned(self) -> Rows:
        if self.query.strategy != "auto" or self.vector is None or np.count_nonzero(self.allowed) <= SCANNED:
            return np.flatnonzero(self.allowed)
        index, chosen = self.index, np.zeros_like(self.allowed)
        matching = np.flatnonzero((self.bm25 > 0) & self.allowed)
        chosen[matching[highest(self.bm25[matching], _LIKELIEST, index.tiebreaks[matching])]] = True
        within = [(index.moments >= start) & (index.moments < end) for start, end in self.periods]
        if within:
            dated = self.allowed & np.logical_or.reduce(within)
            chosen[index.embeddings.roughly_nearest(self.vector, dated, _LIKELIEST)] = True
        for vector in (self.vector, self.last_vector):
            if vector is not None:
                chosen[index.embeddings.roughly_nearest(vector, self.allowed, _LIKELIEST)] = True
        # Copies of one text, or an assistant's answers, may be all of the nearest.
        prints = index.column(fingerprint)
        seen, copies = np.unique(prints[chosen], return_counts=True)
        crowding = np.isin(prints, seen[copies > _LIKELIEST // 10]) | (index.column(is_long_answer) == 1)
        if np.count_nonzero(crowding & chosen) > _LIKELIEST // 2:
            chosen[index.embeddings.roughly_nearest(self.vector, self.allowed & ~crowding, _LIKELIEST)] = True
        if self.intent.request:
            standing = self.allowed & (index.column(instructs) + index.column(prefers) > 0)
            chosen[index.embeddings.roughly_nearest(self.vector, standing, _LIKELIEST // 10)] = True
        return np.flatnonzero(chosen)

    @lazy
    def field_cosines(self) -> Floats:
        return self._scanned_cosines[~self._is_echo] if len(self.echoes) else self._scanned_cosines

    @lazy
    def _scanned_cosines(self) -> Floats:
        if self.vector is None:
            return np.zeros(len(self._scanned), np.float32)
        return self.index.embeddings.cosines(self.vector, self._scanned)

    @lazy
    def cosines(self) -> Floats:
        """For every row and for NO_ROW; -1 outside the field."""
        cosines = np.full(len(self.index.memories) + 1, -1, np.float32)
        cosines[self.field] = self.field_cosines
        return cosines

    @lazy
    def cosine_scale(self) -> tuple[float, float]:
        """The subject's mean cosine to the query, and about how far above it the best one is."""
        mean = 0.0 if self.vector is None else self.index.embeddings.mean_cosine(self.vector)
        return mean, max(float(self.field_cosines.max()) - mean, 0) + _COSINE_SLACK

    @lazy
    def term_weights(self) -> Floats:
        """The weight of each of the query's terms, scaled so that the best match scores nearly 1."""
        best = float(self.bm25[self.field].max()) * float(self.matches.weights.sum())
        return self.matches.weights / (best + _WORDS_SLACK)

    def topic_of(self, text: str) -> str:
        """A text without the speakers that it names, who seldom say their own names."""
        named = self._named(text)
        return named.rest if named.speakers and terms(named.rest) else text

    def _embed(self, text: str) -> Floats:
        if text not in self._vectors:
            pieces = passages(self.topic_of(text))
            if len(pieces) > _EMBEDDED_PASSAGES:
                pieces = [pieces[0], *pieces[1 - _EMBEDDED_PASSAGES :]]
            vectors = self._embedder.embed(pieces)
            self._vectors[text] = vectors[0] if len(pieces) == 1 else unit(vectors.sum(axis=0))
        return self._vectors[text]

    def _changes_subject(self, earlier: str, last: str) -> bool:
        """Whether some memory is closer to the last turn than the earlier turns are to either."""
        rows, embeddings = np.flatnonzero(self.allowed), self.index.embeddings
        if not len(rows):
            return False
        cosines = embeddings.cosines(self._embed(last), rows)
        closest = embeddings.cosines(self._embed(earlier), rows[cosines == cosines.max()]).max()
        return bool(cosines.max() - max(closest, self._embed(earlier) @ self._embed(last)) > _NEW_SUBJECT)


def bm25(matches: Matches, rows: int) -> Floats:
    """For every row, as a share of what a text would score that held each of the terms once."""
    shares = matches.weights / max(float(matches.weights.sum()), 1e-9)
    scores = np.zeros(rows, np.float32)
    np.add.at(scores, matches.row, shares[matches.term] * matches.strength)
    return scores
