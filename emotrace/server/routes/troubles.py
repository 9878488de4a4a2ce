"""Troubles across sessions, and what sessions cost."""

import re
import time
from functools import cache, partial
from typing import Annotated, Literal, Self

from fastapi import APIRouter, HTTPException, Path, Query, Response
from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from emotrace.recall.answers.troubles import TroubleViews
from emotrace.schemas.requests import Body, Label, Name, PageSize
from emotrace.schemas.stored.accounts import TroubleKind
from emotrace.schemas.times import parse_time
from emotrace.scoring.costs.breakdown import breakdown
from emotrace.scoring.costs.groups import Grouping, Order, TroubleGroup, ranked
from emotrace.scoring.costs.prices import PriceSource, PriceTable
from emotrace.scoring.costs.totals import period_of, total_of
from emotrace.scoring.fixes.catalogue import Catalogue
from emotrace.server.access import Caller, Reader
from emotrace.server.answers import Answer
from emotrace.server.routes.lessons import LessonView
from emotrace.server.services import App, Services, as_json
from emotrace.store.keys import subject_keys
from emotrace.store.lessons import StoredLessons
from emotrace.store.statements import read_statements, read_troubles

router = APIRouter(tags=["troubles"])

_SECONDS = {"m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


def _moment(value: object) -> float:
    if isinstance(value, str) and (age := re.fullmatch(r"([0-9]{1,5})([mhdw])", value)):
        return max(time.time() - int(age[1]) * _SECONDS[age[2]], 1.0)
    try:
        return max(parse_time(value), 1.0)
    except ValueError as error:
        raise ValueError(f"{error}, or as an age such as 90m, 24h or 7d") from None


_Moment = Annotated[float, BeforeValidator(_moment), WithJsonSchema({"type": "string"})]


class _Scope(Body):
    subject: Name | None = Field(None, description="By default, all of the tenant's.")
    since: _Moment | None = Field(None, description="A time, or an age such as `24h` or `7d`.")
    until: _Moment | None = Field(None, description="As `since`. By default, now.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError('"since" must come before "until"')
        return self


class _Paged(_Scope):
    offset: int = Field(0, ge=0, le=10**9, description="How many to skip.")
    limit: PageSize = Field(25, description="How many to list.")


class _TroubleListing(_Paged):
    sort: Order = Field("cost", description="Largest or latest first.")
    kind: TroubleKind | None = Field(None, description="A `test` is the task's own failing test.")
    only: Literal["new", "rising", "active"] | None = Field(None, description="Only those so marked.")
    q: Label = Field("", description="Text that the error, call or tool must hold, in any case.")


class _CostRequest(_Scope):
    session: Name | None = Field(None, description="One session of the subject.")

    @model_validator(mode="after")
    def _has_subject(self) -> Self:
        if self.session and not self.subject:
            raise ValueError('"session" needs its "subject"')
        return self


class AmountView(Answer):
    steps: int
    tokens: int
    cost: float | None = Field(description="US dollars; null where no price is known.")
    unpriced_tokens: int = Field(description="Tokens that `cost` leaves out.")


class Amounts(Answer):
    total: AmountView
    wasted: AmountView


class TotalsView(Amounts):
    sessions: int
    wasted_share: dict[Literal["steps", "tokens", "cost"], float | None]


class PeriodView(Answer):
    since: str | None
    until: str | None
    bucket_seconds: float = Field(description="The length of each part of a `trend`.")


class _OfPeriod(Answer):
    period: PeriodView
    complete: bool = Field(description="False if only the latest 100,000 sessions were read.")


class TroubleLesson(LessonView):
    subject: str


class _Met(Answer):
    error: str
    call: str
    count: int = Field(description="Failing calls, or steps of a loop.")
    first_seen: str | None
    last_seen: str | None
    wasted: AmountView


class TroubleRow(_Met):
    signature: str
    kind: TroubleKind
    title: str = Field(description="The error without what differs between runs.")
    tool: str
    sessions: int
    active: int = Field(description="Open sessions that are in it now.")
    subjects: list[str]
    trend: list[int]
    new: bool
    rising: bool
    lesson: TroubleLesson | None
    repair: str = Field(description="The lesson's, or `no repair known`.")


class TroublePage(_OfPeriod):
    troubles: list[TroubleRow]
    total: int
    sorted_by: Order
    spending: TotalsView


class OccurrenceView(_Met):
    subject: str
    session: str
    event: str
    active: bool
    repaired: bool


class TroubleDetail(TroubleRow, _OfPeriod):
    lessons: list[TroubleLesson]
    occurrences: list[OccurrenceView]


class ModelCost(Amounts):
    model: str
    price: PriceSource


class SubjectCost(TotalsView):
    subject: str


class SessionCost(Amounts):
    subject: str
    session: str


class CostView(TotalsView, _OfPeriod):
    trend: list[Amounts]
    models: list[ModelCost]
    subjects: list[SubjectCost]
    costliest: list[SessionCost]


@router.get("/v1/troubles", response_model=TroublePage)
def get_troubles(app: App, caller: Reader, asked: Annotated[_TroubleListing, Query()]) -> Response:
    """Failures and loops, grouped across sessions, with what each wasted and its lesson."""
    statements, complete = read_statements(app.redis, caller.tenant, asked.subject)
    prices, period = (
        PriceTable(caller.settings.prices),
        period_of(statements, asked.since, asked.until, time.time()),
    )
    grouping = Grouping(statements, prices, period)
    views = _views(app, caller, grouping)
    groups = [group for group in grouping.groups if _is_wanted(grouping, group, asked)]
    groups, order = ranked(views.matching(groups, asked.q) if asked.q else groups, asked.sort)
    return as_json(
        {
            "troubles": views.rows(groups[asked.offset : asked.offset + asked.limit]),
            "total": len(groups),
            "sorted_by": order,
            "spending": total_of((each.charges for _, each in statements), prices, period).fields(),
            "period": period.fields(),
            "complete": complete,
        }
    )


@router.get("/v1/troubles/{signature}", response_model=TroubleDetail)
def get_trouble(
    app: App,
    caller: Reader,
    signature: Annotated[str, Path(pattern=r"^[0-9a-f]{12}$", description="As `/v1/troubles` gives it.")],
    asked: Annotated[_Paged, Query()],
) -> Response:
    """One trouble, with its lessons and a page of the sessions that met it."""
    statements, complete = read_statements(app.redis, caller.tenant, asked.subject)
    period = period_of(statements, asked.since, asked.until, time.time())
    grouping = Grouping(statements, PriceTable(caller.settings.prices), period, signature)
    for detail in _views(app, caller, grouping).details(grouping.groups, asked.offset, asked.limit):
        return as_json(detail | {"period": period.fields(), "complete": complete})
    raise HTTPException(404, f"no session met {signature} in this period; GET /v1/troubles lists those met")


@router.get("/v1/cost", response_model=CostView)
def get_cost(app: App, caller: Reader, asked: Annotated[_CostRequest, Query()]) -> Response:
    """The steps, tokens and money of a session, a subject or the tenant, and the share that was wasted."""
    statements, complete = read_statements(
        app.redis, caller.tenant, asked.subject, asked.session, asked.since
    )
    period = period_of(statements, asked.since, asked.until, None if asked.session else time.time())
    return as_json(breakdown(statements, PriceTable(caller.settings.prices), period) | {"complete": complete})


def _is_wanted(grouping: Grouping, group: TroubleGroup, asked: _TroubleListing) -> bool:
    if asked.kind not in (None, group.kind):
        return False
    if asked.only == "new":
        return grouping.is_new(group)
    return grouping.is_rising(group) if asked.only == "rising" else not asked.only or group.active > 0


def _views(app: Services, caller: Caller, grouping: Grouping) -> TroubleViews:
    @cache
    def catalogue_of(subject: str) -> Catalogue:
        return Catalogue(StoredLessons(app.redis, subject_keys(caller.tenant, subject)))

    records = partial(read_troubles, app.redis, caller.tenant)
    return TroubleViews(grouping, records, catalogue_of, caller.settings.mask_personal)
