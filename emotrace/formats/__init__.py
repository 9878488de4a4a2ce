"""Read events from files in any format that we know, told apart by content."""

import pkgutil
import re
from collections.abc import Iterator, Sequence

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
    "agents.swe_agent:SweAgent",
    "exports.atif:Atif",
    "agents.claude_code:ClaudeCode",
    "exports.messages:Messages",
)
_PACKED = re.compile(rb"PK\x03\x04|.{257}ustar[\0 ]", re.S)
_OPENS_JSON = re.compile(r'\s*(\{\s*("|$)|\[\s*([{\[\]]|$))')
_STRAYS_LISTED = 100


def reader_types() -> list[type[Reader]]:
    return [pkgutil.resolve_name(f"{__name__}.{path}") for path in FORMATS]


def _unknown() -> str:
    names = ", ".join(reader.name for reader in reader_types())
    way_out = 'events in JSON or CSV need "subject", "session" and "kind"'
    return f"not in a format that emotrace reads ({names}); {way_out}"


def read_events(sources: Sequence[str], *, subject: str | None = None, report: Report) -> Iterator[Event]:
    """The events in files, folders and standard input ("-"), each with an id and marked as imported.

    `subject` replaces the files' own. What cannot be read goes to `report`, and reading goes on; only a
    path that does not exist raises `EmotraceError`, before anything is read.
    """
    readers = {reader.name: reader(subject, report) for reader in reader_types()}
    for source in list_sources(sources):
        try:
            with open_source(source, report) as content:
                yield from _read_source(source, content, readers, report)
        except OSError as error:
            report(Problem(source.name, f"cannot be read: {error.strerror}"))
    for reader in readers.values():
        yield from reader.end()


def _read_source(
    source: Source, content: Content, readers: dict[str, Reader], report: Report
) -> Iterator[Event]:
    lines = content.first_lines()
    opens_json = [bool(_OPENS_JSON.match(line)) for line in lines if line.strip()]
    if _PACKED.match(content.head):
        message = (
            "an archive or a workbook; unpack it, or save it as CSV (gzip, xz and zstd are read as they are)"
        )
        report(Problem(source.name, message, fatal=not source.incidental))
    elif is_protobuf(content.head):
        for record in protobuf_records(content.binary(), content.head, source.name, report):
            yield from _read_record(readers[Otlp.name], record, report)
    elif not opens_json:
        report(Problem(source.name, "the file is empty", fatal=False))
    elif not opens_json[0] and (header := find_header(lines)):
        for record in table_records(content.text(), header, source.name, report):
            yield from _read_record(readers[OwnEvents.name], record, report)
    elif any(opens_json[:5]):
        records = JsonRecords(content.text(), source.name, report)
        yield from _read_json(source, records, list(readers.values()), report)
    else:
        report(Problem(source.name, _unknown(), fatal=not source.incidental))
    for reader in readers.values():
        yield from reader.end_file()


def _read_json(
    source: Source, records: JsonRecords, readers: list[Reader], report: Report
) -> Iterator[Event]:
    """Each record is recognised anew, so files of several formats can be piped in together."""
    latest: Reader | None = None
    # Held until a record is recognised: a file of another kind gets one message, not one for each line.
    strays: list[tuple[str, str]] = []
    for record in records:
        reader = _recognise(record.value, readers)
        if reader is None and len(strays) < _STRAYS_LISTED:
            cause = _unknown() if isinstance(record.value, dict) else "not a JSON object"
            strays.append((record.place, cause))
        latest = reader or latest
        while latest and strays:
            report(Problem(*strays.pop(0), fatal=latest.strict))
        if reader is not None:
            yield from _read_record(reader, record, report)
    if strays:
        report(Problem(source.name, _unknown(), fatal=not source.incidental))


def _recognise(value: object, readers: list[Reader]) -> Reader | None:
    if isinstance(value, dict):
        for reader in readers:
            if reader.recognises(value):
                return reader
    return None


def _read_record(reader: Reader, record: InputRecord, report: Report) -> Iterator[Event]:
    try:
        yield from reader.read(record)
    except BadEvent as error:
        report(Problem(record.place, str(error), fatal=reader.strict))
    except RecursionError:
        report(Problem(record.place, "nested too deep; it was skipped"))
