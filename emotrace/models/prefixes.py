"""The prefixes that an encoder from `scripts/finetune_encoder.py` reads, after VividEmbed's."""

from emotrace.schemas.stored.affect import Imprint
from emotrace.schemas.stored.memories import NARRATIVE, Memory
from emotrace.scoring.affect.emotions import PLACED, emotion_name

PREFIX_TOKENS = (
    *(f"[EMO:{name}]" for name in PLACED),
    *(f"[IMP:{tenths}]" for tenths in range(11)),
    *(f"[ARC:{position}]" for position in NARRATIVE),
    *(f"[FROM:{name}]" for name in PLACED),
)


def prefix(emotion: str = "", importance: float | None = None, narrative: str = "", before: str = "") -> str:
    """What goes in front of a text. What is unknown, or has no token, is left out."""
    tokens = (
        f"[EMO:{emotion_name(emotion)}]",
        f"[IMP:{None if importance is None else round(10 * importance)}]",
        f"[ARC:{narrative}]",
        f"[FROM:{emotion_name(before)}]",
    )
    return "".join(f"{token} " for token in tokens if token in PREFIX_TOKENS)


def with_prefixes(memory: Memory, text: str) -> str:
    """`text`, a passage of the memory, as an embedder that `reads_prefixes` should be given it."""
    imprint = memory.imprint or Imprint()
    narrative = memory.narrative or imprint.narrative
    return prefix(memory.emotion, memory.importance, narrative, imprint.emotion_before) + text
