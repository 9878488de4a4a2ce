"""paraphrase-multilingual-MiniLM-L12-v2, without torch."""

from collections.abc import Sequence

import numpy as np

from emotrace.models.bert import Bert
from emotrace.models.onnx_graph import WIDTH
from emotrace.models.tokens import Tokens
from emotrace.scoring.vectors import Floats, unit

_OPENING, _CLOSING = 0, 2


class MultilingualEmbedder:
    dimensions = WIDTH
    reads_prefixes = False

    def __init__(self, name: str, source: str, threads: int) -> None:
        self.name = name
        self._tokens, self._bert = Tokens(source), Bert(source, threads)

    def embed(self, texts: Sequence[str]) -> Floats:
        sums = [
            self._bert.states([_OPENING, *self._tokens.ids(text), _CLOSING]).sum(axis=0) for text in texts
        ]
        return unit(np.array(sums, np.float32).reshape(len(texts), WIDTH))

    def unknown_share(self, text: str) -> float:
        return self._tokens.unknown_share(text)
