"""A subject's lessons, and the choice of those that answer a failure."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from emotrace.schemas.stored.troubles import Encounter, Failure, LessonEdit, Trouble
from emotrace.scoring.fixes.changes import term_of, units
from emotrace.scoring.fixes.invocations import commands_of
from emotrace.scoring.fixes.lessons import Lesson, Source, merge, signature_in
from emotrace.scoring.fixes.repairs import checksums
from emotrace.scoring.fixes.retries import words_of
from emotrace.scoring.fixes.troubles import call_text

ADVISED = 3
_CAUSES = 12
# How alike two calls must be for an error that hides its cause to borrow another's lesson.
_SAME_CALL = 0.5
_BORROWED = 0.7
# A lesson with less than this share of the best score is left out.
_OUTCLASSED = 0.15
# What each further word in a repair costs it, against the likeness of its call.
_BREVITY = 0.1
_NEAREST = 5
_COMMANDS = 20
# With this many records, a few more hardly move a signature's lessons, and merging them all is dear.
_COMMON = 40

# Of one signature: the latest encounters that count towards lessons, by session; how many sessions met it;
# and the signatures with a repair whose outputs ended with it.
Filed = tuple[dict[str, Encounter], int, list[str]]


class Common(Struct):
    """The lessons and causes of a subject's common signatures, which catalogues share until it is dropped."""

    edits: dict[str, LessonEdit] = field(default_factory=dict)
    merged: dict[str, tuple[list[Lesson], list[str]]] = field(default_factory=dict)


class Records(Protocol):
    """What is stored of one subject."""

    def filed(self, signatures: Sequence[str]) -> list[Filed]: ...

    def edits(self) -> dict[str, LessonEdit]: ...


class Catalogue:
    """Reads each record once, and sees the changes that it is told of. With no `records` it starts empty."""

    def __init__(self, records: Records | None = None, common: Common | None = None) -> None:
        self._records, self._common = records, common
        self._stored: dict[str, Filed] = defaultdict(lambda: ({}, 0, []))
        self._changed: dict[str, dict[str, Encounter | None]] = defaultdict(dict)
        self._new_causes: dict[str, set[str]] = defaultdict(set)
        self._lessons: dict[str, list[Lesson]] = {}
        self._edits: dict[str, LessonEdit] | None = None

    @property
    def edits(self) -> dict[str, LessonEdit]:
        if self._edits is None:
            self._edits = self._records.edits() if self._records else {}
        return self._edits

    @cached_property
    def _merged(self) -> dict[str, tuple[list[Lesson], list[str]]]:
        """Those of `common`, unless they were merged under other edits."""
        if self._common is None:
            return {}
        if self._common.edits != self.edits:
            self._common.edits, self._common.merged = dict(self.edits), {}
        return self._common.merged

    def put(self, session: str, trouble: Trouble, encounter: Encounter | None) -> None:
        """With None, the session's record of the trouble is gone."""
        self._changed[trouble.signature][session] = encounter
        self._lessons.pop(trouble.signature, None)
        if trouble.repaired:
            self._new_causes[trouble.ending].add(trouble.signature)

    def forget_merges(self) -> None:
        self._lessons.clear()
        self._merged.clear()

    def read(self, signatures: Iterable[str]) -> None:
        """Fetch their records together, and not one by one as each is needed."""
        unread = [each for each in signatures if each not in self._stored and each not in self._merged]
        if self._records and unread:
            self._stored.update(zip(unread, self._records.filed(unread), strict=True))

    def lessons(self, signature: str) -> list[Lesson]:
        if signature in self._merged:
            return self._merged[signature][0]
        if signature not in self._lessons:
            self.read([signature])
            stored, runs, causes = self._stored[signature]
            changed = self._changed.get(signature, {})
            runs += sum(each is not None and not each.trouble.listed for each in changed.values())
            held = {name: e for name, e in (stored | changed).items() if e and (e.trouble.tries or e.offers)}
            self._lessons[signature] = merge(signature, held, runs, self.edits.values())
            if self._common is not None and len(held) >= _COMMON:
                self._merged[signature] = self._lessons[signature], causes
        return self._lessons[signature]

    def all_lessons(self, signatures: Iterable[str] = ()) -> list[Lesson]:
        """Those of these signatures, of the ones put here, and of the ones that people edited."""
        edited = (signature_in(edit.id) for edit in self.edits.values())
        wanted = dict.fromkeys([*signatures, *self._changed, *edited])
        self.read(wanted)
        return [lesson for signature in wanted for lesson in self.lessons(signature)]

    def advise(self, failure: Failure) -> list[Lesson]:
        """The lessons that apply, best first, each with the example that is nearest to the failing call."""
        ranked = [(math.inf, lesson) for lesson in self._written(failure)]
        unproven, call = [], _Call(failure)
        if not failure.own:
            self.read(signatures := self._signatures(failure))
            for signature in signatures:
                for lesson in self.lessons(signature):
                    same = signature == failure.signature
                    if lesson.is_offered and (fit := call.fit(lesson, same)):
                        ranked.append(fit)
                    elif same and _is_worth_a_try(lesson) and (fit := call.fit(lesson, same)):
                        unproven.append(fit)
        ranked = ranked or unproven
        ranked.sort(key=lambda pair: (pair[1].status != "pinned", -pair[0], pair[1].id))
        chosen: list[Lesson] = []
        best = max((score for score, _ in ranked if score < math.inf), default=0.0)
        for score, lesson in ranked:
            outclassed = score < _OUTCLASSED * best and lesson.status != "pinned"
            if not outclassed and not any(repeats(lesson, other) for other in chosen):
                chosen.append(lesson)
        chosen = chosen[:ADVISED]
        if chosen and not failure.own and (following := self._following(chosen, call)):
            return [*chosen[: ADVISED - 1], following]
        return chosen

    def _following(self, chosen: list[Lesson], call: "_Call") -> Lesson | None:
        """A lesson for the error that the most similar runs met next, once the best repair had worked."""
        signatures = list(dict.fromkeys(s.trouble.then for s in chosen[0].sources if s.trouble.then))
        self.read(signatures)
        fits = [
            fit
            for signature in signatures
            for lesson in self.lessons(signature)
            if lesson.is_offered and not any(repeats(lesson, other) for other in chosen)
            if (fit := call.fit(lesson, same_signature=False, ahead=True))
        ]
        return max(fits, key=lambda fit: fit[0])[1] if fits else None

    def _signatures(self, failure: Failure) -> list[str]:
        ending = failure.ending
        if failure.signature != ending:
            return [failure.signature, ending]
        self.read([ending])
        stored = self._merged[ending][1] if ending in self._merged else self._stored[ending][2]
        causes = sorted({*stored, *self._new_causes.get(ending, ())} - {ending})
        return [ending, *causes[:_CAUSES]]

    def _written(self, failure: Failure) -> list[Lesson]:
        """A written lesson applies by its signature, or wherever the output holds its words."""
        said = f"{failure.line}\n{failure.output}".lower()
        return [
            lesson
            for edit in self.edits.values()
            if edit.error and (edit.id.startswith(failure.signature) or edit.error.lower() in said)
            for lesson in self.lessons(signature_in(edit.id))
            if lesson.id == edit.id and lesson.is_offered
        ]


