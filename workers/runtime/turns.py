"""Whose turn it is: live and bulk work alternate, and within each, those that wait go round."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator
from itertools import chain
from typing import Generic, Protocol, TypeVar

T = TypeVar("T")


class Rotation(Generic[T]):
    """A queue for each name that has something waiting.

    Newcomers, which have had no turn since they began to wait, go first. They do so only every other time,
    or a stream of them would starve the rest.
    """

    def __init__(self, empty: Callable[[], T]) -> None:
        self._empty = empty
        self.newcomers: OrderedDict[str, T] = OrderedDict()
        self._served: OrderedDict[str, T] = OrderedDict()
        self._served_first = False

    def __bool__(self) -> bool:
        return bool(self.newcomers or self._served)

    def __iter__(self) -> Iterator[T]:
        groups = self.newcomers.values(), self._served.values()
        return chain(*(groups[::-1] if self._served_first else groups))

    def get(self, name: str) -> T | None:
        return self.newcomers.get(name, self._served.get(name))

    def join(self, name: str) -> T:
        if (queue := self.get(name)) is None:
            queue = self.newcomers[name] = self._empty()
        return queue

    def send_back(self, name: str) -> None:
        """After its turn. It leaves if its queue is empty."""
        self._served_first = name in self.newcomers
        if queue := (self.newcomers if self._served_first else self._served).pop(name):
            self._served[name] = queue


class TurnTaker(Protocol):
    def has_newcomer(self, bulk: bool) -> bool: ...

    def take_turn(self, bulk: bool) -> bool:
        """False if it has no such work."""

    def report(self) -> None:
        """Commit what it has read, if it has long had no turn in which to do so."""


class Turns:
    """Among the partitions of one stage in one process."""

    def __init__(self) -> None:
        self._clock = 0
        # Of each kind: how many turns there were, and when each partition last had one.
        self._counts = {False: 0, True: 0}
        self._last: dict[tuple[int, bool], int] = {}
        self._bulk_next = False

    def take(self, runners: Collection[TurnTaker]) -> bool:
        """Do one batch. False if there was none to do."""
        worked = self._take(runners, self._bulk_next) or self._take(runners, not self._bulk_next)
        self._bulk_next &= worked
        for runner in runners:
            runner.report()
        return worked

    def _take(self, runners: Collection[TurnTaker], bulk: bool) -> bool:
        newcomers = self._counts[bulk] % 2 == 0
        ranked = [
            (not (newcomers and runner.has_newcomer(bulk)), self._last.get((number, bulk), 0), number, runner)
            for number, runner in enumerate(runners)
        ]
        for *_, number, runner in sorted(ranked):
            if runner.take_turn(bulk):
                self._clock += 1
                self._counts[bulk] += 1
                self._last[number, bulk], self._bulk_next = self._clock, not bulk
                return True
        return False
