"""Any sentence-transformers model, on a GPU where there is one."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from emotrace.errors import EmotraceError
from emotrace.models import hub
from emotrace.models.prefixes import PREFIX_TOKENS
from emotrace.models.tokens import unknown_share, well_formed
from emotrace.scoring.vectors import Floats, unit


class TorchEmbedder:
    def __init__(self, name: str, source: str, threads: int) -> None:
        try:
            import torch
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise EmotraceError(
                f"--embedder st:{source} needs sentence-transformers ({error}); "
                "install it with: pip install 'emotrace[sentence-transformers]'"
            ) from error
        torch.set_num_threads(threads)
        self._model = _load(SentenceTransformer, source)
        # Its tokenizer is reconfigured by each call.
        self._lock = threading.Lock()
        self.name = name
        self.dimensions = len(self._model.encode("", show_progress_bar=False))
        self.reads_prefixes = PREFIX_TOKENS[0] in self._model.tokenizer.get_vocab()

    def embed(self, texts: Sequence[str]) -> Floats:
        if not texts:
            return np.empty((0, self.dimensions), np.float32)
        with self._lock:
            vectors = self._model.encode([well_formed(text) for text in texts], show_progress_bar=False)
        return unit(np.asarray(vectors, np.float32))

    def unknown_share(self, text: str) -> float:
        tokenizer = getattr(self._model.tokenizer, "backend_tokenizer", self._model.tokenizer)
        with self._lock:
            return unknown_share(tokenizer, text) if isinstance(tokenizer, Tokenizer) else 0.0


def _load(model_class: Any, source: str) -> Any:
    """With no device named, sentence-transformers takes the best that torch can see."""
    folder = hub.folder_of(source)
    if folder is None and "/" not in source:
        source = f"sentence-transformers/{source}"
    try:
        return model_class(str(folder or source), local_files_only=True, revision=hub.REVISIONS.get(source))
    except Exception as error:
        if folder:
            raise EmotraceError(
                f"--embedder: {folder} does not load as a sentence-transformers model "
                f"({hub.first_line(error)}); give the folder that SentenceTransformer.save wrote"
            ) from error
    try:
        return model_class(source, revision=hub.REVISIONS.get(source))
    except Exception as error:
        raise hub.download_error(source, error) from error
