"""The numbers, amounts, dates and times in a text, by kind, so that two values of one thing can be told."""

import re

_MONTH = (
    r"(?:january|february|march|april|may(?= \d)|june|july|august|september|october|november|december"
    r"|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)(?=\.? \d))"
)
_NUMBER = r"\d+(?:[.,]\d+)*"
_FIGURE = re.compile(
    rf"(?P<date>\b(?:\d\d?(?:st|nd|rd|th)? (?:of )?)?{_MONTH}\b(?:\.? \d\d?(?!\d))?|\b\d{{4}}-\d\d-\d\d"
    r"|\b\d\d?/\d\d?/\d+|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
    r"|(?P<time>\b\d\d?(?::\d\d)? ?[ap]m\b|\b\d\d?:\d\d)"
    rf"|(?P<money>[$€£¥]{_NUMBER}|\b{_NUMBER} ?(?:dollars|euros|pounds|usd|eur)\b)"
    rf"|(?P<share>\b{_NUMBER} ?(?:%|percent))"
    rf"|(?P<count>\b(?:{_NUMBER}(?:k\b)?|(?:first|second|third|fourth|fifth|sixth)(?= (?:grade|year|floor))"
    r"|(?:two|three|four|five|six|seven|eight|nine|ten|twelve)\b))"
)


def figures(text: str) -> dict[str, set[str]]:
    """
    >>> figures("Raise it to $50 by March 3 at 4 PM")
    {'money': {'$50'}, 'date': {'march 3'}, 'time': {'4 pm'}}
    """
    found: dict[str, set[str]] = {}
    for figure in _FIGURE.finditer(text.lower()):
        found.setdefault(figure.lastgroup or "", set()).add(figure[0])
    return found


def without_figures(text: str) -> str:
    return _FIGURE.sub(" ", text.lower())


def has_figure(text: str) -> bool:
    return _FIGURE.search(text.lower()) is not None
