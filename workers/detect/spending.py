"""Cost in `detect`: keep each session's account, and tell Prometheus a batch's sums."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from emotrace import metrics
from emotrace.schemas.events import Event
from emotrace.schemas.stored.accounts import Charge
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.schemas.tenants import TenantSettings
from emotrace.scoring.costs.accounts import charge
from emotrace.scoring.costs.prices import PriceTable
from emotrace.scoring.episode import Observation
from emotrace.workers.runtime.stage import Effects


class Spending:
    def __init__(self, settings_of: Callable[[str], TenantSettings]) -> None:
        self._settings_of = settings_of
        self._charges: dict[str, list[Charge]] = defaultdict(list)

    def observe(self, session: SessionRecord, event: Event, seen: Observation) -> None:
        if charges := charge(session.account, session.troubles, event, seen, session.arrived):
            self._charges[event.tenant] += charges

    def count(self, effects: Effects) -> None:
        # A `Counter` is typed as holding integers.
        counts: Any = effects.counts
        for tenant, charges in self._charges.items():
            prices = PriceTable(self._settings_of(tenant).prices)
            tokens, unknown, reported, dollars = 0, 0, 0.0, 0.0
            for each in charges:
                money, unpriced = prices.money(each)
                if each.trouble is None:
                    tokens, unknown = tokens + each.tokens, unknown + unpriced
                    reported, dollars = reported + each.reported, dollars + money
                else:
                    counts[metrics.WASTED_STEPS, each.kind or "other"] += each.steps
                    counts[metrics.WASTED_TOKENS, each.kind or "other"] += each.tokens
                    counts[metrics.WASTED_DOLLARS, each.kind or "other"] += money
            counts[metrics.TOKENS, "known"] += tokens - unknown
            counts[metrics.TOKENS, "unknown"] += unknown
            counts[metrics.DOLLARS, "reported"] += reported
            counts[metrics.DOLLARS, "table"] += max(dollars - reported, 0.0)
