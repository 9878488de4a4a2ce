"""MiniLM in int8 on ONNX Runtime."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from emotrace.errors import EmotraceError
from emotrace.models.embedder import ONNX_WEIGHTS
from emotrace.models.hub import first_line, model_file
from emotrace.models.onnx_graph import WIDTH, batch_invariant_graph, open_session
from emotrace.models.tokens import Tokens
from emotrace.scoring.vectors import Floats, unit

OPENING, CLOSING = 101, 102
# A larger batch is slower, since its activations leave the processor's cache.
BATCH_TOKENS = 320


class OnnxEmbedder:
    dimensions = WIDTH
    reads_prefixes = False

    def __init__(self, name: str, source: str, threads: int) -> None:
        self.name = name
        self._tokens = Tokens(source)
        path = model_file(source, ONNX_WEIGHTS)
        try:
            self._session = open_session(batch_invariant_graph(path), threads)
        except Exception as error:
            raise EmotraceError(
                f"{path} is not the int8 all-MiniLM-L6-v2 ({first_line(error)}); delete it and fetch it "
                "again, or use --embedder st:NAME_OR_FOLDER for another model"
            ) from error

    def embed(self, texts: Sequence[str]) -> Floats:
        rows = [[OPENING, *self._tokens.ids(text), CLOSING] for text in texts]
        vectors = np.empty((len(texts), WIDTH), np.float32)
        for batch in _batches([len(row) for row in rows]):
            ids = np.zeros((len(batch), len(rows[batch[0]])), np.int64)
            for padded, index in zip(ids, batch, strict=True):
                padded[: len(rows[index])] = rows[index]
            vectors[batch] = (self.token_states(ids) * (ids != 0)[..., None]).sum(axis=1)
        return unit(vectors)

    def unknown_share(self, text: str) -> float:
        return self._tokens.unknown_share(text)

    def token_states(self, ids: NDArray[np.int64]) -> Floats:
        """The last layer's vector for each of `ids`, which are texts x tokens and padded with 0."""
        states: Floats = self._session.run(None, {"ids": ids})[0]
        return states.reshape(*ids.shape, WIDTH)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Indexes of texts of like length, the longest first, so that little of a batch is padding."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        longest = lengths[order[start]]
        batch = [i for i in order[start : start + BATCH_TOKENS // longest] if 2 * lengths[i] > longest]
        yield batch
        start += len(batch)
