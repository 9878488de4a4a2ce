"""What `auto` adds to a score once it knows the other candidates' scores. Feedback does not move these."""

import re
from collections.abc import Callable

import numpy as np

from emotrace.recall import turns
from emotrace.recall.candidates import Candidates
from emotrace.recall.index.columns import Rows
from emotrace.recall.index.validity import successors, valid_from
from emotrace.recall.newer_values import revisions
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.text.figures import figures
from emotrace.scoring.text.periods import DAY, Period, periods
from emotrace.scoring.text.words import terms
from emotrace.scoring.vectors import Floats

# Takes the scores so far, and gives what to add to each; None where it changes nothing.
Adjustment = Callable[[Candidates, Floats], Floats | None]

_MARGIN = 0.05
_LIFTED = 3
_COMPARED = 48
_TOLD_LATE = 7 * DAY
# The least cosine of a memory that a period lifts, and its least share of the best cosine.
_FITS, _FITS_BESIDE_BEST = 0.2, 0.5
# For `latest`: how many are compared, the least share of the best cosine, and the seconds that are later.
_RIVALS, _ALIKE_BESIDE_BEST, _LATER = 8, 0.7, 3_600
_READ_CHARS = 1_000
_PARAPHRASE = 0.7
# Two texts that differ only in these say the same.
_LIKING = "like love enjoy adore fond fan keen favourite favorite hobby fun"
_EMPHASIS = "really truly absolutely definitely totally lot big huge great always still actually"
_WORDING = frozenset(terms(f"{_LIKING} {_EMPHASIS} go thing something say mention remember know please user"))
_PARTICULARS = re.compile(r"(?<=\S )[A-Z]\w+|\w*[\d_]\w*|\b(?:not|no|never)\b|n['’]t\b|\?|[^\x00-\u036f]")


def in_period(found: Candidates, scores: Floats) -> Floats | None:
    """Lifts what fits the query and was made in a period that it names, above what is from another time."""
    search, index = found.search, found.index
    if not search.periods or search.vector is None or search.long_text:
        return None
    starts, ends = np.array(search.periods).T[:, :, None]
    moments = index.moments[found.rows]
    # A thing may be told some days late.
    outside = ((moments < starts) | (moments >= ends + _TOLD_LATE)).all(axis=0)
    inside = ((moments >= starts) & (moments < ends)).any(axis=0)
    fitting = inside & (found.cosines >= max(_FITS, _FITS_BESIDE_BEST * found.cosines.max()))
    order = _ranked(found, scores)
    if (
        not outside[order[0]]
        or not fitting.any()
        or _speaks_of(index.at(found.rows[order[0]]), search.periods)
    ):
        return None
    lifted, best = scores.copy(), order[fitting[order]][:_LIFTED]
    lifted[best] = scores[order[0]] + _MARGIN / np.arange(1, len(best) + 1)
    return _change(lifted, scores)


def latest(found: Candidates, scores: Floats) -> Floats | None:
    """Lifts the newest of the best hits that fit the query alike, where it asks for the most recent."""
    search = found.search
    if not search.intent.latest or search.vector is None or search.periods or search.long_text:
        return None
    best = _ranked(found, scores)[:_RIVALS]
    fits = found.cosines[best] >= max(_FITS, _ALIKE_BESIDE_BEST * found.cosines[best].max())
    speakers = found.index.labels(turns.author).values[found.rows[best]]
    moments = np.where(fits & (speakers == speakers[0]), found.index.moments[found.rows[best]], -np.inf)
    if moments.max() < found.index.moments[found.rows[best[0]]] + _LATER:
        return None
    lifted = scores.copy()
    lifted[best[np.argmax(moments > moments.max() - _LATER)]] = scores[best[0]] + _MARGIN
    return _change(lifted, scores)


def newer_value(found: Candidates, scores: Floats) -> Floats | None:
    """Of two hits where the later seems to revise the earlier, lifts the one whose time is asked about."""
    search, tense = found.search, found.search.intent.tense
    if search.vector is None or search.periods or search.long_text or search.intent.request or tense == "any":
        return None
    lifted = scores.copy()
    # Oldest first, so that of a value that changed twice the last comes out on top.
    for old, new in sorted(revisions(found, _ranked(found, scores)), key=lambda pair: _said(found, pair[1])):
        wanted, other = (new, old) if tense == "present" else (old, new)
        lifted[wanted] = max(lifted[wanted], lifted[other] + _MARGIN)
    return _change(lifted, scores)


