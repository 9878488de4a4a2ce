"""Giving memories their vectors. A text that comes again is not embedded again."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterable, Sequence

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
# How long a batch may spend on embedding before others have their turn.
_TURN_SECONDS = 0.2
# The characters of a first turn, and of any turn at least.
_FEW_CHARS = 800


class Vectorizer:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        # Gives each text its row. It may be replaced by one that has other processes help.
        self.rows_of: Callable[[list[str]], list[bytes]] = self.embed
        self._turn_chars = _FEW_CHARS
        # By digest, so that no text outlives its erasure here.
        self._rows: LRUCache[bytes, bytes] = LRUCache(_CACHED_TEXTS)
        self._lock = threading.Lock()

    def prepare(self, groups: Iterable[Sequence[Memory]]) -> int:
        """Embed for one turn. Returns how many of the first groups then need no more; it may be none."""
        new: dict[bytes, str] = {}
        ready, room = 0, self._turn_chars
        for memories in groups:
            texts = {_digest(text): text for m in memories if not m.vectors for text in self._texts(m)}
            wanted = [
                (key, text) for key, text in texts.items() if key not in new and not self._rows.get(key)
            ]
            while wanted and room > 0:
                key, text = wanted.pop()
                new[key], room = text, room - len(text)
            if wanted:
                break
            ready += 1
        if self._embedder.reads_prefixes:
            return max(ready, 1)  # Its texts are known only once their memories are stamped.
        self._rows_for(new)
        return ready

    def fill(self, memories: Sequence[Memory]) -> None:
        """Set `vectors` on those that have none."""
        bare = [memory for memory in memories if not memory.vectors]
        texts = [{_digest(text): text for text in self._texts(memory)} for memory in bare]
        rows = self._rows_for({key: text for each in texts for key, text in each.items()})
        for memory, each in zip(bare, texts, strict=True):
            memory.vectors = b"".join(rows[key] for key in each)

    def embed(self, texts: list[str]) -> list[bytes]:
        """In this process, with no cache."""
        return list(map(np.ndarray.tobytes, quantize(self._embed(texts))))

    def _rows_for(self, wanted: dict[bytes, str]) -> dict[bytes, bytes]:
        with self._lock:
            rows = {key: self._rows[key] for key in wanted if key in self._rows}
            if new := {key: text for key, text in wanted.items() if key not in rows}:
                began = time.monotonic()
                rows.update(zip(new, self.rows_of(list(new.values())), strict=True))
                chars = sum(map(len, new.values())) * _TURN_SECONDS / (time.monotonic() - began + 1e-6)
                self._turn_chars = max(_FEW_CHARS, (self._turn_chars + int(chars)) // 2)
            self._rows.update(rows)
        return rows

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
