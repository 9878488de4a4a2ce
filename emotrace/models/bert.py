"""A BERT of MiniLM's width, from its published safetensors, in int8 on ONNX Runtime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from safetensors import safe_open

from emotrace.errors import EmotraceError
from emotrace.models.hub import first_line, model_file
from emotrace.models.onnx_graph import WIDTH, graph_of_weights, open_session
from emotrace.scoring.vectors import Floats

_WORDS = "embeddings.word_embeddings.weight"


class Bert:
    def __init__(self, source: str, threads: int, prefix: str = "") -> None:
        """`prefix` begins the names of the encoder's tensors."""
        path = model_file(source, "model.safetensors")
        try:
            file: Any = safe_open(path, "numpy")  # type: ignore[no-untyped-call, unused-ignore]
            self._file = file
            # Most of a multilingual model is this table. Its rows are read from the file as they are needed.
            self._words = file.get_slice(prefix + _WORDS)
            names = set(file.keys()) - {prefix + _WORDS}
            weights = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
            self._segments: Floats = weights["embeddings.token_type_embeddings.weight"]
            self._session = open_session(graph_of_weights(weights), threads)
        except Exception as error:
            raise EmotraceError(
                f"{path} is no BERT of width {WIDTH} ({first_line(error)}); delete it and fetch it again"
            ) from error

    def tensor(self, name: str) -> Floats:
        tensor: Floats = self._file.get_tensor(name)
        return tensor

    def states(self, first: Sequence[int], second: Sequence[int] = ()) -> Floats:
        """The last layer's vector for each token of one or two segments, special tokens included."""
        words = np.vstack([self._words[id : id + 1] for id in (*first, *second)])
        words += self._segments.repeat([len(first), len(second)], axis=0)
        inputs = {"ids": np.ones((1, len(words)), np.int64), "words": words[None]}
        states: Floats = self._session.run(None, inputs)[0]
        return states