def validity(found: Candidates, scores: Floats) -> Floats | None:
    """Lifts the value of a changed fact that the query asks for, today's or an old one, above the others."""
    index, lifted = found.index, scores.copy()
    if not index.ends or found.search.vector is None:
        return None
    places = {index.at(row).id: at for at, row in enumerate(found.rows.tolist())}
    histories: dict[str, list[str]] = {}
    for id in places.keys() & index.ends.keys():
        last = [id, *successors(index, id)][-1]
        histories.setdefault(last, [last] if last in places and last != id else []).append(id)
    for ids in histories.values():
        values = sorted((index.at(index.rows[id]) for id in ids), key=lambda m: (_until(found, m), m.id))
        best = max(values, key=lambda memory: scores[places[memory.id]])
        if (wanted := _wanted(found, values, best)) and wanted is not best:
            lifted[places[wanted.id]] = scores[places[best.id]] + _MARGIN
    return _change(lifted, scores)


def copy(found: Candidates, scores: Floats) -> Floats | None:
    """Puts what only repeats a better hit behind all that does not."""
    if found.search.vector is None or found.search.intent.counts:
        return None
    order = _ranked(found, scores)
    repeats = np.ones(len(order), np.bool_)
    repeats[np.unique(found.column(turns.fingerprint)[order], return_index=True)[1]] = False
    best = np.flatnonzero(~repeats)[:_COMPARED]
    rows = found.rows[order[best]]
    vectors = found.index.embeddings.vectors(rows)
    for later, earlier in np.argwhere(np.tril(vectors @ vectors.T >= _PARAPHRASE, -1)).tolist():
        if not repeats[best[earlier]] and not repeats[best[later]]:
            repeats[best[later]] = _says_no_more(found.index.at(rows[later]), found.index.at(rows[earlier]))
    return _behind(order[repeats], scores)


def own_question(found: Candidates, scores: Floats) -> Floats | None:
    """Puts a message that only asks what the query asks behind all else."""
    echoes = found.search.echoes
    return _behind(np.flatnonzero(np.isin(found.rows, echoes)), scores) if len(echoes) else None


def _speaks_of(memory: Memory, asked: list[Period]) -> bool:
    """A date with no year may be one in the coming months."""
    text = memory.text[:_READ_CHARS]
    told = periods(text, memory.moment) + (
        periods(text, memory.moment + 180 * DAY) if "date" in figures(text) else []
    )
    return any(start < last and end > first for start, end in told for first, last in asked)


def _wanted(found: Candidates, values: list[Memory], best: Memory) -> Memory | None:
    """Of a fact's values, oldest first. `best` is the one that matches the query best."""
    search = found.search
    ended = [memory for memory in values if _until(found, memory) <= search.now]
    if search.periods:
        start, end = search.periods[0]
        valid = (m for m in values if valid_from(m) < end and _until(found, m) > start)
        return next(valid, None) if valid_from(best) >= end or _until(found, best) <= start else None
    if search.intent.tense == "present":
        return next((memory for memory in values if memory not in ended), None)
    if search.intent.tense == "former" and len(ended) > 1 and best in ended and _is_named(found, best):
        return ended[max(ended.index(best) - 1, 0)]
    if search.intent.tense == "any" or not ended:
        return None
    return ended[0 if search.intent.tense == "first" else -1]


def _is_named(found: Candidates, memory: Memory) -> bool:
    """Whether the query has a name from it, as "before Ghent" has."""
    return any(word[0].isupper() and word in found.search.text for word in _PARTICULARS.findall(memory.text))


def _until(found: Candidates, memory: Memory) -> float:
    end = found.index.ends.get(memory.id)
    return end.until if end else np.inf


def _said(found: Candidates, at: int) -> tuple[float, int]:
    memory = found.index.at(found.rows[at])
    return memory.moment, memory.position


def _says_no_more(memory: Memory, better: Memory) -> bool:
    """Whether a close paraphrase has the same words that matter, names, numbers and negations."""
    short = max(len(memory.text), len(better.text)) <= turns.LONG_ANSWER
    same = short and turns.voice(memory) == turns.voice(better) and not memory.updates
    same = same and set(terms(memory.text)) ^ set(terms(better.text)) <= _WORDING
    return same and set(_PARTICULARS.findall(memory.text)) == set(_PARTICULARS.findall(better.text))


def _ranked(found: Candidates, scores: Floats) -> Rows:
    index = found.index
    return np.lexsort((index.tiebreaks[found.rows], index.moments[found.rows], scores))[::-1]


def _behind(places: Rows, scores: Floats) -> Floats | None:
    moved = scores.copy()
    moved[places] -= np.ptp(scores) + _MARGIN
    return _change(moved, scores)


def _change(moved: Floats, scores: Floats) -> Floats | None:
    change = moved - scores
    return change if change.any() else None


# In the order in which they apply.
ADJUSTMENTS: dict[str, Adjustment] = {
    "in_period": in_period,
    "latest": latest,
    "newer_value": newer_value,
    "validity": validity,
    "copy": copy,
    "own_question": own_question,
}
