"""Files that give no step, records past the limit, and what `analyze` does with no file at all."""

import gzip
import json

import pytest
from typer.testing import CliRunner

from emotrace.cli import build_app
from emotrace.schemas import limits
from tests.formats.test_agents import CODEX, PI
from tests.formats.test_exports import HEADER, zipped
from tests.formats.test_transcripts import OPENAI, ask, lines

NOTE = {"subject": "a", "session": "b", "kind": "note", "text": "kept"}


def analyze(*arguments):
    return CliRunner().invoke(build_app(), ["analyze", *map(str, arguments)])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lines(*CODEX[:2]), "looks like Codex, but gives no step"),
        (HEADER, "looks like Inspect, but gives no step: it needs its samples"),
        (zipped({"header.json": HEADER}), "looks like Inspect"),
        (zipped({"xl/workbook.xml": ""}), "save it as CSV"),
        ({"traj": [], "reward": 1}, "looks like tau-bench"),
        ({"type": "summary", "leafUuid": "1"}, "looks like Claude Code"),
        ({"turns": [], "title": ""}, "this has 'turns', 'title'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_file_that_gives_no_step_is_an_error_even_beside_a_good_one(read, content, words):
    (error,) = read(content, NOTE).errors
    assert error.startswith("file0: ")
    assert words in error


@pytest.mark.parametrize("content", ["", "[]", "subject,session,kind\n"])
def test_reading_nothing_at_all_is_an_error(read, content):
    assert read(content).errors == ["file0: no step was found"]
    beside = read(content, NOTE)
    assert (beside.errors, len(beside.notices)) == ([], 1)


def test_calls_whose_results_cannot_be_read_are_named(read):
    (notice,) = read([OPENAI[1], ask("1", "a"), ask("2", "b")]).notices
    assert "none of its 2 tool calls" in notice


@pytest.mark.parametrize(
    "content",
    [
        lines(NOTE | {"text": "x" * 3_000_000}, NOTE),
        "subject,session,kind,text\na,b,note,kept\n" + "x" * 3_000_000,
    ],
    ids=["JSON", "CSV"],
)
def test_a_record_past_the_limit_is_refused_and_another_is_kept(read, monkeypatch, content):
    monkeypatch.setattr(limits, "RECORD_CHARS", 2_000_000)
    result = read(gzip.compress(content.encode()))
    (error,) = result.errors
    assert ("over the limit" in error, result.steps) == (True, [("note", "kept")])


@pytest.mark.parametrize("mark", ["n/a", "#N/A", "NULL", "NaN", "-", "None"])
def test_a_mark_for_no_value_is_an_empty_cell_except_in_a_rows_own_content(read, mark):
    header = "subject,session,kind,tool,output,id,text,time,ok,duration,outcome,tokens,affect,valence\n"
    marked, empty = (header + f"a,b,tool,sh,{mark}{f',{cell}' * 9}\n" * 2 for cell in (mark, ""))
    assert read(marked).events == read(empty).events
    assert read(marked).steps == [("sh", None, mark, None)] * 2


def test_an_unreadable_file_leaves_a_good_report_alone(tmp_path):
    good, bad, report = tmp_path / "good", tmp_path / "bad", tmp_path / "report.html"
    good.write_text(lines(NOTE))
    bad.write_text("Dear diary\n")
    assert analyze(good, "--html", report).exit_code == 0
    before = report.read_bytes()
    assert (analyze(bad, "--html", report).exit_code, report.read_bytes()) == (1, before)


def test_with_no_path_the_agents_transcripts_are_offered(tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "QWEN_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "moved"))
    assert "no transcripts were found" in str(analyze().exception)
    files = {"moved/sessions/2026/01/01/rollout-c.jsonl": CODEX, ".pi/agent/sessions/shop/p.jsonl": PI}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(lines(*content))
    assert all(str(tmp_path / name) in analyze().stdout for name in files)
    assert [json.loads(line)["session"] for line in analyze("--found", "--json").stdout.splitlines()] == [
        "c",
        "p",
    ]
