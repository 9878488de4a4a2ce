"""How much a message is likely to tell, whatever the query: much of a conversation is small talk.

Each is 0 for the other kinds of memory and for an ordinary statement. None applies to a query without text.
Beside an assistant's long answers only `impersonal` does: people tell it things in the course of asking.
"""

import re

import numpy as np

from emotrace.recall.candidates import Candidates
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.vectors import Numbers

READ_CHARS = 1_000
_MOST_DETAILS = 3
_DETAIL = re.compile(r'(?<=[a-z] )[A-Z][a-z]|\d+|["“]')
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur)\b")


def length(found: Candidates) -> Numbers | None:
    """How long a message is, against the subject's average."""
    if not _applies(found):
        return None
    lexicon = found.index.lexicon
    ratios = np.log((lexicon.lengths[found.rows] + 2) / (lexicon.mean_length + 2))
    values: Numbers = found.column(_is_message) * ratios.clip(-1.5, 0.5) * found.among_equals
    return values


def details(found: Candidates) -> Numbers | None:
    """Names, numbers and quotations in a message."""
    return found.column(_details) * found.among_equals if _applies(found) else None


def question(found: Candidates) -> Numbers | None:
    """A message that asks something, unless it asks an assistant."""
    return found.column(asks) * found.among_equals if _applies(found) else None


def impersonal(found: Candidates) -> Numbers | None:
    """A message in which the speaker says nothing of themselves."""
    return found.column(_impersonal) if _applies(found) else None


def asks(memory: Memory) -> float:
    return _is_message(memory) and ("?" in memory.text or "？" in memory.text)


def _applies(found: Candidates) -> bool:
    return bool(found.search.text) and found.index.has_messages


def _is_message(memory: Memory) -> bool:
    return memory.kind == "message"


def _details(memory: Memory) -> float:
    count = min(len(_DETAIL.findall(memory.text, 0, READ_CHARS)), _MOST_DETAILS)
    return _is_message(memory) * (count - 1) / _MOST_DETAILS


def _impersonal(memory: Memory) -> float:
    return _is_message(memory) and not _FIRST_PERSON.search(memory.text, 0, READ_CHARS)
