"""Dropping the items that an earlier stage has sent again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from emotrace.streams.packing import Mark
from emotrace.workers.runtime.entries import Received
from emotrace.workers.runtime.stage import Entry

_NOTHING = (-1, 0, 0)


class Repeats:
    """Of each source, every mark up to its floor has been taken. Those taken above it are kept one by one."""

    def __init__(self, floors: dict[str, Mark], stored: dict[str, list[Mark]]) -> None:
        self.floors = dict(floors)
        # The marks of one commit from one source, in order, under the source and the last of them.
        self._groups = stored
        self._taken: defaultdict[str, set[Mark]] = defaultdict(set)
        for name, marks in stored.items():
            self._taken[_source(name)].update(marks)

    def fresh(self, batch: Sequence[Entry]) -> list[Entry]:
        firsts = {(e.source, e.mark): e for e in reversed(batch) if e.mark is not None}
        return [
            entry
            for entry in batch
            if (mark := entry.mark) is None
            or (
                firsts[entry.source, mark] is entry
                and mark > self.floors.get(entry.source, _NOTHING)
                and mark not in self._taken[entry.source]
            )
        ]

    def take(self, entries: Sequence[Entry], passed: Iterable[Received]) -> dict[str, list[Mark] | None]:
        """`passed` are records before which nothing waits any more. Returns the groups to store or delete."""
        changes: dict[str, list[Mark] | None] = {}
        before = dict(self.floors)
        for record in passed:
            if record.floor and record.floor > self.floors.get(record.source, _NOTHING):
                self.floors[record.source] = record.floor
        for name, marks in list(self._groups.items()) if self.floors != before else ():
            if marks[-1] <= self.floors.get(_source(name), _NOTHING):
                self._taken[_source(name)].difference_update(self._groups.pop(name))
                changes[name] = None
        above = defaultdict(list)
        for entry in entries:
            if entry.mark is not None and entry.mark > self.floors.get(entry.source, _NOTHING):
                above[entry.source].append(entry.mark)
        for source, marks in above.items():
            marks.sort()
            name = f"{source} {marks[-1]}"
            changes[name] = self._groups[name] = marks
            self._taken[source].update(marks)
        return changes


def _source(name: str) -> str:
    return name.partition(" ")[0]
