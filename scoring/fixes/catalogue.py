"""A subject's lessons, and the choice of those that answer a failure."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Protocol

from msgspec.structs import replace

from emotrace.schemas.stored.troubles import Encounter, Failure, LessonEdit, Trouble
from emotrace.scoring.fixes.commands import commands_of
from emotrace.scoring.fixes.lessons import Lesson, Source, merge, signature_in
from emotrace.scoring.fixes.repairs import checksums, term_of, units
from emotrace.scoring.fixes.retries import words_of
from emotrace.scoring.fixes.troubles import call_text

ADVISED = 3
_CAUSES = 12
# How alike two calls must be for an error that hides its cause to borrow another's lesson.
_SAME_CALL = 0.5


class Records(Protocol):
    """What is stored of one subject."""

    def encounters(self, signatures: Sequence[str]) -> list[tuple[dict[str, Encounter], int]]:
        """For each: the latest that count towards lessons, by session, and how many sessions met it."""

    def causes(self, ending: str) -> list[str]:
        """The signatures with a repair whose outputs ended this way."""

    def edits(self) -> dict[str, LessonEdit]: ...


class Catalogue:
    """Reads each record once, and sees the changes that it is told of. With no `records` it starts empty."""

    def __init__(self, records: Records | None = None) -> None:
        self._records = records
        self._stored: dict[str, tuple[dict[str, Encounter], int]] = {}
        self._changed: dict[str, dict[str, Encounter | None]] = defaultdict(dict)
        self._causes: dict[str, list[str]] = {}
        self._new_causes: dict[str, set[str]] = defaultdict(set)
        self._lessons: dict[str, list[Lesson]] = {}
        self._edits: dict[str, LessonEdit] | None = None

    @property
    def edits(self) -> dict[str, LessonEdit]:
        if self._edits is None:
            self._edits = self._records.edits() if self._records else {}
        return self._edits

    def put(self, session: str, trouble: Trouble, encounter: Encounter | None) -> None:
        """With None, the session's record of the trouble is gone."""
        self._changed[trouble.signature][session] = encounter
        self._lessons.pop(trouble.signature, None)
        if trouble.repaired:
            self._new_causes[trouble.ending].add(trouble.signature)

    def forget_merges(self) -> None:
        self._lessons.clear()

    def lessons(self, signature: str) -> list[Lesson]:
        if signature not in self._lessons:
            self._read([signature])
            stored, runs = self._stored.get(signature, ({}, 0))
            changed = self._changed.get(signature, {})
            runs += sum(each is not None and not each.trouble.listed for each in changed.values())
            held = {name: e for name, e in (stored | changed).items() if e and (e.trouble.tries or e.offers)}
            self._lessons[signature] = merge(signature, held, runs, self.edits.values())
        return self._lessons[signature]

    def all_lessons(self, signatures: Iterable[str] = ()) -> list[Lesson]:
        """Those of these signatures, of the ones put here, and of the ones that people edited."""
        edited = (signature_in(edit.id) for edit in self.edits.values())
        wanted = dict.fromkeys([*signatures, *self._changed, *edited])
        self._read(wanted)
        return [lesson for signature in wanted for lesson in self.lessons(signature)]

    def advise(self, failure: Failure) -> list[Lesson]:
        """The lessons that apply, best first, each with the example that is nearest to the failing call."""
        ranked = [(math.inf, lesson) for lesson in self._written(failure)]
        if not failure.own:
            call = _Call(failure)
            self._read(signatures := self._signatures(failure))
            for signature in signatures:
                for lesson in self.lessons(signature):
                    if lesson.is_offered and (fit := call.fit(lesson, signature == failure.signature)):
                        ranked.append(fit)
        ranked.sort(key=lambda pair: (pair[1].status != "pinned", -pair[0], pair[1].id))
        chosen: list[Lesson] = []
        for _, lesson in ranked:
            if not any(repeats(lesson, other) for other in chosen):
                chosen.append(lesson)
        return chosen[:ADVISED]

    def _read(self, signatures: Iterable[str]) -> None:
        if self._records and (unread := [each for each in signatures if each not in self._stored]):
            self._stored.update(zip(unread, self._records.encounters(unread), strict=True))

    def _signatures(self, failure: Failure) -> list[str]:
        ending = failure.ending
        if failure.signature != ending:
            return [failure.signature, ending]
        if ending not in self._causes:
            self._causes[ending] = self._records.causes(ending) if self._records else []
        causes = sorted({*self._causes[ending], *self._new_causes.get(ending, ())} - {ending})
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


def repeats(lesson: Lesson, other: Lesson) -> bool:
    return lesson.repair == other.repair or bool(lesson.terms and lesson.terms == other.terms)


class _Call:
    """A failing call, as lessons are matched to it."""

    def __init__(self, failure: Failure) -> None:
        commands = commands_of(failure.tool, failure.input)
        self._tool = failure.tool
        self._text = f"{failure.input}\n{failure.line}".lower()
        self._programs = {_family(command.program) for command in commands}
        self._words = _words(call_text(commands, failure.culprit)) if commands else frozenset()
        self._terms = set(checksums(map(term_of, units(commands[failure.culprit]))) if commands else ())
        self._shell = bool(commands) and commands[0].shell

    def fit(self, lesson: Lesson, same_signature: bool) -> tuple[float, Lesson] | None:
        fitting = [(self._likeness(source), source) for source in lesson.sources if self._admits(source)]
        if not fitting:
            return None
        likeness, nearest = max(fitting, key=lambda pair: pair[0] - 0.1 * len(pair[1].repair.terms))
        if not same_signature and (
            likeness < _SAME_CALL or _family(nearest.trouble.program) not in self._programs
        ):
            return None
        score = lesson.reliability * (1 + math.log(max(lesson.worked, 1)) / 2) * (0.2 + likeness) ** 2
        if not lesson.own_example:
            repair = lesson.repair if self._admits(lesson.sources[0]) else nearest.repair.text
            quoted = [*lesson.quoted, nearest.session]
            lesson = replace(lesson, repair=repair, example=nearest.repair.example, quoted=quoted)
        return score * (1 if same_signature else 0.7), replace(lesson, sources=[nearest])

    def _admits(self, source: Source) -> bool:
        repair = source.repair
        if not all(need.lower() in self._text for need in repair.needs):
            return False
        if repair.kind in ("change", "instead", "script"):
            # It rewrites a call, so it needs a call of that kind which does not have it already.
            same = _family(source.trouble.program) in self._programs
            portable = repair.kind == "change" and self._shell and bool(repair.needs)
            return (same or portable) and not self._terms.issuperset(repair.terms)
        return True

    def _likeness(self, source: Source) -> float:
        words = _words(source.trouble.call)
        return 2 * len(words & self._words) / (len(words) + len(self._words) or 1)


def _family(program: str) -> str:
    return program.partition(" ")[0].removesuffix("-get")


@lru_cache(4_096)
def _words(call: str) -> frozenset[str]:
    return frozenset(words_of(call))
