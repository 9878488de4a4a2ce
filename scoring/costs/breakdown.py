"""A period's spending by time, model, subject and session."""

from collections import defaultdict
from heapq import nlargest
from typing import Any

from emotrace.schemas.stored.accounts import Charge
from emotrace.scoring.costs.accounts import add
from emotrace.scoring.costs.prices import PriceTable
from emotrace.scoring.costs.totals import BUCKETS, Period, SessionName, Statements, Totals

_MODELS, _SUBJECTS, _SESSIONS = 50, 20, 10


def breakdown(statements: Statements, prices: PriceTable, period: Period) -> dict[str, Any]:
    sessions: dict[SessionName, Totals] = {}
    # Charges of one model can be summed before they are priced.
    sums: dict[tuple[int, str, bool], Charge] = {}
    for name, statement in statements:
        for each in statement.charges:
            if period.since <= each.last < period.until:
                own = sessions.get(name) or sessions.setdefault(name, Totals(sessions=1))
                own.part(each).add(each.steps, each.tokens, *prices.money(each))
                key = period.bucket(each.last), each.model, each.trouble is None
                add(sums.get(key) or sums.setdefault(key, Charge(0, 0, each.model, each.trouble)), each)
    whole, trend = Totals(sessions=len(sessions)), [Totals() for _ in range(BUCKETS)]
    models: dict[str, Totals] = defaultdict(Totals)
    used: dict[str, Charge] = {}
    for (bucket, model, _), each in sums.items():
        add(used.setdefault(model, Charge(0, 0, model)), each)
        for totals in (whole, trend[bucket], models[model]):
            totals.part(each).add(each.steps, each.tokens, *prices.money(each))
    spent = [(model, totals) for model, totals in models.items() if any(totals.total.size[:2])]
    return whole.fields() | {
        "period": period.fields(),
        "trend": [totals.amounts() for totals in trend] if period.end else [],
        "models": [
            {"model": model, "price": prices.source(used[model]), **totals.amounts()}
            for model, totals in nlargest(_MODELS, spent, key=lambda pair: (pair[1].total.tokens, pair[0]))
        ],
        "subjects": _by_subject(sessions),
        "costliest": [
            {"subject": subject, "session": session, **totals.amounts()}
            for (subject, session), totals in nlargest(
                _SESSIONS, sessions.items(), key=lambda pair: (pair[1].wasted.size, pair[0])
            )
            if totals.wasted.steps
        ],
    }


def _by_subject(sessions: dict[SessionName, Totals]) -> list[dict[str, Any]]:
    subjects: dict[str, Totals] = defaultdict(Totals)
    for (subject, _), own in sessions.items():
        totals = subjects[subject]
        totals.sessions += 1
        for amount, more in ((totals.total, own.total), (totals.wasted, own.wasted)):
            amount.add(more.steps, more.tokens, more.dollars, more.unpriced)
    largest = nlargest(_SUBJECTS, subjects.items(), key=lambda pair: (pair[1].total.size, pair[0]))
    return [{"subject": subject, **totals.fields()} for subject, totals in largest]
