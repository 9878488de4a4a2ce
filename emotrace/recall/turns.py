"""What kind of turn a memory is, as columns of the index."""

import string
from zlib import crc32

from emotrace.recall.index.subject import NO_ROW, SubjectIndex
from emotrace.schemas.stored.memories import DEFAULT_KINDS, Memory
from emotrace.scoring.text import statements

# In characters.
LONG_ANSWER = 600
_PUNCTUATION = string.punctuation.replace("?", "").replace("-", "").encode()


def by_assistant(memory: Memory) -> float:
    return memory.role == "agent"


def is_long_answer(memory: Memory) -> float:
    return memory.role == "agent" and len(memory.text) > LONG_ANSWER


def author(memory: Memory) -> str:
    """Empty where nothing tells one author from another."""
    return memory.role + memory.speaker


def instructs(memory: Memory) -> float:
    return _is_told(memory) and statements.is_instruction(memory.text)


def prefers(memory: Memory) -> float:
    return _is_told(memory) and statements.is_preference(memory.text)


def tells_change(memory: Memory) -> float:
    return _is_told(memory) and (memory.updates or statements.tells_change(memory.text))


def voice(memory: Memory) -> str:
    """Who said it, and the feeling that it was labelled with."""
    return memory.speaker + memory.emotion * memory.supplied


def fingerprint(memory: Memory) -> float:
    """The same for copies of a text with one `voice`, whatever their case and punctuation."""
    words = f"{voice(memory)} {memory.text}".lower().encode(errors="replace").split()
    plain = b" ".join(word.strip(_PUNCTUATION) for word in words)
    return crc32(plain) * 2**16 + len(plain) % 2**16


def echoes(index: SubjectIndex, row: int, query: str) -> bool:
    """Whether a message close to the query only asks, declines to answer, or is the query as just sent."""
    memory = index.at(row)
    if memory.kind != "message":
        return False
    if memory.text.casefold().split() == query.casefold().split():
        after = index.beside[row, 1]
        if after == NO_ROW or (index.at(after).role == "agent" and index.beside[after, 1] == NO_ROW):
            return True
    return (
        statements.only_asks(memory.text) or statements.asks_no_more(memory.text, query) or declines(memory)
    )


def declines(memory: Memory) -> bool:
    return memory.role == "agent" and statements.declines(memory.text)


def _is_told(memory: Memory) -> bool:
    return memory.kind in DEFAULT_KINDS and memory.role != "agent"
