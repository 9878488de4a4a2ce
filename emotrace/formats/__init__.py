"""Read events from files in any format that we know, told apart by content."""

import pkgutil
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from emotrace.formats import archives
from emotrace.formats.json_records import JsonRecords
from emotrace.formats.otlp.files import Otlp, is_protobuf, protobuf_records
from emotrace.formats.own_events import OwnEvents
from emotrace.formats.problems import Problem, Report
from emotrace.formats.reader import InputRecord, Reader
from emotrace.formats.sources import Content, Source, list_sources, open_source
from emotrace.formats.table import find_header, table_records
from emotrace.schemas.checking import BadEvent
from emotrace.schemas.events import Event

__all__ = ["Problem", "read_events"]

# The first that recognises a record reads it. Message lists come last, since other formats hold them.
FORMATS = (
    "own_events:OwnEvents",
    "otlp.files:Otlp",
    "exports.tau_bench:TauBench",
    "exports.inspect_logs:Inspect",
    "exports.chatgpt:ChatGpt",
    "agents.openhands:OpenHands",
    "agents.mini_swe_agent:MiniSweAgent",
    "agents.swe_agent:SweAgent",
    "exports.atif:Atif",
    "agents.codex:Codex",
    "agents.qwen_code:QwenCode",
    "agents.pi:Pi",
    "agents.gemini_cli:GeminiCli",
    "agents.cursor:Cursor",
    "agents.claude_code:ClaudeCode",
    "exports.messages:Messages",
)
_PACKED = re.compile(rb"PK\x03\x04|.{257}ustar[\0 ]", re.S)
_OPENS_JSON = re.compile(r'\s*(\{\s*("|$)|\[\s*([{\[\]]|$))')
_STRAYS_LISTED = 100


def reader_types() -> list[type[Reader]]:
    return [pkgutil.resolve_name(f"{__name__}.{path}") for path in FORMATS]


def read_events(
    sources: Sequence[str], *, subject: str | None = None, report: Report, incidental: bool = False
) -> Iterator[Event]:
    """The events in files, folders and standard input ("-"), each with an id and marked as imported.

    `subject` replaces the files' own. What cannot be read goes to `report`, and reading goes on; only a
    path that does not exist raises `EmotraceError`, before anything is read. A file that gives no step
    is an error, or a notice if it is `incidental`, as those in a folder are.
    """
    return _Reading(subject, report).events(sources, incidental)


class _Reading:
    def __init__(self, subject: str | None, report: Report) -> None:
        self._pass_on = report
        self._readers = [reader(subject, self._report) for reader in reader_types()]
        self._named = {type(reader): reader for reader in self._readers}
        self._failed = self._explained = False
        # The reader that last recognised a record of the present source.
        self._latest: Reader | None = None

    def events(self, names: Sequence[str], incidental: bool) -> Iterator[Event]:
        waiting: list[tuple[Source, Reader]] = []
        for source in list_sources(names, incidental):
            self._latest, self._explained, before = None, False, self._files_with_steps()
            try:
                with open_source(source, self._report) as content:
                    zipped = content.head.startswith(b"PK\x03\x04")
                    for part in archives.members(source, self._report) if zipped else [(source, content)]:
                        yield from self._read_source(*part)
            except OSError as error:
                self._report(Problem(source.name, f"cannot be read: {error.strerror}"))
            gave_steps = self._files_with_steps() > before or self._has_steps(source)
            if self._latest and not gave_steps and not self._explained:
                waiting.append((source, self._latest))
        for reader in self._readers:
            yield from reader.end()
        for source, reader in waiting:
            if not (reader.files_with_steps and (reader.spans_files or isinstance(reader, Otlp))):
                message = f"looks like {reader.name}, but gives no step: it needs {reader.needs}"
                self._report(Problem(source.name, message, fatal=not source.incidental))
        if not self._files_with_steps() and not self._failed:
            place = names[0] + (f" and {len(names) - 1} more" if names[1:] else "") if names else "-"
            self._report(Problem("standard input" if place == "-" else place, "no step was found"))

    def _report(self, problem: Problem) -> None:
        self._failed |= problem.fatal
        self._explained |= problem.fatal
        self._pass_on(problem)

    def _files_with_steps(self) -> int:
        return sum(len(reader.files_with_steps) for reader in self._readers)

    def _has_steps(self, source: Source) -> bool:
        return any(source.name in reader.files_with_steps for reader in self._readers)

    def _read_source(self, source: Source, content: Content) -> Iterator[Event]:
        report, lines = self._report, content.first_lines()
        opens_json = [bool(_OPENS_JSON.match(line)) for line in lines if line.strip()]
        if _PACKED.match(content.head):
            report(Problem(source.name, archives.NOT_READ, fatal=not source.incidental))
        elif is_protobuf(content.head):
            for record in protobuf_records(content.binary(), content.head, source.name, report):
                yield from self._read_record(self._named[Otlp], record)
        elif not opens_json:
            report(Problem(source.name, "the file is empty", fatal=False))
        elif not opens_json[0] and (header := find_header(lines)):
            for record in table_records(content.text(), header, source.name, report):
                yield from self._read_record(self._named[OwnEvents], record)
        elif any(opens_json[:5]):
            yield from self._read_json(source, JsonRecords(content.text(), source.name, report))
        else:
            report(Problem(source.name, _unknown(), fatal=not source.incidental))
        for reader in self._readers:
            try:
                yield from reader.end_file()
            except RecursionError:
                report(Problem(source.name, "nested too deep; it was skipped"))

    def _read_json(self, source: Source, records: JsonRecords) -> Iterator[Event]:
        """Each record is recognised anew, so files of several formats can be piped in together."""
        latest: Reader | None = None
        # Held until a record is recognised: a file of another kind gets one message, not one for each line.
        strays: list[tuple[str, str]] = []
        for record in records:
            reader = self._recognise(record.value)
            if reader is None and len(strays) < _STRAYS_LISTED:
                cause = _unknown(record.value) if isinstance(record.value, dict) else "not a JSON object"
                strays.append((record.place, cause))
            latest = reader or latest
            while latest and strays:
                self._report(Problem(*strays.pop(0), fatal=latest.strict))
            if reader is not None:
                yield from self._read_record(reader, record)
        if strays:
            self._report(Problem(source.name, strays[0][1], fatal=not source.incidental))
        elif not latest and not self._explained:
            self._report(Problem(source.name, "holds no record", fatal=False))

    def _recognise(self, value: object) -> Reader | None:
        if isinstance(value, dict):
            for reader in self._readers:
                if reader.recognises(value):
                    return reader
        return None

    def _read_record(self, reader: Reader, record: InputRecord) -> Iterator[Event]:
        self._latest = reader
        try:
            yield from reader.read(record)
        except BadEvent as error:
            self._report(Problem(record.place, str(error), fatal=reader.strict))
        except RecursionError:
            self._report(Problem(record.place, "nested too deep; it was skipped"))


def _unknown(keys: Iterable[str] = ()) -> str:
    shown = ", ".join(ascii(key[:40]) for key in islice(keys, 8))
    names = ", ".join(reader.name for reader in reader_types())
    way_out = 'events in JSON or CSV need "subject", "session" and "kind"'
    return f"not in a format that emotrace reads ({names}); {way_out}" + (
        f", and this has {shown}" if shown else ""
    )
