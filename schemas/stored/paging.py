"""Where a tenant's alerts go, those that stand, and what each route has been told of them."""

from typing import Literal

from msgspec import Struct, field

from emotrace.schemas.states import AlertKind

Receiver = Literal["slack", "pagerduty", "alertmanager", "webhook"]


class AlertRoute(Struct, omit_defaults=True):
    type: Receiver
    url: str
    kinds: list[AlertKind]
    # Links begin with it.
    console_url: str
    # Empty for all. One may end in `*`.
    subjects: list[str] = field(default_factory=list)
    secret: str = ""
    wait_seconds: float = 0.0


class Silence(Struct, omit_defaults=True):
    until: float
    subject: str = "*"
    kind: AlertKind | None = None
    comment: str = ""


class Routing(Struct, omit_defaults=True):
    routes: dict[str, AlertRoute] = field(default_factory=dict)
    silences: dict[str, Silence] = field(default_factory=dict)


class StandingAlert(Struct, omit_defaults=True, gc=False):
    subject: str
    session: str
    kind: AlertKind
    evidence: str
    raised: float
    # The signature of the trouble that the session was in.
    trouble: str = ""


class Incident(Struct, omit_defaults=True):
    """What a receiver has heard of the alerts that share a subject, a kind and a trouble."""

    id: str
    # Empty where it gathers all that a route has no room for.
    subject: str
    kind: AlertKind
    opened: float
    # As of the last notice, and its time.
    sessions: int = 0
    sent: float = 0.0


class Deliveries(Struct, omit_defaults=True):
    """One route's record."""

    incidents: dict[str, Incident] = field(default_factory=dict)
    delivered: float | None = None
    failing_since: float | None = None
    problem: str = ""
