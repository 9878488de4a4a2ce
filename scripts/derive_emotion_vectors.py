"""Derive `scoring/emotions.npz`, the 128-d base vector of each emotion and state.

Half of a vector says where the emotion lies in PAD space, and half what its name means to MiniLM.
The embedder alone would not do: it puts "happy" next to "sad".
"""

import itertools
from pathlib import Path

import numpy as np

from emotrace.models.embedder import Embedder
from emotrace.models.loading import load_embedder
from emotrace.scoring.affect.emotions import BASE_DIMENSIONS, PLACED
from emotrace.scoring.vectors import Floats, unit

TABLE = Path(__file__).resolve().parents[1] / "scoring" / "affect" / "emotions.npz"
PHRASES = ("{}", "I feel {}.", "She seemed {} today.", "That left me {}.", "The mood is {}.")
# The share of a cosine that comes from PAD.
PAD_SHARE = 0.7
GRID = np.array(list(itertools.product([-0.9, -0.3, 0.3, 0.9], repeat=3)), np.float32)
GRID_WIDTH = 0.45


def places() -> Floats:
    """How near each emotion is to each of 64 points that fill PAD space."""
    pads = np.array(list(PLACED.values()), np.float32)
    nearness = unit(np.exp(-((pads[:, None] - GRID) ** 2).sum(axis=2) / (2 * GRID_WIDTH**2)))
    return unit(nearness - nearness.mean(axis=0))


def meanings(embedder: Embedder) -> Floats:
    """The leading principal components of the names, each embedded in several phrases."""
    vectors = np.stack([embedder.embed([p.format(name) for p in PHRASES]).mean(axis=0) for name in PLACED])
    left, lengths, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    components = (left * lengths)[:, : BASE_DIMENSIONS - len(GRID)]
    # The sign of a component is arbitrary, so it is fixed.
    return unit(components * np.sign((components**3).sum(axis=0)))


def base_vectors(embedder: Embedder) -> Floats:
    return np.hstack([PAD_SHARE**0.5 * places(), (1 - PAD_SHARE) ** 0.5 * meanings(embedder)])


if __name__ == "__main__":
    table = base_vectors(load_embedder("minilm")).astype(np.float16)
    np.savez_compressed(TABLE, names=list(PLACED), vectors=table)
    print(f"Wrote {len(table)} vectors to {TABLE}")
