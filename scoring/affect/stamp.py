"""What the run of a subject's feelings leaves on one memory. It needs no vector, so it can be replayed."""

from collections.abc import Container

from emotrace.schemas.stored.affect import MECHANISMS, Feeling, Imprint
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.tenants import TenantSettings
from emotrace.scoring.affect.mood import feel, pad
from emotrace.scoring.affect.narrative import narrative_position, tension

LATE = 3_600
_NEED_AFFECT = {"mood", "appraisal", "narrative", "reconsolidation", "contradictions", "escalation"}


def mechanisms_on(settings: TenantSettings) -> frozenset[str]:
    """
    >>> sorted(mechanisms_on(TenantSettings(emotional=False, mechanisms={"drift": False})))
    ['links', 'separation', 'spacing', 'strengthening']
    """
    chosen = frozenset(name for name in MECHANISMS if settings.mechanisms.get(name, True))
    return chosen if settings.emotional else chosen - _NEED_AFFECT


def felt(memory: Memory) -> bool:
    """An assistant's polite tone is not the subject's feeling, unless the producer labelled it."""
    return memory.affect is not None and (memory.supplied or memory.role != "agent")


def stamp(
    memory: Memory, imprint: Imprint, present: Feeling, previous: Memory | None, on: Container[str]
) -> Feeling:
    """Fill in `imprint`, and return how the subject feels now. `previous` came before in the same session."""
    earlier = (previous and previous.imprint) or Imprint()
    point = pad(imprint.first_affect or memory.affect)
    if "narrative" in on:
        imprint.narrative, imprint.tension = earlier.narrative, earlier.tension
        if felt(memory):
            imprint.tension = tension(point)
            imprint.narrative = narrative_position(earlier.narrative, earlier.tension, imprint.tension)
    imprint.narrative = memory.narrative or imprint.narrative
    if "mood" not in on:
        return present
    # History that is loaded late carries on from its own session, and leaves the present mood alone.
    late = present.at is not None and memory.moment < present.at - LATE
    before = (earlier.feeling or Feeling()) if late else present
    feeling = feel(before, point, memory.emotion, memory.moment) if felt(memory) else before
    imprint.feeling = None if feeling.at is None else feeling
    imprint.emotion_before = before.emotion
    return later(present, imprint.feeling)


def later(present: Feeling, other: Feeling | None) -> Feeling:
    """`other` was written after `present`, and takes its place unless it is about an earlier time."""
    if other is None or other.at is None:
        return present
    return other if present.at is None or other.at >= present.at else present
