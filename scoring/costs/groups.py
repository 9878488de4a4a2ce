"""Troubles across sessions: group charges by signature, rank the groups, and mark the new and the rising."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import Struct, field

from emotrace.schemas.stored.accounts import Charge, TroubleKind
from emotrace.scoring.costs.prices import PriceTable
from emotrace.scoring.costs.rising import Window, is_rising
from emotrace.scoring.costs.totals import BUCKETS, Amount, Period, SessionName, Statements

Order = Literal["cost", "tokens", "steps", "count", "sessions", "last_seen", "first_seen"]

_DAY = 86_400
# The last day is set beside this many before it.
_USUAL_DAYS = 28
# A measure ranks troubles only if this share of their wasted steps has it.
_COVERED = 0.8


class Occurrence(Struct, gc=False):
    """One session's part of a group."""

    name: SessionName
    charges: list[Charge]
    active: bool

    @property
    def last(self) -> float:
        return max(each.last for each in self.charges)


class TroubleGroup(Struct, gc=False):
    signature: str
    kind: TroubleKind
    # Over all that was read, and not only the period.
    first: float = math.inf
    # Sessions that met it at the period's end, and in the weeks before.
    recent: int = 0
    usual: int = 0
    last: float = 0.0
    count: int = 0
    active: int = 0
    wasted: Amount = field(default_factory=Amount)
    occurrences: list[Occurrence] = field(default_factory=list)

    def subjects(self) -> list[str]:
        """The commonest first."""
        counts = Counter(each.name[0] for each in self.occurrences)
        return sorted(counts, key=lambda subject: (-counts[subject], subject))

    def trend(self, period: Period) -> list[int]:
        counts = [0] * BUCKETS
        for occurrence in self.occurrences if period.end else ():
            for each in occurrence.charges:
                counts[period.bucket(each.last)] += each.count
        return counts if period.end else []


_KEYS: dict[Order, Callable[[TroubleGroup], Any]] = {
    "cost": lambda group: group.wasted.dollars,
    "tokens": lambda group: group.wasted.tokens,
    "steps": lambda group: group.wasted.steps,
    "count": lambda group: group.count,
    "sessions": lambda group: len(group.occurrences),
    "last_seen": lambda group: group.last,
    "first_seen": lambda group: group.first,
}


class Grouping:
    """`groups` are the troubles that were met in the period; with a `signature`, only that one."""

    def __init__(
        self, statements: Statements, prices: PriceTable, period: Period, signature: str = ""
    ) -> None:
        self.period, self.prices = period, prices
        self._recent_from = max(period.end - _DAY, period.since)
        self._usual_from = self._recent_from - _USUAL_DAYS * _DAY
        self._recent = self._usual = 0
        self._earliest = self._recent_from
        self._groups: dict[str, TroubleGroup] = {}
        for name, statement in statements:
            met: dict[str, list[Charge]] = {}
            totals = []
            for each in statement.charges:
                if each.trouble is None:
                    totals.append(each)
                elif each.trouble and signature in ("", each.trouble):
                    met.setdefault(each.trouble, []).append(each)
            recent, usual = self._windows(totals)
            self._recent += recent
            if usual:
                self._usual += 1
                self._earliest = min(self._earliest, totals[0].first)
            for trouble, charges in met.items():
                self._add(trouble, name, charges, statement.active == trouble)
        self.groups = [group for group in self._groups.values() if group.count]

    def is_new(self, group: TroubleGroup) -> bool:
        return bool(group.first) and group.first >= self._recent_from

    def is_rising(self, group: TroubleGroup) -> bool:
        recent = Window(group.recent, self._recent, self.period.end - self._recent_from)
        usual = Window(group.usual, self._usual, self._recent_from - max(self._earliest, self._usual_from))
        return not self.is_new(group) and is_rising(recent, usual)

    def _add(self, signature: str, name: SessionName, charges: list[Charge], active: bool) -> None:
        group = self._groups.get(signature)
        if group is None:
            group = self._groups[signature] = TroubleGroup(signature, charges[0].kind or "failure")
        elif charges[0].kind != "test":
            group.kind = charges[0].kind or group.kind
        recent, usual = self._windows(charges)
        group.recent += recent
        group.usual += usual
        since, until, within = self.period.since, self.period.until, []
        for each in charges:
            if each.first < group.first:
                group.first = each.first
            if since <= each.last < until:
                within.append(each)
                group.count += each.count
                group.wasted.add(each.steps, each.tokens, *self.prices.money(each))
                if each.count and each.last > group.last:
                    group.last = each.last
        if within:
            group.active += active
            group.occurrences.append(Occurrence(name, within, active))

    def _windows(self, charges: list[Charge]) -> tuple[bool, bool]:
        recent = usual = False
        for each in charges:
            if each.last >= self._recent_from:
                recent |= each.last < self.period.until
            elif each.last >= self._usual_from:
                usual = True
        return recent, usual


def ranked(groups: Sequence[TroubleGroup], order: Order) -> tuple[list[TroubleGroup], Order]:
    """Largest first. `cost` gives way to tokens, and those to steps, where too few troubles have them."""
    enough = _COVERED * sum(group.wasted.steps for group in groups)
    if order == "cost" and sum(g.wasted.steps for g in groups if g.wasted.is_priced) < enough:
        order = "tokens" if sum(g.wasted.steps for g in groups if g.wasted.tokens) >= enough else "steps"
    key = _KEYS[order]
    return sorted(groups, key=lambda g: (key(g), g.wasted.size, g.count, g.signature), reverse=True), order
