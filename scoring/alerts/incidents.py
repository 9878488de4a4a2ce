"""Which notices a route is owed: the difference between the alerts that stand and what it has heard."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Literal, NamedTuple

from emotrace.schemas.stored.paging import AlertRoute, Incident, Silence, StandingAlert

Status = Literal["raised", "cleared"]

# Past this many open incidents, a route gets one for each kind.
MOST_INCIDENTS = 20
# An incident is announced again when it has this many times the sessions.
_GROWTH = 10
# Alertmanager drops an alert that is not sent again.
REPEAT_SECONDS = 60


class Notice(NamedTuple):
    status: Status
    key: str
    incident: Incident
    # Earliest first; none once it has cleared.
    alerts: Sequence[StandingAlert] = ()


def covers(pattern: str, subject: str) -> bool:
    """
    >>> covers("sql-*", "sql-agent"), covers("sql", "sql-agent")
    (True, False)
    """
    return subject.startswith(pattern[:-1]) if pattern.endswith("*") else subject == pattern


def notices_owed(
    route: AlertRoute,
    silences: Iterable[Silence],
    standing: Iterable[StandingAlert],
    heard: Mapping[str, Incident],
    now: float,
) -> list[Notice]:
    """A silence keeps back news. An incident that was opened before it still clears."""
    active = [silence for silence in silences if silence.until > now]

    def is_silenced(alert: StandingAlert) -> bool:
        return any(covers(each.subject, alert.subject) and each.kind in (None, alert.kind) for each in active)

    groups: dict[str, list[StandingAlert]] = defaultdict(list)
    for alert in sorted(standing, key=lambda alert: (alert.raised, alert.session)):
        if alert.kind in route.kinds and any(covers(each, alert.subject) for each in route.subjects or "*"):
            groups[_digest(alert.subject, alert.kind, alert.trouble)].append(alert)
    kept = {key: alerts for key, alerts in groups.items() if key in heard}
    room = MOST_INCIDENTS - len(kept)
    for key, alerts in groups.items():
        first = alerts[0]
        if key not in heard and first.raised + route.wait_seconds <= now and not is_silenced(first):
            kept.setdefault(key if (room := room - 1) >= 0 else first.kind, []).extend(alerts)

    notices = []
    for key, alerts in kept.items():
        first = alerts[0]
        subject = first.subject if key in groups else ""
        incident = heard.get(key) or Incident(
            _digest(key, repr(first.raised)), subject, first.kind, first.raised
        )
        grown = len(alerts) >= _GROWTH * incident.sessions and not is_silenced(first)
        if grown or (route.type == "alertmanager" and now >= incident.sent + REPEAT_SECONDS):
            notices.append(Notice("raised", key, incident, alerts))
    return notices + [Notice("cleared", key, incident) for key, incident in heard.items() if key not in kept]


def _digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(), digest_size=12).hexdigest()
