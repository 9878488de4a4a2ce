"""Raise and clear alerts in a session's list of them, which is bounded."""

from emotrace.schemas.states import Alert, AlertKind

_KEPT_ALERTS = 50


def raise_alert(alerts: list[Alert], alert: Alert) -> Alert:
    if len(alerts) >= _KEPT_ALERTS:
        # The first alert stays, since it tells when the session began to waste its steps.
        alerts.remove(next(old for old in alerts[1:] if old.cleared is not None))
    alerts.append(alert)
    return alert


def standing(alerts: list[Alert], kind: AlertKind) -> Alert | None:
    """At most one alert of a kind stands at a time."""
    return next((alert for alert in reversed(alerts) if alert.kind == kind and alert.cleared is None), None)
