"""Cutting a long text into pieces that an encoder can read whole."""

import math

# About 200 tokens of English. Counted in UTF-8 bytes, since other scripts take more tokens to a character.
PASSAGE_BYTES = 800
MOST_PASSAGES = 64
_OVERLAP = PASSAGE_BYTES // 8
_LONGEST_WORD = 24


def passages(text: str) -> list[str]:
    """The text itself when it is short; otherwise overlapping windows, from its start to its end.

    A text too long for `MOST_PASSAGES` windows to cover has them spread evenly over it.

    >>> passages("A short note.")
    ['A short note.']
    >>> windows = passages("Some filler. " * 200 + "The code is 4711.")
    >>> len(windows), windows[-1].endswith("The code is 4711.")
    (4, True)
    """
    data = text.encode(errors="replace")
    size = len(data)
    if size <= PASSAGE_BYTES:
        return [text]
    count = min(math.ceil((size - _OVERLAP) / (PASSAGE_BYTES - _OVERLAP)), MOST_PASSAGES)
    width = min(math.ceil((size - _OVERLAP) / count) + _OVERLAP, PASSAGE_BYTES)
    starts = (index * (size - width) // (count - 1) for index in range(count))
    windows = (data[_word_start(data, start) : _word_start(data, start + width)] for start in starts)
    # A character that a cut splits is whole in the window that overlaps it.
    return [window.decode(errors="ignore") for window in windows]


def _word_start(data: bytes, position: int) -> int:
    """Move a cut back to the start of the word that it would split."""
    if position >= len(data):
        return position
    space = data.rfind(b" ", max(position - _LONGEST_WORD, 0), position)
    return space + 1 if space >= 0 else position
