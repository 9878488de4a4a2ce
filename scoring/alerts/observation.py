"""The rules under which an event is observed, and what comes of it."""

from msgspec import Struct

from emotrace.schemas.states import Alert, AlertKind, Reading
from emotrace.schemas.stored.tracker import Tracker
from emotrace.scoring.alerts import ledger
from emotrace.scoring.alerts.calibration import Calibration


class Rules(Struct, frozen=True):
    emotional: bool = True
    tool_budgets: dict[str, int] = {}
    calibration: Calibration | None = None
    # A subject's history sets its limits.
    adaptive: bool = True


class Observation(Struct, gc=False):
    reading: Reading | None = None
    # A tool step that failed, as given or as read from its output.
    failed: bool = False
    raised: tuple[Alert, ...] = ()
    cleared: tuple[Alert, ...] = ()
    # As in `Step`.
    risk: float = 0.0
    wasted: bool = False
    wasted_tokens: int = 0
    # The call was cancelled, or the harness could not read it: it failed, but is no trouble of its own.
    never_ran: bool = False
    # Under a calibration, until its alert.
    features: list[float] | None = None


def raise_on(tracker: Tracker, seen: Observation, kind: AlertKind, words: str) -> None:
    alert = Alert(kind, tracker.last_event, tracker.events - 1, words)
    tracker.alerts_raised += 1
    seen.raised += (ledger.raise_alert(tracker.alerts, alert),)


def clear_on(tracker: Tracker, seen: Observation, kind: AlertKind) -> None:
    if alert := ledger.standing(tracker.alerts, kind):
        alert.cleared = tracker.last_event
        seen.cleared += (alert,)
