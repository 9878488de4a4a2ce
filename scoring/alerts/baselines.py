"""Simple rules to set beside our alarm. `repeats` restates those of OpenHands' stuck detector."""

from collections import Counter
from zlib import crc32

from emotrace.schemas.events import Event

# The fingerprints of an action and of its result, and whether it failed or was a message.
Recent = list[tuple[int, int, bool]]


def repeats(recent: Recent, event: Event, failed: bool) -> bool:
    """Add a step to `recent`, and say whether the steps now end in one of three patterns.

    They are: the same action and result 4 times running; the same action failing, or the same message,
    3 times; and two steps alternating 3 times.
    """
    action = crc32(f"{event.tool} {event.input} {event.text}".encode())
    recent[:] = [(action, crc32((event.output or "").encode()), failed or event.kind == "agent"), *recent[:5]]
    return (
        recent[:4] == recent[:1] * 4
        or [(earlier, bad) for earlier, _, bad in recent[:3]] == [(action, True)] * 3
        or (len(recent) == 6 and recent == recent[:2] * 3)
    )


def same_output(outputs: Counter[int], event: Event) -> bool:
    """Add a call to `outputs`, and say whether its output has now come three times."""
    output = crc32((event.output or "").encode())
    outputs[output] += 1
    return outputs[output] >= 3