def _is_worth_a_try(lesson: Lesson) -> bool:
    """Where nothing better is known."""
    return lesson.status == "unproven" and not all(source.repair.local for source in lesson.sources)


def repeats(lesson: Lesson, other: Lesson) -> bool:
    return lesson.repair == other.repair or bool(lesson.terms and lesson.terms == other.terms)


class _Call:
    """A failing call, as lessons are matched to it."""

    def __init__(self, failure: Failure) -> None:
        self._failure, self._vague = failure, failure.vague
        self._text = f"{failure.input}\n{failure.line}".lower()
        self._parsed = commands_of(failure.tool, failure.input)
        self._shell = bool(self._parsed) and self._parsed[0].shell

    @cached_property
    def _culprit(self) -> list[frozenset[str]]:
        return [_words(call_text(self._parsed, self._failure.culprit))] if self._parsed else []

    @cached_property
    def _commands(self) -> dict[str, list[frozenset[str]]]:
        """By program, the words of each command."""
        words = defaultdict(list)
        for index, command in enumerate(self._parsed[:_COMMANDS]):
            words[_family(command.program)].append(_words(call_text(self._parsed, index)))
        return words

    @cached_property
    def _terms(self) -> dict[str, set[int]]:
        """By program, the terms of repairs that all its commands have already."""
        shared: dict[str, set[int]] = {}
        for command in self._parsed[:_COMMANDS]:
            family, terms = _family(command.program), set(checksums(map(term_of, units(command))))
            shared[family] = shared.get(family, terms) & terms
        return shared

    def fit(self, lesson: Lesson, same_signature: bool, ahead: bool = False) -> tuple[float, Lesson] | None:
        """Its score, and the lesson with its nearest sources. `ahead` says that its error is yet to come."""
        fitting = [
            (self._likeness(source, ahead), source) for source in lesson.sources if self._admits(source)
        ]
        fitting.sort(key=lambda pair: _BREVITY * len(pair[1].repair.terms) - pair[0])
        if not fitting:
            return None
        likeness, nearest = fitting[0]
        if (self._vague or not same_signature) and (
            likeness < _SAME_CALL or _family(nearest.trouble.program) not in self._commands
        ):
            return None
        score = lesson.reliability * (1 + math.log(max(lesson.worked, 1)) / 2) * (0.2 + likeness) ** 2
        if not lesson.own_example:
            repair = lesson.repair if self._admits(lesson.sources[0]) else nearest.repair.text
            quoted = [*lesson.quoted, nearest.session]
            lesson = replace(lesson, repair=repair, example=nearest.repair.example, quoted=quoted)
        sources = [source for _, source in fitting[:_NEAREST]]
        return score * (1 if same_signature else _BORROWED), replace(lesson, sources=sources)

    def _admits(self, source: Source) -> bool:
        repair, family = source.repair, _family(source.trouble.program)
        if not all(need.lower() in self._text for need in repair.needs):
            return False
        if repair.kind == "change" and repair.needs:
            # A path that was moved down still holds the old one.
            new = repair.text.rpartition(" with ")[2].lower()
            return not (new.endswith("/") and new.startswith(repair.needs[0]) and new in self._text)
        if repair.kind in ("change", "instead"):
            # It rewrites a call, so it needs a call of that kind which does not have it already.
            if family not in self._terms:
                return repair.text == "add sudo" and self._shell and "sudo " not in self._text
            return not self._terms[family].issuperset(repair.terms)
        return True

    def _likeness(self, source: Source, ahead: bool) -> float:
        words = _words(source.trouble.call)
        ours = self._commands.get(_family(source.trouble.program), []) if ahead else self._culprit
        return max((2 * len(words & each) / (len(words) + len(each) or 1) for each in ours), default=0.0)


def _family(program: str) -> str:
    return program.partition(" ")[0].removesuffix("-get")


@lru_cache(4_096)
def _words(call: str) -> frozenset[str]:
    return frozenset(words_of(call))
