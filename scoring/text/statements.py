"""What kind of thing a message is, read from its English wording."""

import re

from emotrace.scoring.text.words import terms

_READ_CHARS = 1_000
_OPENING = (
    r"(?:^|[.!?:;,\n]\s*|\b(?:and|but|please|you (?:should|must)|want you to|sure (?:to|you)|remember to) )"
)
_INSTRUCTION = re.compile(
    rf"{_OPENING}(?:always|never|do not ever|don't ever) "
    r"(?!mind|been|have|had|thought|knew|heard|seen|a |an |the |so |here|there|good|great|nice|happy|glad"
    r"|give up"
    r"|\w+(?:ed|ing)\b)\w"
    r"|\b(?:from now on|going forward|in (?:the )?future,|(?:when(?:ever)?|every time|any ?time|if) i ask"
    r"|whenever you|(?:in|for) all (?:your|future) (?:answers|replies|responses)|call me \w+\W*$"
    r"|keep (?:your |all |the )?(?:answers|replies|responses)|stop (?:using|adding|suggesting|giving))"
    rf"|{_OPENING}(?:do not|don't) (?:use|suggest|recommend|include|give me|send me|add)\b"
)
_PREFERENCE = re.compile(
    r"\b(?:(?:i|we|user) (?:\w+ly |always |much |do |would |still )?(?:prefers?|favou?rs?|hates?|dislikes?"
    r"|avoids?"
    r"|can't stand|cannot stand|(?:do not|don't|does not|doesn't|can't|cannot|never) (?:like|eat|drink|want"
    r"|enjoy))"
    r"|(?:i'd|i would) rather|i'd prefer|my preferred|my preference|not a (?:big )?fan of"
    r"|(?:i'm|i am|is) (?:an? )?(?:allergic|vegan|vegetarian|\w+ intolerant))\b"
)
_CHANGE = re.compile(
    r"\b(?:now|no longer|any ?more|instead|these days|nowadays|actually|new (?:deadline|date|time|budget"
    r"|goal|target)"
    r"|(?:chang|mov|reschedul|postpon|push|rais|increas|lower|reduc|decreas|extend|shorten|updat|switch|renam"
    r"|bump|upgrad|downgrad|migrat|adjust|revis|dropp|improv|reach|expand|shift|delay|add|correct)ed"
    r"|reschedule|grown|grew|risen|rose|(?:gone|went|is|are) (?:up|down)|cut|gave up|quit|stopped)\b"
)
_ASKS = re.compile(
    r"\W*(?:wh(?:at|en|ere|ich|o|y|ose)|how|do|does|did|is|are|can|could|have|tell me|remind me|show me"
    r"|i wonder|i forg[eo]t wh\w+|i (?:can't|cannot|don't) (?:remember|recall))\b",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.!?:\n])\s")
_ASIDE = frozenset(
    terms(
        "hey hi hello ok okay so sorry please thanks quick question way btw again keep always "
        "forget remember "
        "remind recall tell know wonder actually one thing anyway um m"
    )
)
_NO_ANSWER = re.compile(
    r"\b(?:(?:do not|don't) (?:have|know|see|recall|remember)|not sure|no (?:record|information)"
    r"|(?:can't|cannot|couldn't|could not|unable to) (?:find|recall|remember|see|tell)"
    r"|(?:haven't|have not|never) (?:told|mentioned|shared)|let me (?:check|look|see)|one moment)\b"
)
_INNER_END = re.compile(r"[.!;\n]\s*\w")


def is_instruction(text: str) -> bool:
    """Whether it tells an assistant what to do from here on.

    >>> is_instruction("Always give me the cost."), is_instruction("I always walk to work.")
    (True, False)
    """
    return _INSTRUCTION.search(_plain(text)) is not None


def is_preference(text: str) -> bool:
    return _PREFERENCE.search(_plain(text)) is not None


def tells_change(text: str) -> bool:
    return _CHANGE.search(_plain(text)) is not None


def asks(text: str) -> bool:
    return "?" in text or "？" in text or "؟" in text or _ASKS.match(text) is not None


def only_asks(text: str) -> bool:
    """Whether it is one short question, which tells nothing.

    >>> only_asks("When does my passport expire?"), only_asks("Is $900 too much for my rent?")
    (True, False)
    """
    short = len(text) <= 100 and text.count(" ") < 12 and "," not in text
    return short and asks(text) and not _INNER_END.search(text) and not any(map(str.isdigit, text))


def asks_no_more(text: str, query: str) -> bool:
    """Whether it has only questions in the query's words, and asides.

    >>> asks_no_more("Sorry, quick question: when is the exam? I keep forgetting.", "When is the exam?")
    True
    """
    asked = _ASIDE.union(terms(query))
    sentences = _SENTENCE_END.split(text[:_READ_CHARS])
    return asks(text) and all(set(terms(each)) <= (asked if asks(each) else _ASIDE) for each in sentences)


def declines(text: str) -> bool:
    """Whether a short reply says that it has no answer."""
    return len(text) <= 240 and _NO_ANSWER.search(_plain(text)) is not None


def _plain(text: str) -> str:
    return text[:_READ_CHARS].lower().replace("’", "'")
