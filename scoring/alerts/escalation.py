"""The `escalate` alert: frustration has lasted long enough to call for someone's attention.

Three levels can raise it: the agent's `heat`, a person's upset turns, and their `distress`. The last needs
the affect that a model estimates, so `remember` keeps it, and `detect` keeps the other two.
"""

from emotrace.schemas.events import Event
from emotrace.schemas.states import Alert, State
from emotrace.scoring.alerts.evidence import quote
from emotrace.scoring.alerts.ledger import raise_alert, standing
from emotrace.scoring.steps.progress import FRUITFUL, Judgement

_AGENT_STEPS = 5
_PERSON_TURNS = 3
_NO_ATTEMPTS = frozenset({"polled", "waited", "no_match", "failed_too", "cancelled", "reminded"})
# Valences.
_MILD, _PLAIN, _PLEASED = 0.3, 0.45, 0.2
# Every level is calm below this.
CALM = 1.0


def escalate(alerts: list[Alert], event: str, position: int, reason: str | None, calm: bool) -> Alert | None:
    """Raise the alert for `reason` if none stands, or clear it once all is calm. Returns what it changed."""
    alert = standing(alerts, "escalate")
    if alert is None:
        return raise_alert(alerts, Alert("escalate", event, position, reason)) if reason else None
    if not calm:
        return None
    alert.cleared = event
    return alert


def behaviour_reason(heat: int, upset: int, event: Event) -> str | None:
    if upset >= _PERSON_TURNS:
        return quote(f"the person has been upset for {upset} turns, with no breakthrough", event.text)
    if heat >= _AGENT_STEPS:
        words = f"the agent has been frustrated for {heat} steps, with no breakthrough"
        return quote(words, event.output or event.text)
    return None


def distress_reason(before: float, level: float) -> str | None:
    if before < _PERSON_TURNS - 0.5 <= level:
        return "the person has sounded upset for 3 turns, by the affect estimated from their words"
    return None


def heat_after(heat: int, event: Event, judged: Judgement, state: State, stuck: bool) -> int:
    """Heat is the agent's frustrated attempts less its calm ones, up to the number that escalates."""
    if state == "breakthrough" or event.outcome == "success":
        return 0
    if state == "frustrated":
        return heat + (heat < _AGENT_STEPS and _is_an_attempt(event, judged, stuck))
    return heat - (heat > 0 and (judged.verdict in FRUITFUL or event.kind == "agent"))


def distress_after(before: float, valence: float) -> float:
    """A count of upset messages: a mild one adds part, a neutral one halves it, and a pleased one ends it.

    However angry a message is, it adds 1 at most, so it takes three to escalate.

    >>> [distress_after(2.0, valence) for valence in (-0.9, -0.36, 0.0, 0.5)]
    [3.0, 2.4, 1.0, 0.0]
    """
    if valence > _PLEASED:
        return 0.0
    if valence >= -_MILD:
        return before / 2 if before >= CALM else 0.0
    return round(min(before + min(1.0, (-valence - _MILD) / (_PLAIN - _MILD)), float(_PERSON_TURNS)), 2)


def _is_an_attempt(event: Event, judged: Judgement, stuck: bool) -> bool:
    """Polling and exploring are none, and nor is narration unless it brings evidence of its own."""
    if event.signals:
        return True
    if event.kind == "agent":
        return judged.verdict == "said_again" or bool(event.affect or event.emotion or event.activations)
    return event.kind == "tool" and judged.verdict not in (FRUITFUL if stuck else _NO_ATTEMPTS)
