"""A sentence as its topic and its values, for the changes that `claims.py` has no wording for.

"Our office is on King Street" and "The office relocated to Canal Road" have one topic and different names,
and the later has a word of change.
"""

import re
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from emotrace.scoring.facts.clauses import Clause, clauses
from emotrace.scoring.facts.wording import CHANGED, LIGHT, RELATIONS, REPLACED
from emotrace.scoring.text.english import IRREGULAR
from emotrace.scoring.text.figures import figures, without_figures
from emotrace.scoring.text.words import terms

Terms = frozenset[str]
# replaces: one thing takes another's place. dates: this is so now. begins: this is new, perhaps as well.
Cue = Literal["replaces", "dates", "begins", ""]

_REPLACES = re.compile(
    rf"\b(?:{CHANGED}|{REPLACED}|(?:update|change|switch|move)(?= .* to )|(?:up|down|back) to"
    r"|no longer|no more|anymore|instead|correction)\b"
)
_DATES = re.compile(r"\b(?:now|nowadays|these days|as of|going forward|actually|since the|^new)\b")
_BEGINS = re.compile(r"\b(?:lately|again|started|(?:my|our|the|his|her|their) new)\b")
_CUES: dict[Cue, re.Pattern[str]] = {"replaces": _REPLACES, "dates": _DATES, "begins": _BEGINS}
_NO_CUE: Cue = ""
# One may do these with several things at once.
_MANY = re.compile(
    r"\b(?:lik|lov|enjoy|learn|read|watch|listen|play|speak|own|hav|collect|follow|visit|friend|fan|allergic)"
    r"(?:e|es|s|ing)?\b(?! been)"
)
_ADDRESS = re.compile(r"\S+@\S+\.\w+|https?://\S*\w")
_NAME = re.compile(r"(?<=[^.!?] )[a-z]?[A-Z][\w+#-]+")
_WORD = re.compile(r"[\w'-]+")
_PAST = re.compile(r"\b(?:was|were|had|did)\b")
_PRESENT = re.compile(r"\b(?:am|is|are|been)\b")
_SUBJECT = re.compile(rf"(?:the|my|our) (\w+) (?!is|was|has)(\w+) (?:is|was|has|{CHANGED})\b")
_UNIT = re.compile(r"\d ?([a-z]+)")
_PURPOSE = re.compile(r"\bfor (\w+(?: \w+)?)")
_NO_TOPIC = LIGHT | frozenset(
    terms("lately start since please get put called named week month year plan honestly")
)
# The least cosine: where one topic holds the other, and where they only overlap.
HELD, _OVERLAPPING = 0.35, 0.5


class Frame(NamedTuple):
    sentence: str
    # Its clauses, as `clauses.py` spells them.
    text: str
    topic: Terms
    # By kind: those of `figures.py`, "name" and "address".
    values: dict[str, Terms]
    cue: Cue
    # It tells of something that happened, and not of how things are.
    happened: bool
    negated: bool

    @property
    def people(self) -> Terms:
        return self.topic & RELATIONS


def frames(text: str) -> list[Frame]:
    """
    >>> [(f.cue, *f.topic, f.values) for f in frames("The office relocated to Ghent.")]
    [('replaces', 'offic', {'name': frozenset({'ghent'})})]
    """
    return [_frame(sentence, list(parts)) for sentence, parts in groupby(clauses(text), lambda c: c.sentence)]


def gives_anew(frame: Frame) -> bool:
    """Whether it could revise another."""
    if frame.negated or not frame.cue or not frame.topic:
        return False
    if frame.cue == "replaces":
        return bool(frame.values or _pairs(frame))
    kinds = frame.values.keys() - ({"name"} if frame.cue == "begins" or _MANY.search(frame.text) else set())
    return bool(kinds or (frame.cue == "dates" and "prefer" in frame.text))


