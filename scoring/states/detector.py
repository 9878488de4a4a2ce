"""Choose a state from the signals: the first, in order of priority, whose thresholds are met."""

from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import astuple

from emotrace.schemas.states import Reading, State
from emotrace.scoring.states.dialogue import Unhappiness
from emotrace.scoring.states.feelings import SuppliedFeeling
from emotrace.scoring.states.signals import Signals

# The signals that are past their thresholds for a state, and the intensity that they give it.
_Evidence = tuple[tuple[str, ...], float]
_NONE: _Evidence = ((), 0.0)

_MANY_ATTEMPTS = 3
# At two attempts, three, four, and five or more.
_FRUSTRATION = (0.45, 0.60, 0.75, 0.80)
# One cause suffices for a state, and each further one adds to the confidence.
_CONFIDENCE = (0.5, 0.6, 0.7, 0.8, 0.9)
_OPENING = Reading("confident", 0.5, 0.5)


def read_state(
    signals: Signals, feeling: SuppliedFeeling | None, unhappy: Unhappiness | None, was_frustrated: bool
) -> Reading:
    """
    >>> read_state(Signals(repeated_failures=3, attempt_count=3), None, None, False)
    Reading(state='frustrated', confidence=0.6, intensity=0.6, cause=('repeated_failures',))
    """
    return _read(astuple(signals), feeling, unhappy, was_frustrated)


# Most signals are small counts, so a fleet's events come in few combinations.
@lru_cache(4_096)
def _read(
    values: tuple[float | None, ...],
    feeling: SuppliedFeeling | None,
    unhappy: Unhappiness | None,
    was_frustrated: bool,
) -> Reading:
    signals = Signals(*values)
    attempts = signals.attempt_count or 0
    if was_frustrated and attempts >= _MANY_ATTEMPTS and (signals.success_after_struggle or 0) >= 0.5:
        intensity = round(min(0.65 + 0.05 * attempts, 1.0), 2)
        return Reading("breakthrough", 0.9, intensity, ("success_after_struggle", "attempt_count"))
    for state, evidence in _BY_PRIORITY:
        cause, intensity = evidence(signals)
        if unhappy is not None and unhappy.state == state:
            cause, intensity = cause + unhappy.cause, intensity or 0.5
        if feeling is not None and feeling.state == state:
            intensity = intensity if cause else round(feeling.intensity, 2)
            cause += (feeling.source,)
        if cause:
            return Reading(state, _CONFIDENCE[min(len(cause), 4)], intensity, cause)
    if signals.model_entropy is not None:
        return Reading("confident", 0.8, round(1 - signals.model_entropy, 2), ("model_entropy",))
    if signals.error_rate is not None:
        return Reading("confident", 0.6, round(0.6 - signals.error_rate / 2, 2), ("error_rate",))
    return _OPENING


def _insight(signals: Signals) -> _Evidence:
    drop, growth = signals.sudden_entropy_drop or 0, signals.rapid_knowledge_growth or 0
    cause = ("sudden_entropy_drop",) * (drop >= 0.3) + ("rapid_knowledge_growth",) * (growth >= 0.5)
    return (cause, _level(max(0.5 + drop / 2, growth))) if cause else _NONE


def _frustration(signals: Signals) -> _Evidence:
    failures, attempts = signals.repeated_failures or 0, signals.attempt_count or 0
    cause = (
        ("repeated_failures",) * (failures >= 2)
        + ("no_progress",) * ((signals.no_progress or 0) >= 0.7)
        + ("reasoning_loops",) * ((signals.reasoning_loops or 0) >= 2)
        + ("time_spent",) * ((signals.time_spent or 0) >= 900)
        + ("error_rate",) * ((signals.error_rate or 0) >= 0.6)
    )
    tries = attempts if attempts > failures else failures
    return cause, _FRUSTRATION[0 if tries < 3 else 3 if tries >= 5 else int(tries) - 2]


def _confusion(signals: Signals) -> _Evidence:
    conflicts, requests = signals.contradictory_results or 0, signals.clarification_requests or 0
    cause = ("contradictory_results",) * (conflicts >= 1) + ("clarification_requests",) * (requests >= 1)
    return (cause, _level(0.35 + 0.15 * (conflicts + requests))) if cause else _NONE


def _uncertainty(signals: Signals) -> _Evidence:
    entropy, stall = signals.model_entropy or 0, signals.no_progress or 0
    cause = ("model_entropy",) * (entropy >= 0.5) + ("no_progress",) * (stall >= 0.3)
    return (cause, _level(max(entropy, stall))) if cause else _NONE


def _level(value: float) -> float:
    return round(min(value, 1.0), 2)


_BY_PRIORITY: tuple[tuple[State, Callable[[Signals], _Evidence]], ...] = (
    ("insight", _insight),
    ("frustrated", _frustration),
    ("confused", _confusion),
    ("uncertain", _uncertainty),
)
