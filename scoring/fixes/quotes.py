"""A tool call as a fix quotes it: one short line of plain text."""

import re
from collections.abc import Sequence

from emotrace.schemas.events import Event
from emotrace.schemas.stored.attempts import ARROW, Quote

_INPUT_CHARS = 480
_RESULT_CHARS = 240
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x1f\x7f-\x9f]")
_WORD = re.compile(r"\w+")
# What `lower` and `_WORD` do to ASCII, as a table, which is three times as fast.
_ASCII_WORDS = bytes(ord(c.lower() if _WORD.match(c) else " ") for c in map(chr, range(128))).ljust(256)
_JSON_KEY_OR_ESCAPE = re.compile(r'"\w+": ?|\\[nt]')


def one_line(text: str, limit: int) -> str:
    """Keep the head and the tail, since a traceback names its error last.

    >>> one_line("Traceback:\\n  one frame after another\\nKeyError: 7", 24)
    'Traceback: … KeyError: 7'
    """
    if len(text) > limit:
        text = f"{text[: limit // 2]} … {text[-limit // 2 :]}"
    if not text.isprintable():
        text = _TERMINAL_CODES.sub(" ", text)
    elif "  " not in text:
        return text.strip()
    return " ".join(text.split())


def quote(event: Event, position: int) -> Quote:
    """An agent's message is quoted as a call too, since it can be what goes round in a loop."""
    said = event.input or event.text
    return Quote(
        event.id,
        position,
        one_line(event.tool or event.kind, 80),
        one_line(said, _INPUT_CHARS).replace(ARROW, " -> "),
        one_line(event.output or "", _RESULT_CHARS),
    )


def split_lines(lines: str) -> tuple[list[str], list[str]]:
    """The calls and the results of quoted lines.

    >>> split_lines("sh: make → no rule\\nsh: ls")
    (['sh: make', 'sh: ls'], ['no rule', ''])
    """
    parts = [line.partition(ARROW) for line in lines.splitlines()]
    return [part[0] for part in parts], [part[2] for part in parts]


def error_texts(trouble: str) -> list[str]:
    """What each quoted line's call answered, or the call itself where it answered nothing."""
    return [result or call for call, result in zip(*split_lines(trouble), strict=True)]


def is_like(call: Quote, others: Sequence[Quote], least: float) -> bool:
    """Whether it is a try at the same thing as any of them, by Dice's overlap of their arguments' words."""
    for other in others:
        if other.input == call.input and other.tool == call.tool:
            return True
    own = None
    for other in reversed(others):
        if other.tool == call.tool:
            own, theirs = own or _words(call.input), _words(other.input)
            if 2 * len(own & theirs) / (len(own) + len(theirs) or 1) >= least:
                return True
    return False


def _words(arguments: str) -> set[bytes]:
    if arguments.startswith("{"):
        # Every call of a tool has the same keys, so together they count as one word.
        arguments = "_ " + _JSON_KEY_OR_ESCAPE.sub(" ", arguments)
    if arguments.isascii():
        return set(arguments.encode().translate(_ASCII_WORDS).split())
    return set(map(str.encode, _WORD.findall(arguments.lower())))
