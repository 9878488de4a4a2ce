import bz2
import csv
import gzip
import io
import json
import lzma
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emotrace.errors import EmotraceError
from emotrace.formats import json_records, read_events
from emotrace.formats.sources import zstd

RUN = {"subject": "bot", "session": "r1"}
CALL = RUN | {"kind": "tool", "tool": "sh", "input": "make", "output": 'a, "b"\nc', "ok": False}
EVENTS = [
    RUN | {"kind": "user", "text": "Bâtis 🏗", "time": "2026-03-25T10:00:00Z", "context": {"domain": "ci"}},
    CALL | {"duration": 1.5},
    CALL | {"duration": 1.5},
    RUN | {"kind": "outcome", "outcome": "failure"},
]
LINES = [json.dumps(event, ensure_ascii=False) + "\n" for event in EVENTS]
CLEAN = "".join(LINES)
PRETTY = json.dumps(EVENTS, indent=2)


def table(separator=",", **changes):
    names = ["subject", "session", "kind", "text", "time", "domain", "tool", "input", "output", "ok"]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*names, "duration", "outcome"], delimiter=separator, extrasaction="ignore")
    writer.writeheader()
    for event in EVENTS:
        writer.writerow(event | event.get("context", {}) | {k: v for k, v in changes.items() if k in event})
    return text.getvalue()


SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines": "\n" + "  \n".join(LINES) + "\n\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip appended to": b"".join(gzip.compress(line.encode()) for line in LINES),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd, appended to": b"".join(zstd.compress(line.encode()) for line in LINES),
    "bzip2": bz2.compress(CLEAN.encode()),
    "array": json.dumps(EVENTS),
    "pretty array": PRETTY,
    "trailing comma": PRETTY[:-2] + ",\n]",
    "pretty objects": "".join(json.dumps(event, indent=1) + "\n" for event in EVENTS),
    "concatenated": CLEAN.replace("\n", ""),
    "wrapped": json.dumps({"events": EVENTS, "next": {"page": 2}}, indent=1),
    "wrapped, after other keys": json.dumps({"count": 4, "events": EVENTS}),
    "fence and comment": f"```json\n// runs\n{CLEAN}```\n",
    "title": f"Runs of March\n{CLEAN}",
    "key order": "\n".join(json.dumps(dict(reversed(event.items()))) for event in EVENTS),
    "key case": CLEAN.replace('"output"', '"Output"').replace('"subject"', '"SUBJECT"', 1),
    "values as text": CLEAN.replace("1.5", '"1.5"').replace("false", '"False"'),
    "csv": table(),
    "csv with tabs, utf-16": table("\t").encode("utf-16"),
    "csv with semicolons": table(";", duration="1,5", ok="FALSE", time="25.03.2026 10:00"),
    "csv with a title": "Runs of March\n\n" + table() + ",,,\n",
    "csv with a sep line": "sep=|\n" + table("|"),
    "csv header case": table()
    .replace("subject,session", "Subject , SESSION")
    .replace("domain", "Context.Domain"),
    "month first": table(time="3/25/2026 10:00 AM"),
    "month name": table(time="25 March 2026 11:00 +0100"),
    "epoch ms": table(time="1774432800000"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_saved_another_way_gives_the_same_events(read, form):
    clean, saved = read(CLEAN), read(SAVED[form])
    assert len(clean.events) == 4
    assert (saved.events, saved.errors) == (clean.events, [])


def test_a_loop_is_repeated_events_and_a_grown_file_keeps_its_ids(read):
    whole = read(CLEAN)
    assert len(set(whole.ids)) == 4
    assert read("".join(LINES[:2])).ids == whole.ids[:2]
    assert read(CLEAN, CLEAN).ids == whole.ids * 2
    assert all(event.imported for event in whole.events)


def test_subject_can_be_supplied(read):
    assert read("session,kind,text\nr1,user,hi\n", subject="ann").events[0].subject == "ann"


@pytest.mark.parametrize(
    ("content", "kept", "place", "cause"),
    [
        (CLEAN[:-20], 3, "file0 line 4", "cut short"),
        (LINES[0] + LINES[1][:40] + "\n" + "".join(LINES[2:]), 3, "file0 line 2", "not valid JSON"),
        (LINES[0] + '{"subject":\n' + "".join(LINES[2:]), 3, "file0 line 2", "not valid JSON"),
        (CLEAN.replace("failure", "meh"), 3, "file0 line 4", '"outcome" must be one of'),
        (CLEAN.replace('"kind": "user", ', ""), 3, "file0 line 1", '"kind" is missing'),
        (CLEAN + "7\n", 4, "file0 line 5", "not a JSON object"),
        (CLEAN + "[" * 5000 + "\n", 4, "file0 line 5", "too deep"),
        (PRETTY[:-20], 3, "file0 line 32", "cut short"),
        (CLEAN[:-2] + ",}", 3, "file0 line 4", "comma"),
        (PRETTY[:-1], 4, "file0 line 38", "not closed"),
        (PRETTY.replace('"user"', "user"), 3, "file0 line 2", "on line 5"),
        (PRETTY.replace("failure", "meh"), 3, "file0 line 32, item 4", '"outcome"'),
        (gzip.compress(CLEAN.encode())[:-6], 4, "file0", "gzip data is cut short"),
        (lzma.compress(CLEAN.encode())[:-6], 4, "file0", "xz data is cut short"),
        (CLEAN.encode("cp1252", "ignore"), 3, "file0 line 1", "save the file as UTF-8"),
        (table().encode("cp1252", "ignore"), 3, "file0 line 2", "save the file as UTF-8"),
        (table(time="03/04/2026"), 3, "file0 line 2", "may be March or April"),
        (table(time="2026-03-25 10:00 CST"), 3, "file0 line 2", "clear zone"),
        (table(time="March 25"), 3, "file0 line 2", "whole date"),
        (table(time="46106.4"), 0, "file0 line 2", "spreadsheet days"),
        (table().replace("1.5", '"1,500"', 1), 3, "file0 line 3", "may be 1.500 or 1500"),
        (table()[:-14], 3, "file0 line 7", "cut short"),
        (table() + 'bot,r1,user,"torn\n', 4, "file0 line 8", "never closed"),
        (table().replace("domain", "Text"), 0, "file0 line 1", 'two columns are named "text"'),
        ('{"name": "app"}\n' * 500, 0, "file0", "not in a format"),
        ("Dear diary\n", 0, "file0", "not in a format"),
        (b"PK\x03\x04 workbook", 0, "file0", "save it as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_fault_is_reported_once_with_its_place_and_the_rest_is_read(read, content, kept, place, cause):
    result = read(content)
    (error,) = result.errors
    assert error.startswith(f"{place}: ")
    assert cause in error
    assert len(result.events) == kept


def test_a_folder_is_read_in_order_and_other_files_only_earn_a_notice(read, tmp_path):
    folder = tmp_path / "runs"
    (folder / "b").mkdir(parents=True)
    (folder / "a.txt").write_text(LINES[0])
    (folder / "b" / "more").write_text(LINES[3])
    (folder / ".hidden").write_text(LINES[1])
    (folder / "README.md").write_text("# Runs\n")
    result = read(folder)
    assert [event.kind for event in result.events] == ["user", "outcome"]
    assert (result.errors, len(result.notices)) == ([], 1)


def test_a_missing_path_stops_before_anything_is_read(tmp_path):
    (tmp_path / "a").write_text(CLEAN)
    with pytest.raises(EmotraceError, match="nowhere: no such file"):
        next(read_events([str(tmp_path / "a"), "nowhere"], report=print))


@pytest.mark.parametrize(("opening", "between"), [("", "\n"), ("[", ","), ('{"events": [\n', ",\n")])
def test_standard_input_is_streamed(monkeypatch, opening, between):
    data = io.BytesIO((opening + between.join([json.dumps(CALL)] * 100_000)).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(data))
    events = read_events(["-"], report=pytest.fail)
    assert [next(events).tool for _ in range(12_000)] == ["sh"] * 12_000
    assert data.tell() < len(data.getvalue()) / 4


scalars = st.none() | st.booleans() | st.integers(-(10**12), 10**12) | st.floats(0, 1) | st.text(max_size=12)
objects = st.dictionaries(st.sampled_from("abc"), scalars | st.lists(scalars, max_size=3))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(objects, max_size=6), st.sampled_from([None, 2]), st.booleans(), st.integers(1, 30))
def test_records_do_not_depend_on_where_the_text_is_cut(values, indent, as_array, size):
    dumps = [json.dumps(value, indent=indent) for value in ([values] if as_array else values)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_LINE_CHARS", size)
        patch.setattr(json_records, "_CHUNK_CHARS", size)
        records = json_records.JsonRecords(io.StringIO("\n".join(dumps)), "file", pytest.fail)
        assert [record.value for record in records] == values


def test_session_names_that_differ_only_in_spelling_earn_a_notice(read):
    table = read("subject,session,kind,text\na,monday,user,hi\na,MONDAY,agent,ho\na,MONDAY,user,hm\n")
    assert table.sessions == ["monday", "MONDAY"]
    (notice,) = table.notices
    assert notice.startswith("file0 line 3: 'a/monday' and 'a/MONDAY' are read as two sessions")
