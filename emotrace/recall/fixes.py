"""Finding what worked before for a session in trouble."""

from collections.abc import Mapping, Sequence
from zlib import crc32

import numpy as np
from redis import Redis

from emotrace.models.embedder import Embedder
from emotrace.recall.filters import allowed
from emotrace.recall.index.columns import Rows, highest
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.query import Query
from emotrace.recall.ranker import Hit, Ranking
from emotrace.recall.search import bm25
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.scoring.fixes.catalogue import Catalogue
from emotrace.scoring.fixes.lessons import Lesson
from emotrace.scoring.fixes.precedent import WEIGHTS, Candidate, Need, judge, repair_share
from emotrace.scoring.fixes.quotes import error_texts, one_line, split_lines
from emotrace.scoring.text.words import terms
from emotrace.scoring.vectors import Floats, stored_rows, unit
from emotrace.store.keys import SubjectKeys
from emotrace.store.lessons import StoredLessons

# `succeeded` weighs as much as all the rest, so that no match outranks it.
_WEIGHTS = {"succeeded": 0.5, "repair": 0.3} | {name: weight / 5 for name, weight in WEIGHTS.items()}
_NEAR = 1_000
_DISTINCT = 24
_NEAREST = 10
_NEAREST_BY_TROUBLE = 6
_ASKED_CHARS = 1_000


def lessons_for(redis: Redis, where: SubjectKeys, session: SessionRecord) -> list[Lesson]:
    failure = session.troubles.standing
    return Catalogue(StoredLessons(redis, where)).advise(failure) if failure else []


def rank_fixes(
    index: SubjectIndex, query: Query, embedder: Embedder, weights: Mapping[str, float]
) -> Ranking:
    """Precedents from successful sessions, then from those with no outcome yet; none from a failed one.

    The learned `weights` are for other signals. So they are not used, and nothing is kept to learn from.
    """
    mask = allowed(index, ("fix",), query.where)
    if query.session in index.arcs.rows and query.where.session is None:
        mask &= index.sessions != index.arcs.rows[query.session]
    succeeded = index.arcs.outcomes.equals("success")[index.sessions]
    mask &= ~index.arcs.outcomes.equals("failure")[index.sessions]
    need = _need(query)
    if not mask.any() or not (need.goal or need.trouble or need.asked):
        return Ranking(weights=_WEIGHTS)

    goals = [text for text in (need.goal, need.asked) if text]
    errors = [text for text in (*error_texts(need.trouble)[-1:], need.asked) if text]
    texts = list(dict.fromkeys(goals + errors))
    vectors = embedder.embed(texts)
    goal, error = (vectors[[texts.index(text) for text in group]] for group in (goals, errors))
    words = bm25(index.lexicon.match(dict.fromkeys(terms(" ".join(errors)), 1.0)), len(mask))

    names = {source.session for lesson in query.lessons for source in lesson.sources}
    taught = np.flatnonzero(
        mask & np.isin(index.sessions, [index.arcs.rows[n] for n in names if n in index.arcs.rows])
    )

    hits: list[Hit] = []
    for success in (True, False):
        rows = np.flatnonzero(mask & (succeeded == success))
        if len(rows) and len(hits) < query.k:
            rows = _shortlist(index, rows, goal, error, words[rows], query.k)
            fixes = map(index.at, np.union1d(rows, taught[succeeded[taught] == success]).tolist())
            candidates = [_candidate(fix, goal, error, query.lessons) for fix in fixes]
            hits += [
                _hit(fix, {"succeeded": float(success), **parts}) for fix, parts in judge(need, candidates)
            ]
    hits.sort(key=lambda hit: (-hit.score, -hit.memory.moment, hit.memory.id))
    return Ranking(hits[: query.k], _WEIGHTS)


def _need(query: Query) -> Need:
    asked = one_line(query.text, _ASKED_CHARS)
    if query.attempt is None:
        return Need(query.goal, query.trouble, asked=asked)
    tried = "\n".join(step.line for step in query.attempt.worked)
    return Need(query.attempt.goal, query.attempt.trouble, tried, asked)


def _shortlist(index: SubjectIndex, rows: Rows, goal: Floats, error: Floats, words: Floats, k: int) -> Rows:
    """The nearest in goal and trouble together, and a few for the trouble's meaning or words alone."""
    by_goal, by_error = (index.embeddings.cosines(unit(each.sum(axis=0)), rows) for each in (goal, error))
    nearness, tiebreaks = by_goal + by_error / 2, index.tiebreaks[rows]
    near = highest(nearness, _NEAR, tiebreaks)
    near = near[np.lexsort((-tiebreaks[near], -nearness[near]))]
    # A fleet repeats its tasks, and copies of one fix must not crowd out the others.
    _, distinct = np.unique(index.column(_fingerprint)[rows[near]], return_index=True)
    chosen = [near[np.sort(distinct)[:_DISTINCT]], near[: max(k, _NEAREST)]]
    if len(error):
        chosen += [
            highest(each + by_goal / 100, _NEAREST_BY_TROUBLE, tiebreaks) for each in (by_error, words)
        ]
    return rows[np.unique(np.concatenate(chosen))]


def _fingerprint(memory: Memory) -> float:
    calls, _ = split_lines("".join(memory.steps[-1:]))
    return crc32(repr((memory.goal, calls)).encode())


def _candidate(fix: Memory, goal: Floats, error: Floats, lessons: Sequence[Lesson]) -> Candidate:
    """A fix's first row is its goal, if it has one; the rest are errors."""
    rows = unit(stored_rows(fix.vectors, goal.shape[1]).astype(np.float32))
    split = 1 if fix.goal else 0
    by_goal, by_error = (rows[:split] @ goal.T).max(initial=0), (rows[split:] @ error.T).max(initial=0)
    return Candidate(fix, min(float(by_goal), 1.0), min(float(by_error), 1.0), repair_share(fix, lessons))


def _hit(fix: Memory, scores: dict[str, float]) -> Hit:
    return Hit(fix, sum(_WEIGHTS[name] * score for name, score in scores.items()), scores)
