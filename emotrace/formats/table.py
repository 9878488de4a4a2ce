"""CSV with our column names, in any usual separator, with or without a title above the header."""

import csv
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO

from emotrace.formats.problems import TOO_LONG, Problem, Report
from emotrace.formats.reader import InputRecord
from emotrace.formats.spellings import FIELDS, MISSING, field_name, respell
from emotrace.formats.values import number
from emotrace.schemas import limits
from emotrace.schemas.checking import BadEvent
from emotrace.schemas.decoding import NOT_UTF8, undecoded

_CONTENT = {"user": "text", "agent": "text", "note": "text", "tool": "output"}
_VERBATIM = ("text", "input", "output")
# 1982 to 2064 as a spreadsheet counts days, and the first day of 1970 as an epoch.
_SERIAL_DAYS = (30_000, 60_000)
_SERIAL_OR_EPOCH = (
    "which may be spreadsheet days or epoch seconds, so the file was left; "
    "format the column as 2026-04-03 12:00:00 and save it again"
)


class TableHeader(NamedTuple):
    line: int
    separator: str
    # A space follows each separator.
    spaced: bool
    names: list[str]


def find_header(lines: list[str]) -> TableHeader | None:
    for line, text in enumerate(lines[:50], 1):
        for separator in ",;\t|":
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            names = [name if (name := field_name(cell)) in FIELDS else cell.strip() for cell in cells]
            if len({"subject", "session", "kind"} & set(names)) >= 2:
                return TableHeader(line, separator, f"{separator} " in text, names)
    return None


def table_records(stream: TextIO, header: TableHeader, file: str, report: Report) -> Iterator[InputRecord]:
    if twice := sorted(name for name in FIELDS if header.names.count(name) > 1):
        report(Problem(f"{file} line {header.line}", f'two columns are named "{twice[0]}"; rename one'))
        return
    line, timed = 0, False
    for line, cells in _rows(stream, header, file, report):
        if not timed and (time := cells.get("time", "").strip()):
            timed = True
            if _SERIAL_DAYS[0] < (number(time.replace(",", ".")) or 0) < _SERIAL_DAYS[1]:
                report(Problem(f"{file} line {line}", f'"time" is {time}, {_SERIAL_OR_EPOCH}'))
                return
        try:
            yield InputRecord(_fields(cells), file, line)
        except BadEvent as error:
            report(Problem(f"{file} line {line}", str(error)))
    if not line:
        report(Problem(file, "no row could be read below the header", fatal=False))


def _rows(
    stream: TextIO, header: TableHeader, file: str, report: Report
) -> Iterator[tuple[int, dict[str, str]]]:
    last = ""

    def lines() -> Iterator[str]:
        nonlocal last
        for count, last in enumerate(iter(lambda: stream.readline(limits.RECORD_CHARS + 1), ""), 1):
            if len(last) > limits.RECORD_CHARS:
                report(Problem(f"{file} line {count}", f"{TOO_LONG}; the rows before it were read"))
                break
            yield "\n" if count <= header.line else last
        last = ""

    csv.field_size_limit(max(csv.field_size_limit(), limits.BODY_BYTES))
    rows = csv.reader(lines(), delimiter=header.separator, skipinitialspace=header.spaced)
    while True:
        line = rows.line_num + 1
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            report(Problem(f"{file} line {line}", f"not valid CSV ({error}); look for an unclosed quote"))
            continue
        repeats_header = [field_name(cell) for cell in row[:3]] == header.names[:3]
        if not "".join(row).strip() or row[0].startswith("```") or repeats_header:
            continue
        if fault := _fault(row, header, last):
            report(Problem(f"{file} line {line}", fault))
        else:
            yield line, dict(zip(header.names, row, strict=False))


def _fault(row: list[str], header: TableHeader, last_line: str) -> str:
    if not last_line:
        return "a quote opens in this row and is never closed; the rows before it were read"
    if len(row) < len(header.names) and not last_line.endswith("\n"):
        return "the last row is cut short; the rows before it were read"
    if "".join(row[len(header.names) :]).strip():
        return f"{len(row)} cells for {len(header.names)} columns; quote cells that hold the separator"
    return NOT_UTF8 if any(map(undecoded, row)) else ""


def _fields(cells: dict[str, str]) -> dict[str, Any]:
    filled = {name: cell if name in _VERBATIM else cell.strip() for name, cell in cells.items() if name}
    # Where a row's own content says "None", that is what was said.
    own = ("tool", "input", "output") if field_name(cells.get("kind", "")) == "tool" else ("text",)
    literal = ("subject", "session", "kind", *own)
    fields = respell(
        {n: cell for n, cell in filled.items() if cell and (cell not in MISSING or n in literal)}
    )
    # In a column that exists, an empty cell is empty content, not content that was switched off.
    if (content := _CONTENT.get(fields.get("kind") or "", "")) and content in cells:
        fields.setdefault(content, "")
    return fields
