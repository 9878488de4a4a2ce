"""A reading put in words. All that it says of the past is quoted from the evidence."""

from collections.abc import Sequence
from typing import NamedTuple

from emotrace.scoring.interpret.interpretation import Course

_QUOTED_CHARACTERS = 200
_COURSES: dict[Course, str] = {
    "bad": "this has gone badly before",
    "good": "this has gone well before",
    "repaired": "this went badly, and has gone well since",
    "relapsed": "this went badly and got better, but that did not hold",
    "soured": "this once went well, but no longer",
}


class Citation(NamedTuple):
    # A date, or empty where the producer gave no time.
    day: str
    text: str


def explain(emotion: str, course: Course, quotes: Sequence[Citation]) -> str:
    """`quotes` are oldest first.

    >>> explain("sad", "bad", [Citation("2026-03-02", "He forgot."), Citation("", "He forgot again.")])
    'Probably sad: this has gone badly before. On 2026-03-02: “He forgot.” Then: “He forgot again.”'
    """
    told = (
        f"{f'On {day}' if day else 'Then' if place else 'First'}: “{_shortened(text)}”"
        for place, (day, text) in enumerate(quotes)
    )
    return " ".join([f"Probably {emotion}: {_COURSES[course]}.", *told])


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…"
