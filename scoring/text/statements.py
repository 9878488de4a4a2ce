"""What kind of thing a message is, read from its English wording."""

import re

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
    r"\W*(?:wh(?:at|en|ere|ich|o|y|ose)|how|do|does|did|is|are|can|could|have|tell me|remind me|show me)\b",
    re.I,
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


def _plain(text: str) -> str:
    return text[:_READ_CHARS].lower().replace("’", "'")
