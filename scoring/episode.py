"""Follow one session, event by event: its state, its trajectory and its alerts."""

from msgspec import Struct

from emotrace.schemas.events import Event
from emotrace.schemas.states import Alert, AlertKind, Reading, State
from emotrace.schemas.stored.tracker import Tally, Tracker
from emotrace.scoring.alerts import alarm, escalation, evidence, ledger, risk
from emotrace.scoring.alerts.calibration import Calibration
from emotrace.scoring.states.detector import read_state
from emotrace.scoring.states.feelings import feeling_of
from emotrace.scoring.states.signals import derive
from emotrace.scoring.states.trajectory import extend, trajectory_of_course
from emotrace.scoring.steps.process import take_step, vector_of_process
from emotrace.scoring.steps.progress import Judgement, judge
from emotrace.scoring.vectors import Floats

_KEPT_BREAKTHROUGHS = 50


class Rules(Struct, frozen=True):
    emotional: bool = True
    tool_budgets: dict[str, int] = {}
    calibration: Calibration | None = None


class Observation(Struct, gc=False):
    reading: Reading | None = None
    # A tool step that failed, as given or as read from its output.
    failed: bool = False
    raised: tuple[Alert, ...] = ()
    cleared: tuple[Alert, ...] = ()


def observe(tracker: Tracker, event: Event, rules: Rules) -> Observation:
    """Add an event. An outcome closes or relabels the episode; any other event reopens it."""
    judged = judge(tracker.history, event)
    seen = Observation(None, judged.failed)
    tracker.events += 1
    tracker.last_event, tracker.imported = event.id, event.imported
    tracker.closed = event.kind == "outcome"
    if event.context:
        tracker.context = event.context.over(tracker.context)
    if tracker.silent:
        tracker.silent = False
        _clear(tracker, seen, "silent")

    if event.kind == "tool" or event.kind == "agent":
        take_step(tracker.process, event, judged.failed)
        _watch_step(tracker, event, judged, rules, seen)
    elif event.kind == "user":
        alarm.redirect(tracker.strain)
    elif event.kind == "outcome":
        tracker.outcome = event.outcome
        if tracker.stuck and event.outcome == "success":
            _unstick(tracker, seen)

    if rules.emotional:
        seen.reading = _feel(tracker, event, judged)
        _watch_frustration(tracker, event, judged, seen.reading.state, seen)
    tracker.reading = seen.reading
    return seen


def fall_idle(tracker: Tracker, rules: Rules) -> Observation:
    """Close the episode, because no event has come for a long time."""
    seen = Observation(tracker.reading if rules.emotional else None)
    if tracker.events and not (tracker.closed or tracker.outcome or tracker.imported):
        tracker.silent = True
        plural = "s" * (tracker.events > 1)
        _raise(
            tracker,
            seen,
            "silent",
            f"the session stopped after {tracker.events} event{plural}, with no outcome",
        )
    tracker.closed = True
    return seen


def trajectory(tracker: Tracker) -> Floats:
    return trajectory_of_course(tracker.course)


def process_vector(tracker: Tracker) -> Floats:
    return vector_of_process(tracker.process)


def erase_text(tracker: Tracker) -> None:
    """Drop all of the users' text that the tracker holds or its alerts quote."""
    tracker.history.arguments = ""
    for alert in tracker.alerts:
        alert.evidence = evidence.without_quotation(alert.evidence)


def _watch_step(tracker: Tracker, event: Event, judged: Judgement, rules: Rules, seen: Observation) -> None:
    strain, budgets = tracker.strain, rules.tool_budgets
    past_limit = alarm.add_step(strain, judged, event.tool, budgets)
    if tracker.stuck:
        if not past_limit and alarm.has_recovered(strain, judged, event.kind):
            _unstick(tracker, seen)
    elif (budget := budgets.get(event.tool)) is not None:
        if past_limit:
            _stick(tracker, seen, evidence.budget_evidence(event, strain.spent[event.tool], budget))
    elif rules.calibration is None or tracker.was_stuck:
        # Risk accumulates and would alert again at once, so a relapse is the default alarm's to find.
        if past_limit:
            _stick(tracker, seen, evidence.stuck_evidence(event, judged, strain.losses))
    else:
        tally = tracker.tally = tracker.tally or Tally()
        if rules.calibration.risk(risk.features(tally, strain, judged, event)) > rules.calibration.threshold:
            words = evidence.stuck_evidence(event, judged, strain.losses)
            _stick(tracker, seen, f"by step {tally.steps} it looks like this fleet's failed runs; {words}")


def _stick(tracker: Tracker, seen: Observation, words: str) -> None:
    tracker.stuck = tracker.was_stuck = True
    tracker.tally = None
    _raise(tracker, seen, "stuck", words)


def _unstick(tracker: Tracker, seen: Observation) -> None:
    tracker.stuck = False
    tracker.strain.level, tracker.strain.spent = 0.0, {}
    _clear(tracker, seen, "stuck")


def _feel(tracker: Tracker, event: Event, judged: Judgement) -> Reading:
    struggle = tracker.struggle
    feeling = feeling_of(event) if event.affect or event.emotion or event.activations else None
    upset = struggle.upset
    signals = derive(struggle, event, judged, feeling, tracker.stuck)
    complains = struggle.upset > upset and feeling is None
    reading = read_state(signals, feeling, complains, tracker.was_frustrated)
    state = reading.state
    if state not in tracker.states:
        tracker.states.append(state)
    if state == "frustrated":
        tracker.was_frustrated = True
    elif state == "breakthrough":
        tracker.was_frustrated = False
        tracker.breakthroughs = [*tracker.breakthroughs[1 - _KEPT_BREAKTHROUGHS :], tracker.events - 1]
    if feeling is None:
        extend(tracker.course, state, reading.intensity)
    else:
        extend(tracker.course, feeling.emotion, feeling.intensity)
    return reading


def _watch_frustration(
    tracker: Tracker, event: Event, judged: Judgement, state: State, seen: Observation
) -> None:
    heat = tracker.heat = escalation.heat_after(tracker.heat, event, judged, state, tracker.stuck)
    upset = tracker.struggle.upset
    if not (heat or upset or tracker.escalated):
        return
    reason = None if tracker.escalated else escalation.behaviour_reason(heat, upset, event)
    if alert := escalation.escalate(
        tracker.alerts, event.id, tracker.events - 1, reason, not (heat or upset)
    ):
        tracker.escalated = alert.cleared is None
        if tracker.escalated:
            seen.raised += (alert,)
        else:
            seen.cleared += (alert,)


def _raise(tracker: Tracker, seen: Observation, kind: AlertKind, words: str) -> None:
    alert = Alert(kind, tracker.last_event, tracker.events - 1, words)
    seen.raised += (ledger.raise_alert(tracker.alerts, alert),)


def _clear(tracker: Tracker, seen: Observation, kind: AlertKind) -> None:
    if alert := ledger.standing(tracker.alerts, kind):
        alert.cleared = tracker.last_event
        seen.cleared += (alert,)
