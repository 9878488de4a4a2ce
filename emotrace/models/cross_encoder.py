"""A model that reads a query and a passage together, and says how well the passage answers."""

from collections.abc import Sequence

import numpy as np

from emotrace.models.bert import Bert
from emotrace.models.onnx_embedder import CLOSING, OPENING
from emotrace.models.tokens import Tokens
from emotrace.scoring.vectors import Floats

_QUERY_TOKENS = 64
_PASSAGE_TOKENS = 160


class CrossEncoder:
    def __init__(self, source: str, threads: int) -> None:
        self._tokens, self._bert = Tokens(source), Bert(source, threads, "bert.")
        self._pooler, self._classifier = (
            (self._bert.tensor(f"{name}.weight"), self._bert.tensor(f"{name}.bias"))
            for name in ("bert.pooler.dense", "classifier")
        )

    def logits(self, query: str, passages: Sequence[str]) -> Floats:
        """From about -11 for a passage on another matter to 10 for one that answers."""
        asked = [OPENING, *self._tokens.ids(query)[-_QUERY_TOKENS:], CLOSING]
        logits = []
        for passage in passages:
            first = self._bert.states(asked, [*self._tokens.ids(passage)[:_PASSAGE_TOKENS], CLOSING])[0]
            pooled = np.tanh(self._pooler[0] @ first + self._pooler[1])
            logits.append((self._classifier[0] @ pooled + self._classifier[1])[0])
        return np.array(logits, np.float32)
