"""How well a past fix fits what an agent needs now, and whether it is a precedent at all."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.fixes.invocations import is_statement, names
from emotrace.scoring.fixes.lessons import Lesson
from emotrace.scoring.fixes.quotes import error_texts, split_lines
from emotrace.scoring.fixes.retries import words_of
from emotrace.scoring.text.words import terms

Words = frozenset[str]

WEIGHTS = {"goal": 0.2, "related": 0.3, "trouble": 0.12, "steps": 0.26, "untried": 0.12}

# Any two errors may share these.
_STOCK = frozenset(
    terms(
        "error exception failed failure fatal warning traceback most recent call last file line exit code "
        "status command executing returned non zero stderr stdout message result true false null none 0 1 2"
    )
)
# Words of a repair that are not the agent's, and the share of the rest that a fix must have.
_WORDING = names("first run call add to the script replace with use instead of leave out in write")
_HELD = 0.6
_EARLIER_ERROR = 0.8
# A precedent has much the same goal, much the same trouble, or something of both.
_SAME_GOAL = 0.45
_SAME_TROUBLE = 0.55
_BOTH = 0.7
# Over this range two troubles go from unrelated to being of one family. Within a family the goal and
# the steps say more than a closer match does: the same message can have many causes.
_UNRELATED, _RELATED = 0.15, 0.35
# The weight of untried words at which that part is a half.
_NEWS = 10


class Need(NamedTuple):
    """`trouble` and `tried` are quoted lines. `asked` is a query, which may name a goal or a trouble."""

    goal: str = ""
    trouble: str = ""
    tried: str = ""
    asked: str = ""


class Candidate(NamedTuple):
    """A fix, with the cosines of its goal and of its closest error to the need's, held to 0..1."""

    fix: Memory
    goal: float
    trouble: float
    repair: float = 0.0


class _Fields(NamedTuple):
    goal: Words
    failed: Words
    errors: list[Words]
    steps: Words
    last: Words


def judge(need: Need, candidates: Sequence[Candidate]) -> list[tuple[Memory, dict[str, float]]]:
    """The precedents among the candidates, each with its score's parts, which lie in 0..1."""
    now = _fields(need.goal, need.trouble, need.tried)
    asked = _words(need.asked)
    wanted, tried = now.goal | asked, now.failed | now.steps
    past = [_fields(each.fix.goal, each.fix.trouble, "\n".join(each.fix.steps)) for each in candidates]
    rarity = _rarity([each.steps for each in past])
    precedents = []
    for candidate, then in zip(candidates, past, strict=True):
        errors = Words().union(*then.errors)
        goal_words = max(_overlap(now.goal, then.goal), _share(asked, then.goal | then.steps))
        trouble_words = max(_trouble_overlap(now, then), _share(asked - _STOCK, errors | then.failed))
        goal, trouble = candidate.goal, (candidate.trouble + trouble_words) / 2
        if candidate.repair or _is_precedent((goal + goal_words) / 2, trouble, goal_words + trouble_words):
            covered = _share(wanted, then.steps, rarity) + _share(wanted, then.last, rarity)
            news = math.fsum(rarity[word] for word in then.last - tried)
            parts = {
                "repair": candidate.repair,
                "goal": goal,
                "related": min(max((trouble - _UNRELATED) / (_RELATED - _UNRELATED), 0.0), 1.0),
                "trouble": trouble,
                "steps": covered / 2,
                "untried": news / (news + _NEWS),
            }
            precedents.append((candidate.fix, parts))
    return precedents


def repair_share(fix: Memory, lessons: Sequence[Lesson]) -> float:
    """How much of the lessons' repairs is in the fix's steps. Each lesson counts half as much as the last.

    It is 0 for a query, whose goal says more than its error does.
    """
    steps, share = words_of(" ".join(split_lines("\n".join(fix.steps))[0])), 0.0
    for rank, lesson in enumerate(lessons, 1):
        for source in lesson.sources:
            if source.session == fix.session and not is_statement(source.repair.example):
                added = words_of(source.repair.text) - words_of(source.trouble.call) - _WORDING
                if (
                    held := len(added & steps) / len(added)
                    if added
                    else float(fix.event == source.trouble.event)
                ):
                    share += (held >= _HELD) * held / 2**rank
                    break
    return share


def _is_precedent(goal: float, trouble: float, shared_words: float) -> bool:
    """Words must be shared too, since some embedders put any two texts close together."""
    return shared_words > 0 and (goal >= _SAME_GOAL or trouble >= _SAME_TROUBLE or goal + trouble >= _BOTH)


# A subject's nearest fixes are judged again for each session that is stuck.
@lru_cache(1_024)
def _fields(goal: str, trouble: str, steps: str) -> _Fields:
    failed, _ = split_lines(trouble)
    worked, _ = split_lines(steps)
    return _Fields(
        _words(goal),
        _words(" ".join(failed)),
        [_words(error) - _STOCK for error in error_texts(trouble)],
        _words(" ".join(worked)),
        _words(" ".join(worked[-1:])),
    )


def _words(text: str) -> Words:
    return frozenset(terms(text))


def _trouble_overlap(now: _Fields, then: _Fields) -> float:
    """Mostly that of the closest two errors, the present one first; partly that of the calls."""
    closest = max(
        (
            _overlap(error, known) * (_EARLIER_ERROR if age else 1)
            for age, error in enumerate(reversed(now.errors))
            for known in then.errors
        ),
        default=0.0,
    )
    return 0.75 * closest + 0.25 * _overlap(now.failed, then.failed)


def _overlap(one: Words, other: Words) -> float:
    """
    >>> _overlap(frozenset("abcd"), frozenset("a"))
    0.5
    """
    return len(one & other) / math.sqrt(len(one) * len(other) or 1)


def _share(wanted: Words, held: Words, weights: Mapping[str, float] | None = None) -> float:
    """How much of `wanted` is in `held`. A word that has no weight is in no fix, and so counts most."""
    if weights is None:
        return len(wanted & held) / (len(wanted) or 1)
    unknown = max(weights.values(), default=1.0)
    whole = math.fsum(weights.get(word, unknown) for word in wanted)
    return math.fsum(weights[word] for word in wanted & held) / (whole or 1)


def _rarity(texts: Sequence[Words]) -> dict[str, float]:
    """Among the candidates alone: a word counts for as much as it tells them apart."""
    containing = Counter(word for words in texts for word in words)
    return {word: math.log((len(texts) + 1) / (count + 0.5)) + 1 for word, count in containing.items()}
