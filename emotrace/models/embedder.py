"""What an embedder is, and the names of the built-in ones."""

from collections.abc import Sequence
from typing import Protocol

from emotrace.scoring.vectors import Floats

MINILM = "all-MiniLM-L6-v2"
MINILM_ONNX = f"Xenova/{MINILM}"
MINILM_TORCH = f"sentence-transformers/{MINILM}"
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
ONNX_WEIGHTS = "onnx/model_quantized.onnx"
# The number changes if the distillation does, since stored vectors would no longer agree.
FAST = "fast-1"


class Embedder(Protocol):
    # Recorded in the store; equal for back ends whose vectors agree.
    name: str
    dimensions: int
    # Whether it was fine-tuned on the prefixes of `models/prefixes.py`.
    reads_prefixes: bool

    def embed(self, texts: Sequence[str]) -> Floats:
        """A unit row for each text, whatever other texts come with it. Safe to call from several threads."""

    def unknown_share(self, text: str) -> float:
        """The share of a text's characters that its vocabulary has no token for."""
