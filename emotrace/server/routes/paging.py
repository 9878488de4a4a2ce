"""Where a tenant's alerts go, and when they keep quiet."""

import secrets
import time
from contextlib import suppress
from typing import Annotated, Any, Self

import httpx
from fastapi import APIRouter, HTTPException, Path, Request, Response
from pydantic import AfterValidator, Field, model_validator

from emotrace.errors import EmotraceError
from emotrace.schemas.requests import Body, Label, Name
from emotrace.schemas.states import PAGING, AlertKind
from emotrace.schemas.stored.paging import AlertRoute, Receiver, Routing, Silence
from emotrace.schemas.times import format_time
from emotrace.server.access import Admin, Reader
from emotrace.server.answers import Answer, Done
from emotrace.server.services import App, Services, as_json
from emotrace.store.queues import paging

router = APIRouter(tags=["paging"])

_PAGERDUTY = "https://events.pagerduty.com/v2/enqueue"
_MOST_ROUTES = 20
_MOST_SILENCES = 200


def _web_address(text: str) -> str:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16:
            return str(url)
    raise ValueError("it must be an address that begins with http:// or https://")


_Url = Annotated[str, Field(max_length=2_000), AfterValidator(_web_address)]
_RouteName = Annotated[str, Path(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]


class NewRoute(Body):
    type: Receiver
    url: _Url | None = Field(
        None, description="Slack's incoming webhook, Alertmanager's address, or yours. PagerDuty's is known."
    )
    secret: str = Field(
        "",
        pattern=r"^[!-~]{0,500}$",
        description="PagerDuty's integration key, a webhook's signing key, or Alertmanager's bearer token.",
    )
    subjects: list[Name] = Field([], max_length=100, description="By default all. A name may end in `*`.")
    kinds: list[AlertKind] = Field(sorted(PAGING), min_length=1, max_length=20)
    wait_seconds: float = Field(5, ge=0, le=1_800, description="An alert that clears sooner calls nobody.")
    console_url: _Url | None = Field(None, description="For links. By default, where this request went.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.url and self.type != "pagerduty":
            raise ValueError(f'a {self.type} route needs its "url"')
        if not self.secret and self.type in ("pagerduty", "webhook"):
            what = "the integration key" if self.type == "pagerduty" else "the key that signs each post"
            raise ValueError(f'a {self.type} route needs {what} as "secret"')
        return self


class RouteView(Answer):
    name: str
    type: Receiver
    host: str = Field(description="The rest of the address, and the secret, are never shown.")
    subjects: list[str]
    kinds: list[AlertKind]
    wait_seconds: float
    open_incidents: int
    last_delivered: str | None
    problem: str = Field(description="Why the last post failed; empty if it did not.")


class RouteList(Answer):
    routes: list[RouteView]


class RouteTrial(Answer):
    delivered: bool
    problem: str


class NewSilence(Body):
    minutes: float = Field(gt=0, le=43_200)
    subject: Name = Field("*", description="It may end in `*`.")
    kind: AlertKind | None = Field(None, description="By default, all.")
    comment: Label = ""


class SilenceView(Answer):
    id: str
    subject: str
    kind: AlertKind | None
    until: str
    comment: str


class SilenceList(Answer):
    silences: list[SilenceView]


@router.get("/v1/alert-routes", response_model=RouteList)
def get_routes(app: App, caller: Reader) -> Response:
    """The tenant's routes, and how each is doing."""
    routes = sorted(paging.read_routing(app.redis, caller.tenant).routes.items())
    return as_json({"routes": [_route_view(app, caller.tenant, name, route) for name, route in routes]})


@router.put("/v1/alert-routes/{name}", response_model=RouteView)
def put_route(request: Request, app: App, caller: Admin, name: _RouteName, new: NewRoute) -> Response:
    """Add or replace a route. It hears of the alerts that are raised from now on."""
    url = httpx.URL(new.url or _PAGERDUTY)
    if new.type == "alertmanager" and not url.path.endswith("/alerts"):
        url = url.copy_with(path=url.path.rstrip("/") + "/api/v2/alerts")
    console = new.console_url or str(request.base_url)
    route = AlertRoute(new.type, str(url), new.kinds, console, new.subjects, new.secret, new.wait_seconds)
    app.receivers.check(route)

    def add(routing: Routing) -> None:
        routing.routes[name] = route
        if len(routing.routes) > _MOST_ROUTES:
            raise EmotraceError(f"the tenant has {_MOST_ROUTES} routes already; delete one")

    paging.change_routing(app.redis, caller.tenant, add)
    return as_json(_route_view(app, caller.tenant, name, route))


@router.delete("/v1/alert-routes/{name}", response_model=Done)
def delete_route(app: App, caller: Admin, name: _RouteName) -> Response:
    """Its receiver hears no more, not even that its open incidents have cleared."""
    _find(app, caller.tenant, name)
    paging.change_routing(app.redis, caller.tenant, lambda routing: routing.routes.pop(name, None))
    return as_json({"accepted": 1})


@router.post("/v1/alert-routes/{name}/test", response_model=RouteTrial)
def post_route_test(app: App, caller: Admin, name: _RouteName) -> Response:
    """Post an example alert to the route, and then its clearing."""
    problem = app.receivers.try_out(_find(app, caller.tenant, name), caller.tenant)
    return as_json({"delivered": not problem, "problem": problem})


@router.get("/v1/silences", response_model=SilenceList)
def get_silences(app: App, caller: Reader) -> Response:
    """Those that have not run out."""
    silences = _running(paging.read_routing(app.redis, caller.tenant))
    return as_json({"silences": [_silence_view(id, silence) for id, silence in silences.items()]})


@router.post("/v1/silences", response_model=SilenceView)
def post_silence(app: App, caller: Admin, new: NewSilence) -> Response:
    """Keep new incidents from every route for a time. One that still stands afterwards is posted then."""
    id, silence = (
        secrets.token_hex(6),
        Silence(time.time() + 60 * new.minutes, new.subject, new.kind, new.comment),
    )

    def add(routing: Routing) -> None:
        routing.silences = _running(routing) | {id: silence}
        if len(routing.silences) > _MOST_SILENCES:
            raise EmotraceError(f"the tenant has {_MOST_SILENCES} silences already; end one")

    paging.change_routing(app.redis, caller.tenant, add)
    return as_json(_silence_view(id, silence))


@router.delete("/v1/silences/{id}", response_model=Done)
def delete_silence(app: App, caller: Admin, id: Annotated[str, Path(pattern=r"^[0-9a-f]{12}$")]) -> Response:
    """End a silence."""
    if found := id in paging.read_routing(app.redis, caller.tenant).silences:
        paging.change_routing(app.redis, caller.tenant, lambda routing: routing.silences.pop(id, None))
    return as_json({"accepted": int(found)})


def _find(app: Services, tenant: str, name: str) -> AlertRoute:
    if route := paging.read_routing(app.redis, tenant).routes.get(name):
        return route
    raise HTTPException(404, f"there is no route {name}; GET /v1/alert-routes lists them")


def _running(routing: Routing) -> dict[str, Silence]:
    return {id: silence for id, silence in routing.silences.items() if silence.until > time.time()}


def _route_view(app: Services, tenant: str, name: str, route: AlertRoute) -> dict[str, Any]:
    record = paging.read_deliveries(app.redis, tenant, name)
    return {
        "name": name,
        "host": httpx.URL(route.url).host,
        **{field: getattr(route, field) for field in ("type", "subjects", "kinds", "wait_seconds")},
        "open_incidents": len(record.incidents),
        "last_delivered": record.delivered and format_time(record.delivered),
        "problem": record.problem,
    }


def _silence_view(id: str, silence: Silence) -> dict[str, Any]:
    fields = {name: getattr(silence, name) for name in ("subject", "kind", "comment")}
    return {"id": id, "until": format_time(silence.until), **fields}
