"""The troubles and cost of analysed sessions, as a server would answer for the same events."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import msgpack
from pydantic import TypeAdapter, ValidationError

from emotrace.errors import EmotraceError
from emotrace.offline.analysis import AnalysedSession
from emotrace.recall.answers.troubles import TroubleViews
from emotrace.schemas.events import DEFAULT_TENANT
from emotrace.schemas.limits import REPORTED_SESSIONS
from emotrace.schemas.prices import Price, Prices
from emotrace.schemas.states import Step
from emotrace.schemas.stored.accounts import Statement
from emotrace.schemas.stored.troubles import Encounter, Trouble
from emotrace.scoring.costs.accounts import kind_of
from emotrace.scoring.costs.breakdown import breakdown
from emotrace.scoring.costs.groups import Grouping, ranked
from emotrace.scoring.costs.prices import PriceTable
from emotrace.scoring.costs.totals import SessionName, period_of, total_of
from emotrace.scoring.fixes.catalogue import Catalogue

_IN_A_REPORT = 100
_OCCURRENCES = 50

_Analysed = tuple[AnalysedSession, list[Step]]
_decode_troubles = msgpack.Decoder(dict[str, Trouble]).decode


def read_prices(path: Path) -> dict[str, Price]:
    try:
        return TypeAdapter(Prices).validate_json(path.read_bytes())
    except OSError as error:
        cause = error.strerror
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
    example = '{"my-model": {"input": 3, "output": 15}}'
    raise EmotraceError(f"{path}: {cause}; --prices takes a file such as {example}")


class Findings:
    """It takes all sessions as one fleet's, so a repair in one subject answers a trouble in another."""

    def __init__(self, prices: Mapping[str, Price] | None = None) -> None:
        self._prices = PriceTable(prices or {})
        self._sessions: deque[tuple[SessionName, Statement, bytes]] = deque(maxlen=REPORTED_SESSIONS)
        self._count = 0

    def gather(self, analysed: Iterable[_Analysed]) -> Iterator[_Analysed]:
        """Passes each session on."""
        for session, steps in analysed:
            tenant = "" if session.tenant == DEFAULT_TENANT else f"{session.tenant}/"
            name, met = (tenant + session.subject, session.name), msgpack.encode(session.troubles.met)
            self._sessions.append((name, Statement(session.account.charges), met))
            self._count += 1
            yield session, steps

    def spending(self, session: AnalysedSession) -> dict[str, Any]:
        return total_of([session.account.charges], self._prices).fields()

    def troubles_of(self, session: AnalysedSession) -> list[dict[str, Any]]:
        troubles = []
        for signature, trouble in session.troubles.met.items():
            charges = [each for each in session.account.charges if each.trouble == signature]
            troubles.append(
                {
                    "signature": signature,
                    "kind": kind_of(trouble),
                    **{name: getattr(trouble, name) for name in ("error", "tool", "event", "repaired")},
                    "count": sum(each.count for each in charges),
                    "wasted": total_of([charges], self._prices).wasted.fields(),
                }
            )
        return troubles

    def report(self, limit: int = _IN_A_REPORT) -> dict[str, Any]:
        """Once all sessions are gathered."""
        statements = [(name, statement) for name, statement, _ in self._sessions]
        period, catalogue = period_of(statements), Catalogue()
        grouping = Grouping(statements, self._prices, period)
        groups, order = ranked(grouping.groups, "cost")
        for group in groups[:limit]:
            names = [each.name for each in group.occurrences]
            for name, trouble in zip(
                names, self._records([(group.signature, n) for n in names]), strict=True
            ):
                catalogue.put("/".join(name), trouble, Encounter(trouble))
        views = TroubleViews(grouping, self._records, lambda _: catalogue, personal=True)
        complete = {"complete": self._count == len(statements)}
        cost = breakdown(statements, self._prices, period) | complete
        return {
            "troubles": views.details(groups[:limit], 0, _OCCURRENCES),
            "total": len(groups),
            "sorted_by": order,
            "spending": {name: cost[name] for name in ("sessions", "total", "wasted", "wasted_share")},
            "period": period.fields(),
            **complete,
            "cost": cost,
        }

    @cached_property
    def _met(self) -> dict[SessionName, bytes]:
        return {name: met for name, _, met in self._sessions}

    def _records(self, wanted: Sequence[tuple[str, SessionName]]) -> list[Trouble]:
        return [_decode_troubles(self._met[name])[signature] for signature, name in wanted]
