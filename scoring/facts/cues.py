"""A quick look for the sentences that may tell of a change, so that a write need not read the others."""

import re2

from emotrace.scoring.facts.attributes import SINGLE_NOUNS
from emotrace.scoring.facts.clauses import READ_CHARS, sentences
from emotrace.scoring.facts.wording import CHANGED, REPLACED

_NOW = "now|nowadays|these days|lately|as of|going forward|actually|again|started|since the|new"
_NAME_OR_FIGURE = (
    r"(?:\d|@|(?-i: [a-z]?[A-Z]\w)|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|grade|floor)\b)"
)
_IN_SENTENCE = r"[^.!?\n]*"
_FORMS = (
    CHANGED,
    REPLACED,
    r"no longer|no more|any ?more|any longer|instead|correction|used to|rid of|finished with",
    r"(?:sick|tired) of",
    r"(?:broke|broken|split) up|died|passed away|uninstalled|resigned|converted|transitioned|emigrated",
    r"(?:update|change|switch|move) (?:my|our|the)|(?:up|down|back) to \W?\d|settl\w+ in(?:to)?",
    r"(?:li(?:ve|ves|ved|ving)|resides?|based) (?:in|at|on)|(?:works?|working|employed) (?:at|for|by|as)",
    r"(?:job|position|role|first day|first week) (?:at|with|for|as)|hired|retrained|joined|drives? an?",
    r"bec[ao]me an?|stud(?:y|ies) at|studying|major(?:ing)? in|weighs?|years old|turned \d+",
    r"call me|goe?s? by",
    r"single|married|engaged|divorced|separated|widowed|vegetarian|vegan|pesc[ae]tarian|eating meat",
    r"(?:['’]m|am|is|are) an? (?:\w+ ){0,2}(?:\w+(?:ist|ian|er|or|yst|tect|ant|ent)|nurse|chef|pilot|intern)",
    rf"(?:{'|'.join(SINGLE_NOUNS.split())}|home|city|university|college|company)s?(?:['’]s| is| are)",
    rf"(?:favou?rite|preferred|default|main|primary|current|usual) {_IN_SENTENCE}(?:is|are)",
    rf"new (?:{'|'.join(SINGLE_NOUNS.split())})",
    rf"(?:now|nowadays|these days|going forward)\b{_IN_SENTENCE}\b(?:us(?:e|ing)|prefer)s?",
    rf"(?:us(?:e|ing)|prefer)s?\b{_IN_SENTENCE}\b(?:now|nowadays|these days|going forward)",
    rf"(?:{_NOW})\b{_IN_SENTENCE}{_NAME_OR_FIGURE}\w*",
)
_CUE = re2.compile(rf"(?i)\b(?:{'|'.join(_FORMS)})\b|{_NAME_OR_FIGURE}{_IN_SENTENCE}\b(?:{_NOW})\b".encode())


def worth_reading(text: str) -> str:
    """
    >>> worth_reading("What a day! We moved to Ghent. It rains.")
    'We moved to Ghent.'
    """
    return "\n".join(filter(_has_cue, sentences(text))) if _has_cue(text[:READ_CHARS]) else ""


def _has_cue(text: str) -> bool:
    return _CUE.search(text.encode(errors="replace")) is not None
