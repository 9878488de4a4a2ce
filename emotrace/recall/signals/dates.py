"""When a memory was made, and the times that it speaks of, against the times that the query does."""

import re

import numpy as np

from emotrace.recall.candidates import Candidates
from emotrace.recall.signals.priors import READ_CHARS
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.decay import hyperbolic
from emotrace.scoring.text.periods import DAY, periods
from emotrace.scoring.vectors import Numbers

_RECENT_DAYS = 30
_DAYS_BEFORE = 1
_DAYS_AFTER = 5
_MOST_DAYS = 1_000
_ASKS_WHEN = re.compile(r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date|time)\b", re.I)
_TIME_WORD = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|since|days|weeks?|weekend|months?|years?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:19|20)\d\d|\d\d?(?::\d\d| ?[ap]m))\b"
)


def recency(found: Candidates) -> Numbers:
    """How recent it is, counted from the subject's latest memory: a half at 30 days."""
    return hyperbolic(found.ages, _RECENT_DAYS)


def period(found: Candidates) -> Numbers | None:
    """Made in a period that the query names, or soon after, since things are told late."""
    if not found.search.periods:
        return None
    starts, ends = np.array(found.search.periods).T[:, :, None]
    moments = found.index.moments[found.rows]
    outside = np.maximum((starts - moments) / _DAYS_BEFORE, (moments - ends) / _DAYS_AFTER).min(axis=0)
    nearness: Numbers = np.exp(-np.clip(outside / DAY, 0, 50))
    return nearness


def period_told(found: Candidates) -> Numbers | None:
    """It speaks of a period that the query names, by date or as "last Friday" does."""
    if not found.search.periods:
        return None
    starts, ends = np.array(found.search.periods).T[:, :, None]
    first_days, lengths = np.divmod(found.column(_told), _MOST_DAYS)
    told_starts, told_ends = first_days * DAY, (first_days + lengths) * DAY
    as_exact = told_ends - told_starts <= ends - starts + 31 * DAY
    return np.where(((told_starts < ends) & (told_ends > starts) & as_exact).any(axis=0), 1.0, 0.0)


def tells_when(found: Candidates) -> Numbers | None:
    """It has a word of time, where the query asks when."""
    search = found.search
    return found.column(_has_time_word) if _ASKS_WHEN.search(search.last_turn or search.text) else None


def _told(memory: Memory) -> float | None:
    """The first period that it speaks of, as one number: its first day and its length."""
    told = periods(memory.text[:READ_CHARS], memory.moment)
    return next(
        ((start * _MOST_DAYS + end - start) / DAY for start, end in told if end - start < _MOST_DAYS * DAY),
        None,
    )


def _has_time_word(memory: Memory) -> float:
    return _TIME_WORD.search(memory.text[:READ_CHARS].lower()) is not None
