"""Which of a subject's speakers a text names."""

import re
from difflib import get_close_matches
from typing import NamedTuple

from emotrace.recall.index.subject import SubjectIndex
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.text.english import STOP_WORDS, TITLES
from emotrace.scoring.text.words import is_unspaced, terms, tokens

# `\w` leaves out combining accents, and the vowel signs of Arabic and of Indic scripts.
_LETTERS = r"[\w\u0300-\u036f\u064b-\u0655\u0900-\u0963\u0966-\u0dff]+"
_WORD = re.compile(rf"({_LETTERS}(?:-{_LETTERS})*)(?:['’]s\b)?")
_SHORTEST_FORM = 3
_MOST_COMPARED = 50
_ALIKE = 0.75


class Named(NamedTuple):
    # Labels of `speaker_of`.
    speakers: list[str]
    # The text with their names taken out.
    rest: str


def speaker_of(memory: Memory) -> str:
    """The first word of the speaker's name that is no title, which is what others call them."""
    return next((word for word in tokens(memory.speaker.casefold()) if word not in TITLES), "")


def speakers_named(index: SubjectIndex, text: str) -> Named:
    known = index.labels(speaker_of)
    if len(known.numbers) == 1:
        return Named([], text)
    speakers: set[str] = set()

    def is_speaker(name: str) -> bool:
        if name and name in known.numbers and known.equals(name).any():
            speakers.add(name)
        return name in speakers

    def without_name(word: re.Match[str]) -> str:
        name = (word[1] if word[1].isascii() else "".join(tokens(word[1]))).casefold()
        # "Will" may be a name where "will" is not.
        if not (name in STOP_WORDS and word[1].islower()) and is_speaker(name):
            return ""
        return "" if word[1].istitle() and word.start() and is_speaker(_meant(index, name)) else word[0]

    text = _WORD.sub(without_name, text)
    if not text.isascii():
        for name in sorted(name for name in filter(is_unspaced, known.numbers) if name in text):
            text = text.replace(name, " ") if is_speaker(name) else text
    return Named(sorted(speakers), text)


def _meant(index: SubjectIndex, name: str) -> str:
    """The speaker of whom a name that no text has is a short, long or misspelt form; or ""."""
    known = index.labels(speaker_of).numbers
    if (
        len(name) < _SHORTEST_FORM
        or len(known) > _MOST_COMPARED
        or any(term in index.lexicon for term in terms(name))
    ):
        return ""
    forms = [
        each
        for each in known
        if len(each) >= _SHORTEST_FORM and (each.startswith(name) or name.startswith(each))
    ]
    forms = forms or get_close_matches(name, known, cutoff=_ALIKE)
    return forms[0] if len(forms) == 1 else ""
