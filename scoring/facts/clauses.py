"""The clauses that a text asserts, in one spelling: no questions, conditions, plans or quotations."""

import re
from typing import NamedTuple

READ_CHARS = 1_000
_LONGEST = 200

_QUOTED = re.compile(r'```.*?(?:```|$)|["“][^"”]*\b(?:I|my|we|our)\b[^"”]*["”]', re.DOTALL | re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n+")
_CLAUSE_END = re.compile(
    r"(?:,|:| [-–—]+|[–—])\s+(?:(?:and|but|so) )?|[–—]| (?:but|because|although|now that) "
    r"| (?:and|so|since) (?=(?:i|we|my|our|now|it|am|have|moved|started|switched|work|live)\b)"
)
# "Ana and I" is one subject, and no end of a clause.
_PAIR = re.compile(r"((?:^|, )(?:my )?\w+) and i\b")
_SUPPOSED = re.compile(
    r"\b(?:if|unless|suppose|supposing|imagine|pretend|wish|dreamt|dreamed|hypothetically|kidding|translate"
    r"|let us say|in (?:my|the) (?:story|novel|game|dream))\b"
)
_QUESTION = re.compile(
    r"(?:wh(?:at|en|ere|ich|o|y)|how|do(?! not)|does|did|is|are|was|were|can|could|should|would|will"
    r"|(?:have|has|am) (?:i|we|you|he|she|they|it))\b"
)
_UNSURE = re.compile(
    r"\b(?:will|would|might|(?<=[a-z] )(?<!in )(?<!on )(?<!to )(?<!of )may(?! \d)|could|should|maybe|perhaps"
    r"|probably|almost|nearly|gonna|(?:am|is|are) going to|(?:want|plan|hope|need|about|like|try)\w* to"
    r"|thinking|considering|when i was|as a (?:child|kid|student)|temporarily|for (?:now|today|tonight)"
    r"|for (?:a|the|one|two|three) (?:day|night|week|weekend|summer|moment)s?)\b"
)
_ADDS = re.compile(
    r"\b(?:also|too(?! \w)|as well|another|second(?!s)|additional|in addition|besides|other)\b"
)
_NOW = re.compile(
    r"\b(?:now|nowadays|these days|from now on|as of \w+|going forward|instead(?! of)|correction)\b"
)
_NEGATED = re.compile(r"\b(?:not|never|no(?! longer)|cannot)\b")
_FILLER = re.compile(
    r"^(?:(?:oh|well|so|and|but|ok|okay|yes|yeah|hey|hi|btw|fyi|sorry|update|by the way"
    r"|guess what|honestly|anyway|big news|please"
    r"|(?:remember|note)(?: that)?)\b\W*)+"
    r"|\b(?:from now on|right now|now|nowadays|these days|as of \w+|going forward|just|recently|finally"
    r"|currently|actually|already|officially|still|really|completely|also|mostly|only|usually|at the moment"
    r"|yesterday|today|(?:last|this) (?:week|weekend|month|year|night|morning|spring|summer|autumn|fall"
    r"|winter)"
    r"|(?:a few|a couple of|\w+) (?:day|week|month|year)s? ago|instead(?! of))\b"
)
_SPELT = {
    "can't": "cannot",
    "won't": "will not",
    "let's": "let us",
    "it's": "it is",
    "name's": "name is",
    "n't": " not",
    "'m": " am",
    "'ve": " have",
    "'re": " are",
    "'ll": " will",
    "'d": " would",
    "favorite": "favourite",
    "any more": "anymore",
    "any longer": "anymore",
}
_RESPELT = re.compile("|".join(f"{written}\\b" for written in _SPELT))


class Clause(NamedTuple):
    # In lower case, without contractions and words of time.
    text: str
    # Its sentence as written.
    sentence: str
    # It says that this is so now, as against before.
    now: bool
    # It says that this is so as well.
    adds: bool
    negated: bool


def sentences(text: str) -> list[str]:
    """Without code and quotations."""
    return _SENTENCE_END.split(_QUOTED.sub(" ", text[:READ_CHARS].replace("’", "'")))


def clauses(text: str) -> list[Clause]:
    """
    >>> [c.text for c in clauses("I've just moved to Ghent, but I might leave. Do you know it?")]
    ['i have moved to ghent']
    """
    found = []
    for sentence in sentences(text):
        spelt = _RESPELT.sub(lambda written: _SPELT[written[0]], sentence.lower())
        parts, now, adds = _CLAUSE_END.split(_PAIR.sub(r"\1 with i", spelt)), False, False
        for part in parts:
            if _SUPPOSED.search(part):
                break
            now, adds = now or bool(_NOW.search(part)), adds or bool(_ADDS.search(part))
            plain = " ".join(_FILLER.sub("", part).split()).strip(" .!?;")
            # A clause such as "these days" or "also" speaks for the next one.
            if not plain:
                continue
            asks = _QUESTION.match(plain) and not part.startswith(("today", "yesterday"))
            asks = asks or (len(parts) == 1 and part.endswith("?"))
            if len(plain) <= _LONGEST and not asks and not _UNSURE.search(plain):
                found.append(Clause(plain, sentence, now, adds, bool(_NEGATED.search(plain))))
            now = adds = False
    return found
