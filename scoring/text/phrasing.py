"""The parts of a query's text: its last turn, what it rules out, and the names in it."""

import re

_LONG_QUERY = 240
_SHORTEST_TURN = 20
_LINE_START = re.compile(r"\n\s*")
_WORD_START = re.compile(r" +")
_SENTENCE_START = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])")
# "Not" by itself, as in "file not found", rules nothing out.
_EXCLUSION = re.compile(
    r"(?:(?:[,;—–(]| -|\bbut|\band) ?not (?!only|just|found|null|exist|sure|yet|\w+(?:ed|ing)\b)"
    r"|[,;—–(] ?(?:e |ma |und |y |et |maar )?(?:non|nicht|niet|não|pas|no (?=el |l[ao]s? |cuando ))"
    r" ?\b(?!-|solo|nur|seulement|só|trovat|gefunden)"
    r"|\b(?:invece (?:di|che)|anziché|piuttosto che|anstatt|en (?:lugar|vez) de|au lieu de|plutôt que) "
    r"|\b(?:rather than|instead of|as opposed to|other than|apart from|aside from|except for|excluding) )"
    r"[^,.;?!)\n]+",
    re.IGNORECASE,
)
_INNER_CAPITAL = re.compile(r"(?:(?<=[^.?!:\s\"“] )|(?<=[<\[(@]))[A-Z]\w+|^[A-Z]\w+(?=:)", re.MULTILINE)


def split_last_turn(text: str) -> tuple[str, str]:
    """What comes earlier in a long text, and its last line, or that line's last sentence if it is long too.

    A short text has no last turn.

    >>> split_last_turn("We talked about work. " * 20 + "Which vet did we take the cat to?")[1]
    'Which vet did we take the cat to?'
    """
    if _size(text) < _LONG_QUERY:
        return text, ""
    for boundary in (_LINE_START, _SENTENCE_START, _WORD_START):
        starts = [match.end() for match in boundary.finditer(text)]
        least = _LONG_QUERY // 2 if boundary is _WORD_START else _SHORTEST_TURN
        start = next((start for start in reversed(starts) if _size(text[start:]) >= least), 0)
        if start and _size(text[start:]) < _LONG_QUERY:
            return text[:start].rstrip(), text[start:]
    return text[:-_SHORTEST_TURN], text[-_SHORTEST_TURN:]


def split_exclusions(text: str) -> tuple[str, list[str]]:
    """What a text asks for, and the clauses that rule something out.

    >>> split_exclusions("the flight to Rome, not the train")
    ('the flight to Rome', [', not the train'])
    >>> split_exclusions("error: table not found")
    ('error: table not found', [])
    """
    return _EXCLUSION.sub("", text), _EXCLUSION.findall(text)


def names(text: str) -> list[str]:
    """Words with a capital that no sentence's start explains, and the speakers of a transcript.

    >>> names("Ana: Hello. We met Joe in Oslo.")
    ['Ana', 'Joe', 'Oslo']
    """
    return _INNER_CAPITAL.findall(text)


def _size(text: str) -> int:
    """In bytes, since scripts with longer characters say more with each."""
    return len(text.encode(errors="replace"))
