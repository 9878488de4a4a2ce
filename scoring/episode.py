"""Follow one session, event by event: its state, its trajectory and its alerts."""

from emotrace.schemas.checking import clip
from emotrace.schemas.events import Event
from emotrace.schemas.states import Reading, State, Step
from emotrace.schemas.stored.tracker import (
    Dialogue,
    History,
    Norms,
    SignalState,
    Thread,
    Tracker,
)
from emotrace.scoring.alerts import alarm, claims, escalation, evidence, norms
from emotrace.scoring.alerts.observation import Observation, Rules, clear_on, raise_on
from emotrace.scoring.alerts.quiet import flag_untested, watch_checks
from emotrace.scoring.alerts.stuck import unstick, watch_step
from emotrace.scoring.states.detector import read_state
from emotrace.scoring.states.dialogue import hear_agent, hear_person
from emotrace.scoring.states.feelings import feeling_of
from emotrace.scoring.states.signals import derive
from emotrace.scoring.states.trajectory import extend, trajectory_of_course
from emotrace.scoring.steps.process import take_step, vector_of_process
from emotrace.scoring.steps.progress import FRUITLESS, Judgement, judge
from emotrace.scoring.steps.threads import enter_thread, thread_key
from emotrace.scoring.vectors import Floats

__all__ = [
    "Observation",
    "Rules",
    "erase_text",
    "fall_idle",
    "observe",
    "process_vector",
    "step_of",
    "trajectory",
]

_KEPT_BREAKTHROUGHS = 50
# Stored integers have 64 bits.
_MOST_TOKENS = 2**62


def observe(tracker: Tracker, event: Event, rules: Rules, past: Norms | None = None) -> Observation:
    """Add an event. An outcome closes or relabels the episode; any other event reopens it.

    `past` is the subject's history, which sets a session's limits at its first event.
    """
    if not tracker.events and past is not None and rules.adaptive:
        tracker.limits = norms.limits_of(past)
    key = thread_key(event.thread) if event.thread else 0
    thread: Thread | Tracker = enter_thread(tracker, key) if key else tracker
    judged = judge(thread.history, event)
    seen = Observation(None, judged.failed, never_ran=judged.verdict in ("cancelled", "reminded"))
    tracker.events += 1
    tracker.tool_calls += event.kind == "tool"
    tracker.failed_calls += seen.failed
    tracker.last_event, tracker.imported = event.id, event.imported
    tracker.closed = event.kind == "outcome"
    if event.context:
        tracker.context = event.context.over(tracker.context)
    if tracker.silent:
        tracker.silent = False
        clear_on(tracker, seen, "silent")

    if event.kind == "tool" or event.kind == "agent":
        take_step(tracker.process, event, judged.failed)
        _count(tracker, thread.history, event, judged, seen)
        watch_step(tracker, key, thread.strain, event, judged, rules, seen)
        watch_checks(tracker, event, judged, seen)
    elif event.kind == "user":
        alarm.redirect(thread.strain)
        norms.ease_drag(tracker.marks)
    elif event.kind == "outcome":
        tracker.outcome = event.outcome
        # A traced run's last model call may have left no step of its own.
        tracker.tokens = min(tracker.tokens + (event.tokens or 0), _MOST_TOKENS)
        tracker.cost += event.cost or 0.0
        if tracker.stuck and event.outcome == "success":
            unstick(tracker, seen)
        flag_untested(tracker, seen)
    if event.kind != "note" and event.kind != "outcome":
        tracker.checks.mid_work = claims.leaves_work_open(event, judged, tracker.checks)

    seen.risk = tracker.risk
    if rules.emotional:
        stuck = tracker.stuck and tracker.stuck_thread == key
        seen.reading = _feel(tracker, thread.struggle, event, judged, stuck)
        # Heat follows one thread: the stuck one, or else the main agent.
        if key == tracker.stuck_thread or (not key and event.kind in ("user", "outcome")):
            _watch_frustration(tracker, event, judged, seen.reading.state, seen)
    tracker.reading = seen.reading
    return seen


def step_of(event: Event, seen: Observation, excerpt: int, arrived: float | None = None) -> Step:
    """It keeps `excerpt` characters of the event's text and of its output; of a failure's output, more."""
    return Step(
        event.id,
        event.kind,
        seen.reading,
        arrived if event.time is None else event.time,
        event.tool,
        seen.failed,
        clip(event.text or event.input or event.outcome or "", excerpt) if excerpt else "",
        clip(event.output or "", excerpt * (8 if seen.failed else 1)) if excerpt else "",
        seen.risk,
        seen.wasted,
        seen.wasted_tokens,
        event.tokens,
        event.usage,
        event.model,
        event.cost,
        event.thread,
    )


def fall_idle(tracker: Tracker, rules: Rules) -> Observation:
    """Close the episode, because no event has come for a long time."""
    seen = Observation(tracker.reading if rules.emotional else None)
    if tracker.events and not (tracker.closed or tracker.outcome):
        if not (tracker.stuck or tracker.checks.mid_work):
            flag_untested(tracker, seen)
        elif not tracker.imported:
            tracker.silent = True
            events = f"{tracker.events} event{'s' * (tracker.events > 1)}"
            raise_on(tracker, seen, "silent", f"the session stopped in the middle of work, after {events}")
    tracker.closed = True
    return seen


def trajectory(tracker: Tracker) -> Floats:
    return trajectory_of_course(tracker.course)


def process_vector(tracker: Tracker) -> Floats:
    return vector_of_process(tracker.process)


def erase_text(tracker: Tracker) -> None:
    """Drop all of the users' text that the tracker holds or its alerts quote."""
    tracker.history.arguments = ""
    for thread in tracker.threads.values():
        thread.history.arguments = ""
    for alert in tracker.alerts:
        alert.evidence = evidence.without_quotation(alert.evidence)


def _count(tracker: Tracker, history: History, event: Event, judged: Judgement, seen: Observation) -> None:
    tokens = event.tokens or 0
    tracker.steps += 1
    tracker.tokens = min(tracker.tokens + tokens, _MOST_TOKENS)
    tracker.cost += event.cost or 0.0
    spent, history.tokens = min(history.tokens + tokens, _MOST_TOKENS), 0
    if judged.verdict in FRUITLESS:
        seen.wasted, seen.wasted_tokens = True, spent
        tracker.wasted_steps += 1
        tracker.wasted_tokens = min(tracker.wasted_tokens + spent, _MOST_TOKENS)
    elif event.kind == "agent":
        history.tokens = spent


def _feel(tracker: Tracker, struggle: SignalState, event: Event, judged: Judgement, stuck: bool) -> Reading:
    feeling = feeling_of(event) if event.affect or event.emotion or event.activations else None
    unhappy = None
    if event.text and not event.thread:
        if event.kind == "user":
            tracker.dialogue = tracker.dialogue or Dialogue()
            unhappy = hear_person(tracker.dialogue, event.text)
        elif event.kind == "agent" and tracker.dialogue:
            hear_agent(tracker.dialogue, event.text)
    signals = derive(struggle, event, judged, feeling, stuck, unhappy is not None)
    reading = read_state(signals, feeling, None if feeling else unhappy, tracker.was_frustrated)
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
            tracker.alerts_raised += 1
            seen.raised += (alert,)
        else:
            seen.cleared += (alert,)