def revises(new: Frame, old: Frame, cosine: float) -> bool:
    """Whether it is clear that `new` gives another value for what `old` says. `cosine` is of their texts."""
    if old.happened or old.negated or cosine < HELD or not gives_anew(new) or are_apart(new, old):
        return False
    kept, own = old.topic, new.topic - old.values.get("name", frozenset())
    if not _has_other_value(new, old):
        # "Dark mode", and then "back to light mode".
        return any(kept - {was} == own - {word} for was, word in _rival_words(new, old))
    subject = _SUBJECT.match(new.text)
    # A release party is no release.
    if subject and kept.isdisjoint(terms(subject[2])) and not kept.isdisjoint(terms(subject[1])):
        return False
    if (kept & own) - RELATIONS and (own <= kept or (kept <= own and new.cue == "replaces")):
        return True
    shared = (kept & own).difference(terms(" ".join(_UNIT.findall(old.text))), RELATIONS)
    return bool(shared) and cosine >= _OVERLAPPING and (new.cue == "replaces" or kept <= own)


def may_revise(new: Frame, old: Frame) -> bool:
    """For two that answer one question alike: whether `new` reads like a later answer to it."""
    if not new.cue or old.happened or are_apart(new, old):
        return False
    if not old.values:
        return (
            new.cue == "replaces" or bool(_rival_words(new, old)) or not (new.values or new.cue == "begins")
        )
    repeated = old.topic | old.values.get("name", frozenset())
    ended = new.cue == "replaces" and not new.values.keys() - {"name", "date"}
    return _has_other_value(new, old) or (ended and not repeated.isdisjoint(terms(new.text)))


def are_apart(new: Frame, old: Frame) -> bool:
    """Whether they are about different people or purposes, or as "design review" and "budget review" are."""
    purposes = [set(terms(" ".join(_PURPOSE.findall(each.text)))) & each.topic for each in (new, old)]
    if new.people != old.people:
        return True
    return bool(all(purposes) and not purposes[0] & purposes[1]) or (
        _has_other_value(new, old) and bool(_rival_words(new, old))
    )


def _frame(sentence: str, parts: list[Clause]) -> Frame:
    text, lower = ", ".join(part.text for part in parts), sentence.lower().replace("any more", "anymore")
    addresses, text = frozenset(_ADDRESS.findall(text)), _ADDRESS.sub("", text)
    found = {kind: frozenset(each) for kind, each in figures(text).items()} | {"address": addresses}
    # A sum is often given without its currency.
    amounts = found.pop("money", frozenset()) | found.pop("count", frozenset())
    plain = without_figures(text)
    names = frozenset(terms(" ".join(_NAME.findall(sentence)))).intersection(terms(plain))
    amounts = frozenset(re.sub(r"[^\d.]", "", amount) or amount for amount in amounts)
    values = {kind: each for kind, each in (found | {"count": amounts, "name": names}).items() if each}
    cue = next((cue for cue, form in _CUES.items() if form.search(lower)), _NO_CUE)
    topic = frozenset(terms(_REPLACES.sub(" ", plain))) - names - _NO_TOPIC
    verbs = any(word in IRREGULAR or word.endswith("ed") for word in text.split()[:3])
    happened = bool(_PAST.search(text) or (verbs and not _PRESENT.search(text) and cue != "replaces"))
    adds = any(part.adds for part in parts)
    return Frame(
        sentence, text, topic, values, "" if adds else cue, happened, all(part.negated for part in parts)
    )


def _has_other_value(new: Frame, old: Frame) -> bool:
    return any(new.values[kind] - old.values[kind] for kind in new.values.keys() & old.values.keys())


def _pairs(frame: Frame) -> list[tuple[str, str]]:
    """Words of the topic that stand side by side."""
    stems = ["".join(terms(word)) for word in _WORD.findall(frame.text)]
    return [pair for pair in pairwise(stems) if frame.topic.issuperset(pair)]


def _rival_words(new: Frame, old: Frame) -> list[tuple[str, str]]:
    """A word of each that the other lacks, where the same word follows both."""
    return [
        (was, word)
        for was, noun in _pairs(old)
        for word, its in _pairs(new)
        if its == noun and was not in new.topic and word not in old.topic
    ]
