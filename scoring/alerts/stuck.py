"""Raise and clear `stuck`: by the default alarm, a budget, a calibration or the subject's history."""

from emotrace.schemas.events import Event
from emotrace.schemas.stored.tracker import Strain, Tally, Tracker
from emotrace.scoring.alerts import alarm, evidence, norms, risk
from emotrace.scoring.alerts.observation import Observation, Rules, clear_on, raise_on
from emotrace.scoring.steps.progress import FRUITFUL, Judgement
from emotrace.scoring.steps.threads import stuck_thread_has_ended


def watch_step(
    tracker: Tracker,
    key: int,
    strain: Strain,
    event: Event,
    judged: Judgement,
    rules: Rules,
    seen: Observation,
) -> None:
    budget, limits = rules.tool_budgets.get(event.tool), tracker.limits
    pressure = alarm.add_step(strain, judged, event.tool, rules.tool_budgets)
    drag = 0.0
    if budget is None:
        drag = norms.add_drag(tracker.marks, limits, judged, pressure)
        pressure /= limits.patience if limits else 1.0
    words = None
    if tracker.stuck:
        if key != tracker.stuck_thread:
            if judged.verdict in FRUITFUL and stuck_thread_has_ended(tracker, key):
                unstick(tracker, seen)
        elif pressure < 1 and alarm.has_recovered(strain, judged, event.kind):
            unstick(tracker, seen)
    elif budget is not None:
        if pressure >= 1:
            words = evidence.budget_evidence(event, strain.spent[event.tool], budget)
    elif rules.calibration is not None and not tracker.was_stuck:
        tally = tracker.tally = tracker.tally or Tally()
        seen.features = risk.features(tally, strain, judged, event)
        pressure, drag = rules.calibration.pressure(seen.features), 0.0
        if pressure > 1:
            words = evidence.stuck_evidence(event, judged, strain.losses)
            words = f"by step {tally.steps} it looks like this fleet's failed runs; {words}"
    elif pressure >= 1:
        words = evidence.stuck_evidence(event, judged, strain.losses)
    elif drag >= 1 and not tracker.was_stuck:
        # Drag and a calibrated score only grow, so a relapse is the default alarm's to find.
        words = evidence.drag_evidence(event, tracker.marks.setbacks, tracker.steps)
        alarm.hold(strain)
    if words:
        _stick(tracker, key, seen, words)
    pressure = max(pressure, drag, 0.0 if seen.features else min(alarm.strain_pressure(strain), 0.99))
    tracker.risk = alarm.risk_of(max(pressure, 1.0) if tracker.stuck else min(pressure, 0.99))


def _stick(tracker: Tracker, key: int, seen: Observation, words: str) -> None:
    tracker.stuck_thread = key
    tracker.stuck = tracker.was_stuck = True
    tracker.tally = None
    raise_on(tracker, seen, "stuck", words)


def unstick(tracker: Tracker, seen: Observation) -> None:
    if thread := tracker.threads.get(tracker.stuck_thread) if tracker.stuck_thread else tracker:
        thread.strain.level, thread.strain.spent = 0.0, {}
    tracker.stuck, tracker.stuck_thread = False, 0
    clear_on(tracker, seen, "stuck")
