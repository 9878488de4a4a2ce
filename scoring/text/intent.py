"""What a query is after, read from its English wording: whose words, which time, a fact or some help."""

import re
from typing import Literal, NamedTuple

_SAID = (
    r"(?:sa(?:y|id)|t(?:ell|old)|mention|recommend|suggest|advi[sc]e|explain|g[ai]ve|list|propos|describ"
    r"|provid"
    r"|answer|repl|wr[io]te|show|share|outlin|offer|quot|promis|confirm|c[ao]me up|ma[dk]e|creat|draft"
    r"|sen[dt]"
    r"|calculat|help|walk|guid|call|name|pick|cho[os]se?|f[io]u?nd|point|warn|estimat|put|use)"
)
_ASSISTANT = r"(?:you|the (?:assistant|agent|bot|model|ai)|assistant)"
_OF_ASSISTANT = re.compile(
    rf"\b(?:did|have|had|has) {_ASSISTANT} (?:\w+ )?{_SAID}"
    rf"|\b{_ASSISTANT}(?:'ve|'d| have| had| has)? (?:\w+ly |once |just |also )?"
    r"(?:said|told|gave|wrote|made|sent|came up|found|chose|\w{2,}[^e]ed)\b"
    r"|\b(?:your|the assistant's) (?:\w+ )?(?:answer|advice|suggestion|recommendation|explanation|reply"
    r"|response"
    r"|list|idea|tip|plan|recipe|example|solution|proposal|estimate|draft|code)s?\b"
    r"|\bwhat (?:was|were) the (?:\w+ )?(?:fix|solution|workaround|advice|suggestion|recommendation)s?\b"
    r"|\b(?:was|were) i (?:told|advised|given|recommended)|\b(?:was|were) (?:recommended|suggested)\b"
)
_OF_BOTH = re.compile(
    r"\bsummar(?:y|i[sz]e)\b|\brecap\b|\boverview of\b"
    r"|\bwe(?:'ve| have)? (?:discuss|talk|cover|went over|go over|decid|agree)"
    r"|\bour (?:last|previous|earlier) (?:chat|conversation|discussion)"
)
_FOR_HELP = re.compile(
    r"\b(?:(?:can|could|would|will) you (?!remind|recall|remember|tell me (?:wh|how m)|list the order)"
    r"|(?:should|can|could) (?:i|we)|how (?:do|would) (?:i|we|you)|how to|help me|do i need|any (?:tips"
    r"|ideas|advice)"
    r"|(?:suggest|recommend)\b|(?:some|the best|a) (?:\w+ )?(?:ways?|options|tips|ideas)|what are some)"
    r"|^\W*(?:please|write|give|show|make|find|plan|book|draft|create|explain|i need|i want)\b"
)
_RECALLS = re.compile(
    r"\b(?:did|have|had) (?:i|we) (?:\w+ )?(?:say|said|mention|tell|told)\w*|\bi (?:said|mentioned)\b"
)
_FIRST = re.compile(
    r"\b(?:original(?:ly)?|initial(?:ly)?|at first|at the (?:start|beginning|outset)|to begin with)\b"
)
_FORMER = re.compile(
    r"\b(?:used? to (?!do\b)|previous(?:ly)?|former(?:ly)?|prior|(?:my|our|the|his|her|their) old"
    r"|in the past(?! (?:\w+ ){0,3}(?:hour|day|week|month|year))|back then)"
)
_BEFORE = re.compile(r"\b(?:before|earlier|until)\b")
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had)\b")
_NOW = re.compile(r"\b(?:now|current(?:ly)?|these days|nowadays|latest|at the moment|still|so far)\b")
_USED_TO = re.compile(r"\bused to\b|\bdid\b.*\buse to\b")
_LATEST = re.compile(
    r"\b(?:recent(?:ly)?|lately|latest|last time|(?:did|was) (?:i|we) last"
    r"|(?:the|my|our) last (?!\d|(?:\w+ ){0,2}(?:hour|day|week|month|year)|name))"
)
_COUNTS = re.compile(
    r"\bhow (?:many times|often)\b|\b(?:each|every) time\b|\bon (?:which|what) (?:days|dates)\b"
)
_ASKS_FIGURE = re.compile(r"\W*(?:when|what (?:time|date|day)|how (?:many|much|long))\b")
_ASKS_VALUE = re.compile(r"\b(?:when|what|which|how (?:many|much|long|often|old|far|big|fast|soon))\b")
_SEVERAL = re.compile(r"\b(?:between|across|different|compare\w*|order in which|in order|combined|ever)\b")
_KINDS = [
    (re.compile(form), kinds)
    for form, kinds in (
        (r"\bhow (?:many|long|often|old)\b", "count date"),
        (r"\b(?:when|what time|date|day|deadline|due)\b", "date time"),
        (r"\b(?:budget|cost|price|fee|rent|salary|pay|spend)\b", "money count"),
        ("", "count money share date time"),
    )
]

# Which value of a fact that changed: today's, the one before, the first; or none in particular.
Tense = Literal["present", "former", "first", "any"]


class Intent(NamedTuple):
    # Whose words it asks for, if it says.
    author: Literal["assistant", "both", ""]
    tense: Tense
    # It asks for help with a task, and not for something that was said.
    request: bool
    # It asks about repetitions, so copies of a statement are not redundant.
    counts: bool
    # It asks for the most recent of its kind.
    latest: bool
    # The kinds of `figures.py` of which it asks for one present value.
    figures: frozenset[str]


def intent(text: str) -> Intent:
    """
    >>> intent("Which hotel did you recommend?").author, intent("Can you recommend a hotel?").request
    ('assistant', True)
    >>> [intent(f"Where {words}?").tense for words in ("do I live", "did I live before", "did I park")]
    ['present', 'former', 'any']
    """
    text = text.lower().replace("’", "'")
    author: Literal["assistant", "both", ""] = (
        "assistant" if _OF_ASSISTANT.search(text) else "both" if _OF_BOTH.search(text) else ""
    )
    tense, value = _tense(_RECALLS.sub("", text)), _ASKS_VALUE.search(text)
    request = not (author or _RECALLS.search(text) or _ASKS_FIGURE.match(text)) and bool(
        _FOR_HELP.search(text)
    )
    single = value and tense == "present" and not (request or author or _SEVERAL.search(text))
    kinds = next(kinds for form, kinds in _KINDS if form.search(text)) if single else ""
    counts, latest = bool(_COUNTS.search(text)), bool(_LATEST.search(text))
    return Intent(author, tense, request, counts, latest, frozenset(kinds.split()))


def _tense(text: str) -> Tense:
    past = _PAST_TENSE.search(text)
    if _FIRST.search(text) or (past and re.search(r"\bfirst\b", text)):
        return "first"
    former = _FORMER.search(text)
    if (former and (not former[0].startswith("use") or _USED_TO.search(text))) or (
        _BEFORE.search(text) and (past or re.search(r"\b(?:before|earlier)\W*$", text))
    ):
        return "former"
    return "any" if past and not _NOW.search(text) else "present"
