"""The importance that a memory's producer gave it, or that promoting or demoting it has."""

from emotrace.recall.candidates import Candidates
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.vectors import Numbers


def importance(found: Candidates) -> Numbers | None:
    """The importance that it was given, or promoted or demoted to, from -1 to 1."""
    values = found.column(_centred)
    return values if values.any() else None


def _centred(memory: Memory) -> float:
    return 0.0 if memory.importance is None else 2 * memory.importance - 1
