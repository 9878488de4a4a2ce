"""Exported traces. Unlike a live request, a file shows a trace whole, and in any order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from emotrace.formats.blindness import CONTENT_OFF, NO_CONVENTION
from emotrace.formats.otlp.jaeger import is_jaeger, spans_of_jaeger
from emotrace.formats.otlp.langfuse import is_langfuse, spans_of_langfuse
from emotrace.formats.otlp.nesting import arrange
from emotrace.formats.otlp.spans import RESOURCES, SCOPES, Span, spans_of_json, spans_of_protobuf
from emotrace.formats.otlp.steps import tell
from emotrace.formats.otlp.told import Told, place
from emotrace.formats.problems import Problem, Report
from emotrace.formats.reader import InputRecord, Reader
from emotrace.formats.values import mapping
from emotrace.schemas.checking import BadEvent
from emotrace.schemas.events import Event
from emotrace.schemas.stored.echoes import Echoes, is_echo
from emotrace.schemas.stored.model_calls import settle

# Spans are put in order within a window of about this many bytes of steps.
_WINDOW_BYTES = 48_000_000
_RESOURCE_SPANS = b"\x0a"
_LARGEST_MESSAGE = 1 << 30


class Otlp(Reader):
    name = "OTLP, Jaeger or Langfuse"
    needs = "a span of a tool call, or of a model call with its messages"
    spans_files = True

    def __init__(self, subject: str | None, report: Report) -> None:
        super().__init__(subject, report)
        self._held: list[tuple[Told, InputRecord]] = []
        self._bytes = 0
        self._ahead: dict[str, str] = {}
        self._placed: dict[str, str] = {}
        self._runs: dict[str, str] = {}
        self._echoes: defaultdict[tuple[str, str], Echoes] = defaultdict(Echoes)
        self._seen: set[int] = set()
        self._file, self._chats, self._steps = "", 0, 0

    @staticmethod
    def recognises(value: dict[str, Any]) -> bool:
        return _is_otlp(value) or is_jaeger(value) or is_langfuse(value)

    def read(self, record: InputRecord) -> Iterator[Event]:
        self._file = record.file
        for span in _spans(record.value):
            try:
                told = tell(span)
            except BadEvent as error:
                self.report(Problem(f"{record.place}, span {span.name!a}", str(error)))
                continue
            told.subject = self.subject or told.subject
            self._chats += told.role == "chat"
            if told.named:
                self._ahead.setdefault(told.trace, told.named)
            self._steps += any(step["kind"] != "outcome" for step in told.steps)
            self._held.append((told, InputRecord(None, record.file, record.line)))
            self._bytes += _size(told)
            if self._bytes > _WINDOW_BYTES:
                yield from self._release(len(self._held) // 2 + 1)

    def end(self) -> Iterator[Event]:
        yield from self._release(len(self._held))
        if self._file and not self._steps:
            self.report(Problem(self._file, CONTENT_OFF if self._chats else NO_CONVENTION, fatal=False))
        yield from super().end()

    def _release(self, count: int) -> Iterator[Event]:
        self._held.sort(key=lambda held: held[0].end)
        released, self._held = self._held[:count], self._held[count:]
        self._bytes = sum(_size(told) for told, _ in self._held)
        records = {(told.trace, told.span): record for told, record in reversed(released)}
        sessions: defaultdict[tuple[str, str], list[Event]] = defaultdict(list)
        for told in arrange([told for told, _ in released], live=False):
            session, record = self._session(told), records[told.trace, told.span]
            told.steps = [step for step in told.steps if self._is_new(told.subject, session, step["id"])]
            for event in told.events(session):
                if isinstance(event, BadEvent):
                    self.report(Problem(f"{record.place}, span {told.span}", str(event)))
                elif not is_echo(self._echoes[event.subject, session], event):
                    sessions[event.subject, session].append(self.admit(event, record.file))
        for name, events in sessions.items():
            if not self._held:
                # The last model call may have asked for a tool that never ran.
                settle(self._echoes[name].calls, events[-1], everything=True)
            yield from events

    def _session(self, told: Told) -> str:
        session = place(told, self._placed, self._ahead)
        if session != told.implied or session == told.trace:
            return session
        # A second run that begins exactly as the first did.
        if told.opens and self._is_new(told.trace):
            again = told.implied in self._runs
            self._runs[told.implied] = f"{told.implied}-{told.trace[:8]}" if again else told.implied
        return self._runs.get(told.implied, told.implied)

    def _is_new(self, *key: str) -> bool:
        before = len(self._seen)
        self._seen.add(hash(key))
        return len(self._seen) > before


def _is_otlp(value: dict[str, Any]) -> bool:
    fields = mapping(value.get("trace")) or value
    return any(isinstance(fields.get(name), list) for name in RESOURCES + SCOPES)


def _spans(value: Any) -> Iterable[Span]:
    if isinstance(value, list):
        return value
    if _is_otlp(value):
        return spans_of_json(value)
    return spans_of_jaeger(value) if is_jaeger(value) else spans_of_langfuse(value)


def is_protobuf(head: bytes) -> bool:
    """A request opens with the byte that is also a newline, but no text holds the tag of its spans."""
    return b"\x12" in head and (_is_framed(head) or (head[:1] == _RESOURCE_SPANS and head[1:2] != b"\0"))


def protobuf_records(stream: BinaryIO, head: bytes, file: str, report: Report) -> Iterator[InputRecord]:
    """Requests end to end, a resource at a time, or each after its length as the Collector writes them."""
    offset = 0
    while prefix := stream.read(4 if _is_framed(head) else 1):
        size = int.from_bytes(prefix)
        if not _is_framed(head):
            while len(prefix) < 6 and (len(prefix) < 2 or prefix[-1] & 0x80) and (byte := stream.read(1)):
                prefix += byte
            size = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(prefix[1:]))
        body = stream.read(min(size, _LARGEST_MESSAGE))
        try:
            if len(body) < size:
                raise ValueError("the protobuf is cut short")
            yield InputRecord(list(spans_of_protobuf(body if _is_framed(head) else prefix + body)), file)
        except ValueError as error:
            report(Problem(f"{file} byte {offset}", f"{error}; the spans before it were read"))
            return
        offset += len(prefix) + size


def _is_framed(head: bytes) -> bool:
    return head[:1] < b"\x09" and head[4:5] == _RESOURCE_SPANS


def _size(told: Told) -> int:
    steps = told.steps or told.ending
    return 300 + sum(900 + sum(len(v) for v in step.values() if isinstance(v, str)) for step in steps)
