"""Labelled texts as the affect heads' training reads them: embeddings and cues."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from emotrace.models.affect import TEXT_ONLY
from emotrace.models.cues import Vocabulary
from emotrace.models.loading import embedder_name, load_embedder
from emotrace.scoring.vectors import Floats

EMBEDDINGS = Path(__file__).resolve().parents[1] / "build" / "embeddings"


class Examples(NamedTuple):
    vectors: Floats
    # Each row holds 1 / sqrt(n) at the numbers of a text's n cues.
    cues: sparse.csr_matrix
    labels: Floats

    def rows(self, chosen: np.ndarray) -> "Examples":
        return Examples(*(part[chosen] for part in self))


def examples(head: str, vocabulary: Vocabulary, texts: Sequence[str], labels: Floats) -> Examples:
    numbers, counts = vocabulary.numbered(texts)
    shares = np.repeat(counts**-0.5, counts).astype(np.float32)
    cues = sparse.csr_matrix((shares, numbers, np.r_[0, counts.cumsum()]), (len(texts), vocabulary.size))
    return Examples(embedded(head, texts), cues, labels)


def embedded(head: str, texts: Sequence[str]) -> Floats:
    """The embeddings that a head reads."""
    if head == TEXT_ONLY:
        return np.empty((len(texts), 0), np.float32)
    return kept(embedder_name(head), texts, lambda: load_embedder(head).embed(texts))


def kept(model: str, texts: Sequence[str], embed: Callable[[], Floats]) -> Floats:
    """What `embed` gives, kept between runs."""
    key = hashlib.sha256("\n".join([model, *texts]).encode()).hexdigest()[:16]
    path = EMBEDDINGS / f"{key}.npy"
    if not path.exists():
        print(f"Embedding {len(texts):,} texts with {model}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, embed())
    return np.load(path)
