import json

import pytest
from typer.testing import CliRunner

from emotrace.cli import build_app
from tests.shared import shared_file

FILES = [
    "chatgpt-export.json",
    "codex-rollout.jsonl",
    "control-flow-errors.json",
    "csv-missing-marker.csv",
    "cursor-transcript.jsonl",
    "different-images.jsonl",
    "gemini-cli.json",
    "inspect-log.json",
    "jaeger-export.json",
    "langfuse-export.json",
    "mini-swe-agent.traj.json",
    "openhands-events.json",
    "parallel-subagents.json",
    "pi-session.jsonl",
    "qwen-code.jsonl",
    "vercel-ai-spans.json",
]


@pytest.mark.parametrize("name", FILES)
def test_analyze_gives_the_expected_counts(name):
    expected = json.loads(shared_file("formats/reported/expected.json").read_text())[name]
    done = CliRunner().invoke(
        build_app(), ["analyze", "--json", str(shared_file(f"formats/reported/{name}"))]
    )
    assert done.exit_code == 0, (done.stderr, done.exception)
    runs = [json.loads(line) for line in done.stdout.splitlines()]
    found = {
        "runs": len(runs),
        "tool_calls": sum(run["tool_calls"] for run in runs),
        "failed_calls": sum(run["failed_calls"] for run in runs),
        "stuck": any(alert["kind"] == "stuck" for run in runs for alert in run["alerts"]),
    }
    assert {key: found[key] for key in expected} == expected
