"""Saying once that the embedder in use is a poor one for the text that has come."""

import logging
import threading
from collections.abc import Iterable

from emotrace.models.embedder import FAST, MINILM, Embedder
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.text.languages import ENGLISH, language_of
from emotrace.scoring.text.words import is_unspaced, tokens

logger = logging.getLogger(__name__)

# Each batch's first few texts are enough to notice a language, and cost a write next to nothing.
_SAMPLED = 8
_READ_CHARS = 300
# A name or a greeting is no reason to change the embedder.
_LEAST_CHARS = 12
_said = threading.Event()


def warn_of_language(memories: Iterable[Memory], embedder: Embedder) -> None:
    if _said.is_set() or embedder.name not in (MINILM, FAST):
        return
    for _, memory in zip(range(_SAMPLED), memories, strict=False):
        if len(memory.text.encode()) >= _LEAST_CHARS and _is_foreign(memory.text[:_READ_CHARS]):
            _said.set()
            logger.warning(
                "Some text is not in English, which is all that this embedder knows, so it is recalled "
                "mostly by its words. To recall it by meaning: stop, run "
                "`emotrace reindex --embedder multilingual`, and start with --embedder multilingual."
            )
            return


def _is_foreign(text: str) -> bool:
    words = tokens(text)
    other_script = sum(len(word) for word in words if is_unspaced(word) or word[0] >= "\u0370")
    return 2 * other_script > sum(map(len, words)) or language_of(words) != ENGLISH
