"""Derive the twelve signals from plain events. None means that nothing so far shows a signal either way."""

import math

from msgspec import Struct

from emotrace.schemas.events import Event
from emotrace.schemas.stored.tracker import SignalState
from emotrace.scoring.states.feelings import SuppliedFeeling
from emotrace.scoring.steps import calls, results
from emotrace.scoring.steps.progress import FRUITFUL, FRUITLESS, Judgement
from emotrace.scoring.text.wording import Cue, cues

_ERROR_RATE_STEP = 0.25
# After this many fruitful steps in a row a struggle is over, even if no one step ended it.
_STRUGGLE_FADES = 8


class Signals(Struct, gc=False):
    model_entropy: float | None = None
    contradictory_results: float | None = None
    clarification_requests: float | None = None
    repeated_failures: float | None = None
    no_progress: float | None = None
    reasoning_loops: float | None = None
    time_spent: float | None = None
    error_rate: float | None = None
    sudden_entropy_drop: float | None = None
    success_after_struggle: float | None = None
    rapid_knowledge_growth: float | None = None
    attempt_count: float | None = None


def derive(
    struggle: SignalState,
    event: Event,
    judged: Judgement,
    feeling: SuppliedFeeling | None,
    stuck: bool,
    unhappy: bool = False,
) -> Signals:
    """The signals at `event`, with the producer's own in place of ours."""
    signals = Signals()
    if event.kind == "tool":
        _from_call(struggle, signals, event, judged, stuck)
    elif event.kind == "outcome":
        if event.outcome == "success":
            _succeed(struggle, signals)
    elif event.kind != "note":
        _from_turn(struggle, signals, event, judged, feeling, unhappy)
    if event.logprobs:
        signals.model_entropy = 1 - math.exp(sum(event.logprobs) / len(event.logprobs))

    signals.contradictory_results = struggle.contradictions
    signals.clarification_requests = struggle.clarifications
    signals.repeated_failures = struggle.failures
    signals.reasoning_loops = struggle.loops
    signals.time_spent = struggle.seconds
    signals.error_rate = struggle.error_rate
    if struggle.stalls is not None:
        signals.no_progress = 1.0 if stuck else min(struggle.stalls / 3, 1.0)
    if signals.attempt_count is None:
        signals.attempt_count = struggle.attempts
    if event.signals:
        for name, value in event.signals.items():
            setattr(signals, name, value)
    if signals.model_entropy is not None:
        if struggle.entropy is not None and signals.sudden_entropy_drop is None:
            signals.sudden_entropy_drop = max(struggle.entropy - signals.model_entropy, 0.0)
        struggle.entropy = signals.model_entropy
    return signals


def _from_call(struggle: SignalState, signals: Signals, event: Event, judged: Judgement, stuck: bool) -> None:
    verdict, rate = judged.verdict, struggle.error_rate or 0.0
    erred = judged.failed and verdict in FRUITLESS
    struggle.error_rate = rate + _ERROR_RATE_STEP * (erred - rate)
    signals.success_after_struggle = signals.rapid_knowledge_growth = 0.0
    if verdict in FRUITLESS and verdict != "no_match":
        if not struggle.attempts:
            struggle.in_groundwork = calls.is_groundwork(event.tool, event.input or "")
        _stall(struggle, judged)
        struggle.failures = (
            max((struggle.failures or 0) + 1, judged.times) if erred else struggle.failures or 0
        )
    if verdict not in FRUITFUL:
        struggle.contradictions = (struggle.contradictions or 0) + judged.contradicts
        return
    struggle.stalls = struggle.failures = struggle.loops = struggle.contradictions = 0
    struggle.clarifications = struggle.clarifications and 0
    struggle.gains += 1
    if not struggle.attempts or stuck:
        return
    output = event.output or ""
    groundwork = not struggle.in_groundwork and calls.is_groundwork(event.tool, event.input or "")
    if struggle.gains <= 2 and (verdict == "improved" or not results.is_plain(output)):
        signals.rapid_knowledge_growth = min(0.5 + len(output) / 800, 1.0)
    if verdict == "recovered" or (verdict == "new" and not groundwork and not struggle.upset):
        _succeed(struggle, signals)
    elif struggle.gains >= _STRUGGLE_FADES:
        struggle.attempts, struggle.seconds = 0, struggle.seconds and 0.0


def _from_turn(
    struggle: SignalState,
    signals: Signals,
    event: Event,
    judged: Judgement,
    feeling: SuppliedFeeling | None,
    unhappy: bool,
) -> None:
    found = cues(event.text)
    if event.text:
        # Half a request fades with each turn that makes none.
        for cue, field in (("clarification", "clarifications"), ("contradiction", "contradictions")):
            count = getattr(struggle, field) or 0
            setattr(struggle, field, count + 1 if cue in found else max(count - 0.5, 0))
    if "realisation" in found and event.kind == "agent":
        signals.model_entropy = 0.1
        signals.rapid_knowledge_growth = 0.6
    elif doubts := found.count("doubt"):
        signals.model_entropy = min(0.4 + 0.15 * doubts, 0.9)
    if event.kind == "user":
        _from_person(struggle, signals, found, feeling, unhappy)
    elif judged.verdict == "said_again":
        _stall(struggle, judged)
    elif event.text and struggle.error_rate is None:
        struggle.stalls = struggle.loops = 0


def _from_person(
    struggle: SignalState, signals: Signals, found: list[Cue], feeling: SuppliedFeeling | None, unhappy: bool
) -> None:
    if unhappy or (feeling is not None and feeling.state == "frustrated"):
        struggle.upset += 1
        struggle.attempts += 1
    elif struggle.upset and ("relief" in found or (feeling is not None and feeling.valence >= 0.4)):
        _succeed(struggle, signals)
    elif struggle.upset:
        struggle.upset -= 1
        if not struggle.upset and not struggle.stalls:
            struggle.attempts = 0
    elif struggle.stalls:
        # Or one empty search would leave the rest of a conversation uncertain.
        struggle.stalls -= 1


def _stall(struggle: SignalState, judged: Judgement) -> None:
    struggle.attempts += 1
    struggle.gains = 0
    struggle.stalls = (struggle.stalls or 0) + 1
    struggle.loops = (struggle.loops or 0) + judged.looping
    if judged.seconds is not None:
        struggle.seconds = (struggle.seconds or 0.0) + judged.seconds


def _succeed(struggle: SignalState, signals: Signals) -> None:
    """End the struggle, if there is one. What was missing stays missing."""
    signals.success_after_struggle = float(struggle.attempts > 0)
    signals.attempt_count = struggle.attempts + 1
    struggle.attempts = struggle.upset = 0
    for field in ("stalls", "failures", "loops", "contradictions", "clarifications", "seconds", "error_rate"):
        if getattr(struggle, field):
            setattr(struggle, field, 0)
