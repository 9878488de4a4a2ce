"""When a user has stayed upset, by estimated affect, for long enough that a person should take over."""

_MILD = 0.3
_PLAIN = 0.45
_PLEASED = 0.2
ESCALATE = 2.5
CALM = 1.0


def distress(before: float, valence: float) -> float:
    """A count of upset messages: a mild one adds part, a neutral one halves it, and a pleased one ends it.

    However angry a message is, it adds 1 at most, so it takes three to escalate.

    >>> distress(2.0, -0.9), distress(2.0, -0.36), distress(2.0, 0.0), distress(2.0, 0.5)
    (3.0, 2.4, 1.0, 0.0)
    """
    if valence > _PLEASED:
        return 0.0
    if valence >= -_MILD:
        return before / 2 if before >= CALM else 0.0
    return round(min(before + min(1.0, (-valence - _MILD) / (_PLAIN - _MILD)), 3.0), 2)
