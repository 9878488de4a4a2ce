"""Giving messages and notes their affect and emotion. What the producer supplied is never replaced."""

from collections.abc import Sequence

import numpy as np

from emotrace.models.affect import load_affect_head
from emotrace.models.embedder import Embedder
from emotrace.schemas.events import Affect
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.emotions import nearest_emotion, nearest_emotions, pad_of
from emotrace.scoring.vectors import Floats, stored_rows, unit


def label(memories: Sequence[Memory], embedder: Embedder) -> None:
    """The memories must have their vectors, unless the embedder `reads_prefixes`."""
    for memory in memories:
        if memory.affect:
            memory.emotion = memory.emotion or nearest_emotion(memory.affect)
        elif memory.emotion and (point := pad_of(memory.emotion)):
            memory.affect = Affect(*point)
    if not (bare := [memory for memory in memories if memory.affect is None]):
        return
    vectors = np.empty((len(bare), 0), np.float32) if embedder.reads_prefixes else _vectors(bare, embedder)
    # Finer digits mean nothing, and would differ with the size of the batch.
    points = load_affect_head(embedder).estimate([m.text for m in bare], vectors).astype(float).round(2)
    names = nearest_emotions(points.astype(np.float32))
    for memory, point, name in zip(bare, points.tolist(), names, strict=True):
        memory.affect, memory.emotion, memory.supplied = Affect(*point), memory.emotion or name, False


def _vectors(memories: Sequence[Memory], embedder: Embedder) -> Floats:
    """The mean direction of each memory's passages."""
    rows = stored_rows(b"".join(memory.vectors for memory in memories), embedder.dimensions)
    counts = np.array([len(memory.vectors) // embedder.dimensions for memory in memories])
    return unit(np.add.reduceat(unit(rows.astype(np.float32)), counts.cumsum() - counts))
