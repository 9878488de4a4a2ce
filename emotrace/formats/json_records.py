"""Split JSON text into records, one at a time: JSON Lines, arrays, pretty-printed or concatenated values.

Libraries parse every value. This only finds where the next one starts after a fault, which none of them
does: streaming parsers stop there and name no line, and repairing parsers make up values.
"""

import itertools
import json
import re
from collections.abc import Generator, Iterator
from typing import Any, TextIO

import orjson

from emotrace.formats.problems import TOO_LONG, Problem, Report
from emotrace.formats.reader import InputRecord
from emotrace.schemas import limits
from emotrace.schemas.decoding import NOT_UTF8, undecoded

_LINE_CHARS = 1 << 20
_CHUNK_CHARS = 1 << 16
_BETWEEN = re.compile(r"[\s,\ufeff\x1e]*")
_VISIBLE = re.compile(r"\S")
_COMMENT = ("//", "#", "```")
# An object that only wraps a long array, which is then streamed like a bare one.
_ENVELOPE = re.compile(r'\{\s*"(?:resourceSpans|batches|events)"\s*:\s*\[')
# An object with one of these is a record itself, whatever `events` it holds.
_OWNERS = ("kind", "messages")
_decode = json.JSONDecoder().raw_decode


class JsonRecords:
    def __init__(self, stream: TextIO, file: str, report: Report) -> None:
        self._stream, self._file, self._report = stream, file, report
        self._text, self._at, self._line = "", 0, 1
        self._column = 0
        self._groups = itertools.count(1)

    def __iter__(self) -> Iterator[InputRecord]:
        while line := self._stream.readline(_LINE_CHARS):
            try:
                value = orjson.loads(line)
            except orjson.JSONDecodeError:
                self._text, self._at, self._column = line, 0, 0
                yield from self._walk()
                continue
            if type(value) is dict and "events" not in value:
                yield InputRecord(value, self._file, self._line)
            else:
                yield from self._spread(value, self._line, 0, 0)
            self._line += line.endswith("\n")

    def _spread(self, value: Any, line: int, group: int, item: int, depth: int = 0) -> Iterator[InputRecord]:
        if (
            isinstance(value, dict)
            and isinstance(value.get("events"), list)
            and value.keys().isdisjoint(_OWNERS)
        ):
            value = value["events"]
        if isinstance(value, list) and depth < 2:
            group = next(self._groups)
            for number, inner in enumerate(value, 1):
                yield from self._spread(inner, line, group, number, depth + 1)
        else:
            yield InputRecord(value, self._file, line, group, item)

    def _walk(self) -> Iterator[InputRecord]:
        """Read values until one ends with the text in hand, so that the line-by-line path can resume."""
        while first := self._peek(wait=False):
            if first == "{" and len(self._text) - self._at < 64:
                self._more()
            if envelope := _ENVELOPE.match(self._text, self._at):
                self._move(envelope.end())
                yield from self._array()
                self._close_envelope()
            elif first == "[":
                self._move(self._at + 1)
                yield from self._array()
            elif self._line == 1 and first not in '{"':
                self._problem("skipped, as a title or the end of a cut line", fatal=False)
                self._skip_line()
            else:
                yield from self._value(0, 0)

    def _array(self) -> Iterator[InputRecord]:
        group = next(self._groups)
        for item in itertools.count(1):
            first = self._peek(wait=True)
            if first == "]":
                self._move(self._at + 1)
                return
            if not first:
                self._problem("the array is not closed, so the file is cut short; the rest was read")
                return
            indent = self._column
            whole = yield from self._value(group, item)
            if not whole and (self._at == len(self._text) or self._column < indent):
                return

    def _close_envelope(self) -> None:
        self._more()
        if self._peek(wait=True) == '"':
            # The keys after the array hold nothing that we read; parse them as an object of their own.
            self._text, self._at = "{" + self._text[self._at :], 0
            for _ in self._value(0, 0):
                pass
        elif self._text.startswith("}", self._at):
            self._move(self._at + 1)

    def _value(self, group: int, item: int) -> Generator[InputRecord, None, bool]:
        """Read one value, and return whether it was whole."""
        while True:
            try:
                value, end = _decode(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                at_end = error.msg.startswith("Unterminated") or not _VISIBLE.search(
                    self._text, error.pos + 8
                )
                if at_end and len(self._text) - self._at > limits.RECORD_CHARS:
                    fault = TOO_LONG
                elif at_end and self._more():
                    continue
                else:
                    fault = self._describe(error, at_end)
            except (RecursionError, ValueError):
                fault = "the JSON is nested too deep or holds an endless number"
            self._problem(f"{fault}; skipped up to the next line that starts a record")
            self._skip_record()
            return False
        if undecoded(self._text[self._at : end]):
            self._problem(NOT_UTF8)
        else:
            yield from self._spread(value, self._line, group, item)
        self._move(end)
        return True

    def _describe(self, error: json.JSONDecodeError, at_end: bool) -> str:
        line = self._line + self._text.count("\n", self._at, error.pos)
        cause = error.msg.removesuffix(" at").lower()
        if self._text.startswith(("}", "]"), error.pos) and self._text[: error.pos].rstrip().endswith(","):
            cause = "a comma before the closing bracket"
        elif at_end and error.pos > self._at and "trailing comma" not in cause:
            return "the JSON is cut short at the end of the file"
        return f"not valid JSON ({cause}{f' on line {line}' if line > self._line + 1 else ''})"

    def _peek(self, wait: bool) -> str:
        """The first character of what comes next, past white space, commas, comments and code fences."""
        while True:
            gap = _BETWEEN.match(self._text, self._at)
            self._move(gap.end() if gap else self._at)
            if self._text.startswith(_COMMENT, self._at):
                self._skip_line()
            elif self._at < len(self._text):
                return self._text[self._at]
            elif (not wait and not self._column) or not self._more():
                return ""

    def _skip_record(self) -> None:
        """Go to the next line that opens or closes something at no deeper indent than the broken record."""
        start = re.compile(rf"[ \t]{{0,{self._column}}}[{{\[]|\]" if self._column else r"[{\[]")
        while self._skip_line():
            if found := start.match(self._text, self._at):
                self._move(found.end() - 1)
                return

    def _skip_line(self) -> bool:
        while (end := self._text.find("\n", self._at)) < 0:
            self._move(len(self._text))
            if not self._more():
                return False
        self._move(end + 1)
        return self._at < len(self._text) or self._more()

    def _move(self, to: int) -> None:
        last = self._text.rfind("\n", self._at, to)
        self._column = self._column + to - self._at if last < 0 else to - last - 1
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _more(self) -> bool:
        """Double the text in hand, so that a long value is parsed only a few times over."""
        held = len(self._text) - self._at
        more = self._stream.read(max(_CHUNK_CHARS, min(held, limits.RECORD_CHARS - held)))
        if more:
            self._text = self._text[self._at :] + more + self._stream.readline(_CHUNK_CHARS)
            self._at = 0
        return bool(more)

    def _problem(self, message: str, fatal: bool = True) -> None:
        self._report(Problem(f"{self._file} line {self._line}", message, fatal))
