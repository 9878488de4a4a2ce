"""The channel for feelings that the producer supplies: a named emotion, affect, or a model's activations."""

from msgspec import Struct

from emotrace.schemas.events import Event
from emotrace.schemas.states import State
from emotrace.scoring.affect.emotions import emotion_name, nearest_emotion, pad_of
from emotrace.scoring.states.trajectory import strength

_FAINT_ACTIVATION = 0.3
_NAMED_STATES: dict[str, State] = {
    "uncertain": "uncertain",
    "confused": "confused",
    "frustrated": "frustrated",
    "insight": "insight",
    # A breakthrough has to be earned by a struggle; a name alone shows no more than insight.
    "breakthrough": "insight",
}


class SuppliedFeeling(Struct, frozen=True, gc=False):
    """`source` is the event's field that gave it; `state` is None for a feeling that suggests no trouble."""

    source: str
    emotion: str
    intensity: float
    valence: float
    state: State | None


def feeling_of(event: Event) -> SuppliedFeeling | None:
    """Names that the table of emotions lacks are passed over."""
    affect = event.affect
    if event.emotion and (pad := pad_of(event.emotion)):
        intensity = strength(affect.valence, affect.arousal, affect.dominance) if affect else strength(*pad)
        return _named("emotion", event.emotion, intensity)
    if affect:
        valence = affect.valence or 0.0
        intensity = strength(valence, affect.arousal, affect.dominance)
        state = _state_at(valence, affect.arousal or 0.0, affect.dominance or 0.0)
        return SuppliedFeeling("affect", nearest_emotion(affect), intensity, valence, state)
    if event.activations:
        known = ((score, name) for name, score in event.activations.items() if emotion_name(name))
        score, name = max(known, default=(0.0, ""))
        if score >= _FAINT_ACTIVATION:
            return _named("activations", name, min(score, 1.0))
    return None


def _named(source: str, word: str, intensity: float) -> SuppliedFeeling:
    name, pad = emotion_name(word) or word, pad_of(word) or (0.0, 0.0, 0.0)
    return SuppliedFeeling(
        source, word.strip().lower(), intensity, pad[0], _NAMED_STATES.get(name) or _state_at(*pad)
    )


def _state_at(valence: float, arousal: float, dominance: float) -> State | None:
    if (valence <= -0.55 and arousal >= -0.2) or (valence <= -0.35 and arousal > 0 and dominance >= -0.3):
        return "frustrated"
    return "uncertain" if valence <= -0.25 else None
