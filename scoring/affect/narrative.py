"""Where a memory stands in its session's story, read from how tension moves.

The five positions are VividEmbed's. No words are read, so it works in any language.
"""

from emotrace.schemas.stored.affect import Pad

_TENSE = 0.3
_PEAK = 0.75
_STEP = 0.1


def tension(point: Pad) -> float:
    """Arousal, and unpleasantness on top of it, in 0..1."""
    return min(1.0, max(point[1], 0.0) + 0.5 * max(-point[0], 0.0))


def narrative_position(earlier: str, before: float, now: float) -> str:
    """`earlier` is the position of the session's last memory, or ""; `before` was its tension.

    >>> position, before, story = "", 0.0, []
    >>> for now in (0.1, 0.5, 0.9, 0.5, 0.0):
    ...     position, before = narrative_position(position, before, now), now
    ...     story.append(position)
    >>> story
    ['setup', 'rising', 'climax', 'falling', 'resolution']
    """
    if now >= _PEAK and now > before - _STEP:
        return "climax"
    if now < _TENSE:
        return "setup" if earlier in ("", "setup") else "resolution"
    easing = now <= before - _STEP or (earlier in ("climax", "falling") and now < before + _STEP)
    return "falling" if easing else "rising"
