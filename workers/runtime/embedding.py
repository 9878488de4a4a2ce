"""Giving memories their vectors. A text that comes again is not embedded again."""

import hashlib
import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from emotrace.errors import Unavailable
from emotrace.models.embedder import Embedder
from emotrace.models.prefixes import with_prefixes
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.fixes import mining
from emotrace.scoring.text.passages import passages
from emotrace.scoring.vectors import Floats, quantize

_CACHED_TEXTS = 16_000


class Vectorizer:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        # By digest, so that no text outlives its erasure here.
        self._rows: LRUCache[bytes, bytes] = LRUCache(_CACHED_TEXTS)
        self._lock = threading.Lock()

    def fill(self, memories: Sequence[Memory]) -> None:
        """Set `vectors` on those that have none."""
        bare = [memory for memory in memories if not memory.vectors]
        texts = [{_digest(text): text for text in self._texts(memory)} for memory in bare]
        wanted = {key: text for each in texts for key, text in each.items()}
        with self._lock:
            rows = {key: self._rows[key] for key in wanted if key in self._rows}
            if new := {key: text for key, text in wanted.items() if key not in rows}:
                embedded = quantize(self._embed(list(new.values())))
                rows.update(zip(new, map(np.ndarray.tobytes, embedded), strict=True))
            self._rows.update(rows)
        for memory, each in zip(bare, texts, strict=True):
            memory.vectors = b"".join(rows[key] for key in each)

    def _texts(self, memory: Memory) -> list[str]:
        if memory.kind in ("fix", "episode"):
            return mining.embedding_texts(memory)
        texts = passages(memory.text)
        return [with_prefixes(memory, text) for text in texts] if self._embedder.reads_prefixes else texts

    def _embed(self, texts: list[str]) -> Floats:
        try:
            return self._embedder.embed(texts)
        except Exception:
            # A text is to blame only if the embedder can do others; a broken one must not set them all aside.
            try:
                self._embedder.embed(["ok"])
            except Exception as error:
                raise Unavailable(f"the embedder fails on any text: {error}") from error
            raise


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
