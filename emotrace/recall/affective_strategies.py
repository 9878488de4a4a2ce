"""The two published affective rankings: for each part of a score, its signal and its weight."""

from emotrace.recall.candidates import Signal
from emotrace.recall.signals import affective, spaces
from emotrace.recall.signals.resonance import resonance
from emotrace.scoring.affect.decay import recency

AFFECTIVE_STRATEGIES: dict[str, dict[str, tuple[Signal, float]]] = {
    # VividEmbed's.
    "vivid": {
        "semantic": (spaces.semantic, 0.45),
        "vividness": (affective.vividness, 0.20),
        "congruence": (affective.congruence, 0.20),
        "recency": (lambda found: recency(found.ages), 0.15),
    },
    # The base weights of the emotional-memory library.
    "mood": {
        "semantic": (spaces.semantic, 0.35),
        "same_mood": (affective.same_mood, 0.25),
        "affect": (affective.affect_proximity, 0.15),
        "momentum": (affective.momentum, 0.10),
        "strength": (affective.strength, 0.10),
        "resonance": (resonance, 0.05),
    },
}
