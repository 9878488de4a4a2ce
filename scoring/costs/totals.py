"""Sums of sessions' charges over a period."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, field

from emotrace.schemas.stored.accounts import Charge, Statement
from emotrace.schemas.times import format_time
from emotrace.scoring.costs.prices import PriceTable

BUCKETS = 24
_SHORTEST_TREND = 3_600
_MOST_TOKENS = 2**62

# Subject and session.
SessionName = tuple[str, str]
Statements = Sequence[tuple[SessionName, Statement]]


class Period(NamedTuple):
    """It holds charges that ended from `since` to before `until`. Its trend runs from `start` to `end`."""

    since: float
    until: float
    start: float
    end: float

    def bucket(self, time: float) -> int:
        return max(0, min(int((time - self.start) / (self.end - self.start) * BUCKETS), BUCKETS - 1))

    def fields(self) -> dict[str, Any]:
        if not self.end:
            return {"since": None, "until": None, "bucket_seconds": 0}
        seconds = (self.end - self.start) / BUCKETS
        return {"since": format_time(self.start), "until": format_time(self.end), "bucket_seconds": seconds}


def period_of(
    statements: Statements, since: float | None = None, until: float | None = None, now: float | None = None
) -> Period:
    """An open period is drawn from the first step until `now`, or with no `now` until the last step."""
    times = [
        each.last for _, held in statements for each in held.charges if each.last and each.trouble is None
    ]
    end = until or now or max(times, default=0.0)
    start = min(min(times, default=end), end - _SHORTEST_TREND) if since is None else min(since, end - 1)
    return Period(-math.inf if since is None else since, math.inf if until is None else until, start, end)


class Amount(Struct, gc=False):
    steps: int = 0
    tokens: int = 0
    dollars: float = 0.0
    unpriced: int = 0

    @property
    def is_priced(self) -> bool:
        return self.dollars > 0 or self.tokens > self.unpriced

    @property
    def size(self) -> tuple[float, int, int]:
        return self.dollars, self.tokens, self.steps

    def add(self, steps: int, tokens: int, dollars: float, unpriced: int) -> None:
        self.steps += steps
        self.tokens += tokens
        self.dollars += dollars
        self.unpriced += unpriced

    def fields(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "tokens": min(self.tokens, _MOST_TOKENS),
            "cost": round(self.dollars, 9) if self.is_priced else None,
            "unpriced_tokens": min(self.unpriced, _MOST_TOKENS),
        }


class Totals(Struct, gc=False):
    total: Amount = field(default_factory=Amount)
    wasted: Amount = field(default_factory=Amount)
    sessions: int = 0

    def part(self, charge: Charge) -> Amount:
        return self.total if charge.trouble is None else self.wasted

    def amounts(self) -> dict[str, Any]:
        total, wasted = self.total.fields(), self.wasted.fields()
        if self.total.is_priced and not self.wasted.unpriced:
            wasted["cost"] = wasted["cost"] or 0.0
        return {"total": total, "wasted": wasted}

    def fields(self) -> dict[str, Any]:
        amounts = self.amounts()
        total, wasted = amounts.values()
        shares = {
            # A message may fall in one period, and the call that wasted it in the next.
            name: min(wasted[name] / total[name], 1.0) if total[name] and wasted[name] is not None else None
            for name in ("steps", "tokens", "cost")
        }
        return {"sessions": self.sessions, **amounts, "wasted_share": shares}


def total_of(
    accounts: Iterable[Sequence[Charge]], prices: PriceTable, period: Period | None = None
) -> Totals:
    """`accounts` has each session's charges."""
    totals, (since, until) = Totals(), period[:2] if period else (-math.inf, math.inf)
    for charges in accounts:
        within = False
        for each in charges:
            if since <= each.last < until:
                within = True
                totals.part(each).add(each.steps, each.tokens, *prices.money(each))
        totals.sessions += within
    return totals
