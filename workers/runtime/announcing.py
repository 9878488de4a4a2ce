"""Telling the alerts topic, the webhook, the tenant's routes and Prometheus of an alert."""

from functools import cache

from redis import Redis

from emotrace import metrics
from emotrace.schemas.states import PAGING, Alert
from emotrace.schemas.stored.items import AlertNotice
from emotrace.schemas.stored.paging import StandingAlert
from emotrace.schemas.times import format_time
from emotrace.store.keys import SubjectKeys
from emotrace.store.queues import paging
from emotrace.store.queues.outboxes import owe_webhook
from emotrace.store.sessions import alert_id
from emotrace.workers.runtime.stage import Effects, Entry

_DAY = 86_400
# An alert that nothing can clear any more stands this long, so that the next runs join its incident.
_ENDED_SECONDS = 3_600
# These come at a run's end, or from a stage that does not see the end.
_TIMED = ("silent", "false_success", "untested", "escalate")


def is_history(imported: bool, happened: float | None, arrived: float) -> bool:
    """A day allows for a producer whose clock is in the wrong time zone."""
    return imported or (happened is not None and happened < arrived - _DAY)


class Announcer:
    """For one batch."""

    def __init__(self, redis: Redis, effects: Effects) -> None:
        self._effects = effects
        self._has_routes = cache(lambda tenant: bool(paging.read_routing(redis, tenant).routes))

    def announce(
        self,
        cause: Entry,
        where: SubjectKeys,
        session: str,
        alert: Alert,
        *,
        raised: bool,
        history: bool,
        trouble: str = "",
    ) -> None:
        """`history` is recorded and counted, and calls nobody."""
        effects, arrived = self._effects, cause.arrived
        notice = AlertNotice(
            id=f"{alert_id(where, session, alert)}-{'raised' if raised else 'cleared'}",
            status="raised" if raised else "cleared",
            tenant=where.tenant,
            subject=where.subject,
            session=session,
            event=alert.event,
            kind=alert.kind,
            evidence=alert.evidence,
            time=format_time(arrived),
        )
        effects.publish("alerts", (where.tenant, where.subject), notice)
        effects.counts[metrics.ALERTS, alert.kind] += raised
        if alert.kind in PAGING and not history:
            owe_webhook(effects.writes, notice, arrived)
        if (raised and history) or not self._has_routes(where.tenant):
            return
        if raised:
            trouble = trouble if alert.kind == "stuck" else ""
            standing = StandingAlert(where.subject, session, alert.kind, alert.evidence, arrived, trouble)
            seconds = _ENDED_SECONDS if alert.kind in _TIMED else _DAY
            paging.add_standing(effects.writes, where.tenant, standing, arrived + seconds)
        else:
            paging.end_standing(effects.writes, where, session, alert.kind, None)

    def note_end(self, cause: Entry, where: SubjectKeys, session: str, alerts: list[Alert]) -> None:
        for alert in alerts:
            if alert.cleared is None and alert.kind not in _TIMED and self._has_routes(where.tenant):
                until = cause.arrived + _ENDED_SECONDS
                paging.end_standing(self._effects.writes, where, session, alert.kind, until)
