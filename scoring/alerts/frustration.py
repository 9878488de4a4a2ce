"""When frustration has lasted long enough to call for someone's attention."""

from emotrace.schemas.events import Event
from emotrace.schemas.states import State
from emotrace.scoring.alerts.evidence import quote
from emotrace.scoring.steps.progress import FRUITFUL, Judgement

_AGENT_STEPS = 5
_PERSON_TURNS = 3


def heat_after(heat: int, event: Event, judged: Judgement, state: State, stuck: bool) -> int:
    """Heat is the agent's frustrated attempts less its calm ones, up to the number that escalates."""
    if state == "breakthrough" or event.outcome == "success":
        return 0
    if state == "frustrated":
        return heat + (heat < _AGENT_STEPS and _is_an_attempt(event, judged, stuck))
    return heat - (heat > 0 and (judged.verdict in FRUITFUL or event.kind == "agent"))


def reason_to_escalate(heat: int, upset: int, event: Event) -> str | None:
    if upset >= _PERSON_TURNS:
        return quote(f"the person has been upset for {upset} turns, with no breakthrough", event.text)
    if heat >= _AGENT_STEPS:
        words = f"the agent has been frustrated for {heat} steps, with no breakthrough"
        return quote(words, event.output or event.text)
    return None


def _is_an_attempt(event: Event, judged: Judgement, stuck: bool) -> bool:
    """Patient polling is none, and nor is narration unless it brings evidence of its own."""
    if event.signals:
        return True
    if event.kind == "agent":
        return judged.verdict == "said_again" or bool(event.affect or event.emotion or event.activations)
    return event.kind == "tool" and (stuck or judged.verdict not in ("polled", "waited"))
