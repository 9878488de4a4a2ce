"""Grouped troubles as answers, each with its error's words and its lessons."""

from collections.abc import Callable, Sequence
from heapq import nlargest
from itertools import islice
from typing import Any

from emotrace.recall.answers.briefing import lesson_fields
from emotrace.schemas.masking import mask_shared
from emotrace.schemas.stored.troubles import Trouble
from emotrace.schemas.times import format_time
from emotrace.scoring.costs.groups import Grouping, Occurrence, TroubleGroup
from emotrace.scoring.costs.totals import SessionName, total_of
from emotrace.scoring.fixes.catalogue import Catalogue
from emotrace.scoring.fixes.lessons import Lesson, signature_in

NO_REPAIR = "no repair known"
_SUBJECTS = 5
_LESSONS = 5
_EXAMPLES = 8

# Gives sessions' records of signatures.
ReadRecords = Callable[[Sequence[tuple[str, SessionName]]], Sequence[Trouble | None]]


class TroubleViews:
    def __init__(
        self,
        grouping: Grouping,
        records: ReadRecords,
        catalogue_of: Callable[[str], Catalogue],
        personal: bool,
    ) -> None:
        """`catalogue_of` gives a subject's lessons. `personal` says to mask personal details."""
        self._grouping, self._records, self._catalogue_of = grouping, records, catalogue_of
        self._personal = personal

    def matching(self, groups: Sequence[TroubleGroup], words: str) -> list[TroubleGroup]:
        """Those with `words`, in any case, in one of their latest errors, calls or tools."""
        return [
            group
            for group, records in self._with_latest(groups)
            if any(words.casefold() in f"{e.error}\n{e.call}\n{e.tool}".casefold() for e in records)
        ]

    def rows(self, groups: Sequence[TroubleGroup]) -> list[dict[str, Any]]:
        return [self._row(group, latest, 1)[0] for group, latest in self._with_latest(groups)]

    def details(self, groups: Sequence[TroubleGroup], offset: int, limit: int) -> list[dict[str, Any]]:
        """With a page of each one's sessions: those that are in it now, then the latest."""
        details = []
        for group, latest in self._with_latest(groups):
            order = sorted(group.occurrences, key=lambda e: (e.active, e.last, e.name), reverse=True)
            page, (row, lessons) = order[offset : offset + limit], self._row(group, latest, _LESSONS)
            records = self._records([(group.signature, each.name) for each in page])
            met = [self._occurrence(each, held) for each, held in zip(page, records, strict=True) if held]
            details.append(row | {"lessons": lessons, "occurrences": met})
        return details

    def _with_latest(self, groups: Sequence[TroubleGroup]) -> list[tuple[TroubleGroup, list[Trouble]]]:
        latest = [nlargest(_EXAMPLES, g.occurrences, key=lambda e: (e.last, e.name)) for g in groups]
        pairs = list(zip(groups, latest, strict=True))
        records = iter(self._records([(g.signature, each.name) for g, some in pairs for each in some]))
        found = [(group, list(filter(None, islice(records, len(some))))) for group, some in pairs]
        return [(group, some) for group, some in found if some]

    def _row(
        self, group: TroubleGroup, latest: list[Trouble], most: int
    ) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """With as many as `most` of its lessons."""
        grouping, (subject, found) = self._grouping, self._lessons(group, latest)
        lessons = [lesson_fields(each, self._personal) | {"subject": subject} for each in found[:most]]
        # The call that the repair was made for, so that the two read together.
        examples = [source.trouble for lesson in found[:1] for source in lesson.sources[:1]] + latest
        # Of the lines that stand for one signature, one that says "error" is the most telling.
        error = max((each.error for each in examples), key=lambda line: line[:5].lower() == "error")
        return {
            "signature": group.signature,
            "kind": group.kind,
            "title": self._masked(examples[0].template),
            "error": self._masked(error),
            "call": self._masked(examples[0].call),
            "tool": examples[0].tool,
            "count": group.count,
            "sessions": len(group.occurrences),
            "active": group.active,
            "subjects": group.subjects()[:_SUBJECTS],
            "first_seen": _time(group.first),
            "last_seen": _time(group.last),
            "trend": group.trend(grouping.period),
            "new": grouping.is_new(group),
            "rising": grouping.is_rising(group),
            "wasted": group.wasted.fields(),
            "lesson": lessons[0] if lessons else None,
            "repair": lessons[0]["repair"] if lessons else NO_REPAIR,
        }, lessons

    def _occurrence(self, occurrence: Occurrence, record: Trouble) -> dict[str, Any]:
        return {
            "subject": occurrence.name[0],
            "session": occurrence.name[1],
            "event": record.event,
            "error": self._masked(record.error),
            "call": self._masked(record.call),
            "count": sum(each.count for each in occurrence.charges),
            "first_seen": _time(min(each.first for each in occurrence.charges)),
            "last_seen": _time(occurrence.last),
            "active": occurrence.active,
            "repaired": record.repaired,
            "wasted": total_of([occurrence.charges], self._grouping.prices).wasted.fields(),
        }

    def _masked(self, text: str) -> str:
        return mask_shared(text, self._personal)

    def _lessons(self, group: TroubleGroup, latest: list[Trouble]) -> tuple[str, list[Lesson]]:
        """Of the first of its commonest subjects that has any: people's, then those that worked most."""
        said = "\n".join(each.error for each in latest).lower()
        for subject in group.subjects()[:_SUBJECTS]:
            catalogue = self._catalogue_of(subject)
            written = [
                id for id, edit in catalogue.edits.items() if edit.error and edit.error.lower() in said
            ]
            found = [
                lesson
                for signature in dict.fromkeys([group.signature, *map(signature_in, written)])
                for lesson in catalogue.lessons(signature)
                if lesson.is_offered and (signature == group.signature or lesson.id in written)
            ]
            if found:
                return subject, sorted(found, key=lambda e: (e.status != "pinned", e.author == "mined"))
        return "", []


def _time(seconds: float) -> str | None:
    return format_time(seconds) if seconds else None
