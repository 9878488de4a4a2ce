"""Whether a turn tells of a let-down or of something that went well, from its English phrases.

The affect head reads tone, so it takes "he said sorry" as sad and "she hasn't been late once" as a complaint.
"""

import math
import re
from functools import cache, lru_cache
from importlib import resources

_MOST_CHARACTERS = 2000
_WORD = re.compile(r"\b[a-z]{3,20}\b(?!['’]t)")
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_CLAUSE_BREAK = re.compile(r"[,;:—–]| - |\b(?:and|because|then|when|which|after|until(?! \w+\W*$))\b")
_ORDER = re.compile(
    r"\W*(?:please|remind|add|book (?:a|the|me)|cancel|draft|send"
    r"|write|find|help me|show me|tell me|give me|thanks\W*$)\b"
)
_CONTRAST = re.compile(r"\b(?:but|however)\b")
_NEGATION = re.compile(
    r"\b(?:\w+n't|cannot|not|no|never|nobody|nothing|none|neither|zero|without|hardly|stopped|quit|less|fewer)\b"
)
# These stress what follows, and do not negate it: "never been so ashamed".
_EMPHASIS = re.compile(
    r"\b(?:(?:never|haven't) (?:\w+ ){0,2}(?:been|felt) (?:so|this)|(?:\w+n't|not) stop(?:ped)?)\b"
)
# With no phrase to negate, these tell of something that others did not do.
_NOT_DONE = re.compile(
    r"(?<!\bi )\b(?:(?:did|has|have|had|was|were|wo|would)n't"
    r"|never|nobody|no one|nothing|not (?:a|one|even))\b"
)
# What follows these has not happened.
_UNREAL = re.compile(
    r"\b(?:promis\w+|swore|would|will|\w+'ll|if|hop(?:e|ed|ing)|wish\w*|expect\w+|thought|used to|wanted)\b"
)
_NEGATION_REACH = 5
_LACK = -0.5
_BEFORE_A_CONTRAST = 0.3


def outcome(text: str) -> float:
    """From -1 for a let-down to 1; 0 where no phrase tells.

    >>> [round(outcome(t), 1) for t in ("He showed up.", "He never showed up.", "He hasn't been late once.")]
    [0.8, -0.8, 0.8]
    >>> outcome("Was the train cancelled?")
    0.0
    """
    total = 0.0
    plain = _EMPHASIS.sub("so", text[:_MOST_CHARACTERS].lower().replace("’", "'"))
    for sentence in _SENTENCE.findall(plain):
        if sentence.endswith("?"):
            continue
        for place, part in enumerate(_CONTRAST.split(sentence)):
            total *= _BEFORE_A_CONTRAST if place else 1
            total += sum(map(_clause_worth, _CLAUSE_BREAK.split(part)))
    return math.tanh(total)


def is_request(text: str) -> bool:
    """Whether it only asks for something, and so tells nothing of how things went.

    >>> is_request("Cancel the dentist. When is he free?"), is_request("He lied. What now?")
    (True, False)
    """
    sentences = _SENTENCE.findall(text[:_MOST_CHARACTERS].lower().strip())
    return all(each.endswith("?") or _ORDER.match(each) for each in sentences)


def without_outcomes(text: str) -> str:
    """In lower case, and less the single words that only say how it went.

    >>> without_outcomes("Ada cancelled lunch").split()
    ['ada', 'lunch']
    """
    return _WORD.sub(lambda word: "" if _tells(word[0]) else word[0], text.lower())


@lru_cache(maxsize=20_000)
def _tells(word: str) -> bool:
    return any(phrases.fullmatch(word) for _, phrases in _table())


def _clause_worth(clause: str) -> float:
    total, read, negated, told = 0.0, 0, False, False
    for start, end, worth in _phrases_in(clause):
        gap = clause[read:start].split()
        near = " ".join(gap[-_NEGATION_REACH:])
        negated = bool(_NEGATION.search(near)) or (negated and len(gap) < 3)
        read = end
        if abs(worth) < 1 and (negated or told):
            continue
        told |= abs(worth) == 1
        if negated:
            total -= worth
        elif not _UNREAL.search(clause, 0, start):
            total += worth
    return total + (_LACK if not told and _NOT_DONE.search(clause) else 0)


def _phrases_in(clause: str) -> list[tuple[int, int, float]]:
    """The start, end and worth of each, in order and not overlapping."""
    matches = [(*match.span(), worth) for worth, phrases in _table() for match in phrases.finditer(clause)]
    kept: list[tuple[int, int, float]] = []
    for match in sorted(matches, key=lambda match: (match[0], -match[1])):
        if not kept or match[0] >= kept[-1][1]:
            kept.append(match)
    return kept


@cache
def _table() -> list[tuple[float, re.Pattern[str]]]:
    phrases: dict[float, list[str]] = {}
    for line in (
        resources.files("emotrace.scoring.interpret").joinpath("outcomes.txt").read_text().splitlines()
    ):
        if line.startswith("["):
            section = phrases.setdefault(float(line[1:].split()[0]), [])
        elif line and not line.startswith("#"):
            section += line.split("; ")
    return [
        (worth, re.compile(rf"\b(?:{'|'.join(sorted(each, key=len, reverse=True))})\b(?!'t)"))
        for worth, each in phrases.items()
    ]
