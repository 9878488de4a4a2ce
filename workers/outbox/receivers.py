"""A notice in the payload that each kind of receiver documents."""

import html
import time
from collections.abc import Callable
from urllib.parse import urlencode

import httpx
import orjson
from msgspec import Struct
from msgspec.structs import asdict

from emotrace.schemas.checking import clip
from emotrace.schemas.masking import mask_shared
from emotrace.schemas.stored.paging import AlertRoute, Incident, Receiver, StandingAlert
from emotrace.schemas.times import format_time
from emotrace.scoring.alerts.incidents import REPEAT_SECONDS, Notice
from emotrace.store.keys import digest
from emotrace.workers.outbox.posting import (
    Forbidden,
    NotDelivered,
    allowed_addresses,
    post,
    signature_headers,
)

_LISTED_SESSIONS = 10
_SEVERE = ("stuck", "escalate")


class _Message(Struct):
    id: str
    raised: bool
    kind: str
    tenant: str
    subject: str
    title: str
    evidence: str
    count: int
    sessions: list[str]
    link: str
    opened: str


class Receivers:
    """`networks` are the private ones that routes may reach."""

    def __init__(self, networks: str) -> None:
        self._networks = networks

    def check(self, route: AlertRoute) -> None:
        """A host that cannot be found now may be later, and every post checks again."""
        try:
            allowed_addresses(httpx.URL(route.url), self._networks)
        except Forbidden:
            raise
        except NotDelivered:
            pass

    def send(self, route: AlertRoute, tenant: str, notice: Notice, mask_personal: bool) -> None:
        """Raises `NotDelivered`."""
        body = orjson.dumps(_PAYLOADS[route.type](route, _message(route, tenant, notice, mask_personal)))
        headers = signature_headers(route.secret, body) if route.type == "webhook" else {}
        if route.type == "alertmanager" and route.secret:
            headers["Authorization"] = f"Bearer {route.secret}"
        post(route.url, body, headers, self._networks)

    def try_out(self, route: AlertRoute, tenant: str) -> str:
        """Post an example and its clearing. Returns what went wrong, if anything did."""
        alert = StandingAlert(
            "emotrace-test", "test", route.kinds[0], "This is a test of the route.", time.time()
        )
        incident = Incident(repr(alert.raised), alert.subject, alert.kind, alert.raised)
        try:
            for notice in (Notice("raised", "", incident, [alert]), Notice("cleared", "", incident)):
                self.send(route, tenant, notice, mask_personal=False)
        except NotDelivered as error:
            return str(error)
        return ""


def _message(route: AlertRoute, tenant: str, notice: Notice, mask_personal: bool) -> _Message:
    incident, alerts = notice.incident, notice.alerts
    place = incident.subject or "further subjects and troubles"
    if alerts:
        title = f"{incident.kind}: {len(alerts):,} session{'s' * (len(alerts) > 1)} of {place}"
        view = "episode?" + urlencode({"subject": alerts[0].subject, "session": alerts[0].session})
    else:
        title, view = (
            f"cleared: {incident.kind} in {place}",
            "fleet?" + urlencode({"subject": incident.subject}),
        )
    return _Message(
        id=digest(tenant, incident.id),
        raised=notice.status == "raised",
        kind=incident.kind,
        tenant=tenant,
        subject=incident.subject,
        title=title,
        evidence=clip(mask_shared(alerts[0].evidence, mask_personal), 1_000) if alerts else "",
        count=len(alerts),
        sessions=[alert.session for alert in alerts[:_LISTED_SESSIONS]],
        link=f"{route.console_url.rstrip('/')}/#/{view}",
        opened=format_time(incident.opened),
    )


def _slack(route: AlertRoute, message: _Message) -> object:
    """Users' text goes only where Slack reads no markup, so it can mention nobody."""
    texts = [
        {"type": "plain_text", "text": t, "emoji": False} for t in (message.title, message.evidence) if t
    ]
    link = f"<{html.escape(message.link, quote=False)}|Open in emotrace>"
    texts += [{"type": "mrkdwn", "text": link}] * (len(link) <= 3_000)
    return {
        "text": html.escape(message.title, quote=False),
        "mrkdwn": False,
        "blocks": [{"type": "section", "text": text} for text in texts],
    }


def _pagerduty(route: AlertRoute, message: _Message) -> object:
    """Events API v2."""
    event = {"routing_key": route.secret, "dedup_key": f"emotrace-{message.id}"}
    if not message.raised:
        return event | {"event_action": "resolve"}
    payload = {
        "summary": f"{message.title}: {message.evidence}"[:1_024],
        "source": message.subject or "emotrace",
        "severity": "error" if message.kind in _SEVERE else "warning",
        "timestamp": message.opened,
        "group": message.tenant,
        "class": message.kind,
        "custom_details": {
            "evidence": message.evidence,
            "count": message.count,
            "sessions": message.sessions,
        },
    }
    links = [{"href": message.link, "text": "Open in emotrace"}]
    return event | {"event_action": "trigger", "client": "emotrace", "payload": payload, "links": links}


def _alertmanager(route: AlertRoute, message: _Message) -> object:
    """API v2. The labels are the alert's identity, so they are the same when it clears."""
    labels = {
        "alertname": "EmotraceAlert",
        "kind": message.kind,
        "severity": "critical" if message.kind in _SEVERE else "warning",
        "tenant": message.tenant,
        "subject": message.subject,
        "incident": message.id,
    }
    return [
        {
            "labels": labels,
            "annotations": {"summary": message.title, "description": message.evidence},
            "startsAt": message.opened,
            "endsAt": format_time(time.time() + 5 * REPEAT_SECONDS * message.raised),
            "generatorURL": message.link,
        }
    ]


def _webhook(route: AlertRoute, message: _Message) -> object:
    fields = asdict(message)
    return {"status": "raised" if fields.pop("raised") else "cleared", **fields}


_PAYLOADS: dict[Receiver, Callable[[AlertRoute, _Message], object]] = {
    "slack": _slack,
    "pagerduty": _pagerduty,
    "alertmanager": _alertmanager,
    "webhook": _webhook,
}
