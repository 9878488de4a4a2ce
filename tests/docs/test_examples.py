"""Every example file, and every runnable block of the docs, runs against a real server."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from emotrace import Client
from emotrace.client.connection import DEFAULT_URL
from tests.docs.pages import ROOT, blocks, pages_with
from tests.support.processes import Server, emotrace

# Left alone, curl and redis-cli exit with 0 when the server answers with an error.
_SHELL = """
set -eo pipefail
curl() {{ command curl --fail-with-body --noproxy 127.0.0.1 "$@"; }}
redis-cli() {{ command redis-cli -e -s {socket} "$@"; }}
"""
_EXPECTED = {
    "assistant_memory.py": "meat.*train",
    "langgraph_agent.py": "4 events",
    "sql_agent.py": r"Stuck\..*SUM\(due_cents\)",
}


@pytest.fixture(scope="module")
def docs_server(tmp_path_factory):
    """Not the shared one, since a page may change the tenant's settings and weights."""
    with Server(data=tmp_path_factory.mktemp("docs")) as server:
        assert emotrace("ingest", ROOT / "examples/runs.jsonl", url=server.url).returncode == 0
        yield server


@pytest.fixture(autouse=True)
def readers_folder(docs_server, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EMOTRACE_URL", docs_server.url)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.delenv("EMOTRACE_KEY", raising=False)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def run(command):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout


def need_extras(code):
    if "langchain" in code:
        pytest.importorskip("langgraph")


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_example_prints_its_result(example):
    need_extras(example.read_text())
    assert re.search(_EXPECTED[example.name], run([sys.executable, example]), re.DOTALL)


@pytest.mark.parametrize("page", pages_with("python", "console"), ids=lambda page: page.name)
def test_page_runs_from_top_to_bottom(page, docs_server, caplog):
    shell = _SHELL.format(socket=shlex.quote(docs_server.redis_url.removeprefix("unix://")))
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python", "console"):
        block = block._replace(text=block.text.replace(DEFAULT_URL, docs_server.url))
        if block.language == "python":
            need_extras(block.text)
            # Blank lines in front give a traceback the page's own line numbers.
            exec(compile("\n" * (block.line - 1) + block.text, page, "exec"), namespace)
        else:
            for command in block.commands:
                run(["bash", "-c", shell + command])
    for client in namespace.values():
        if isinstance(client, Client):
            client.close()
    assert [record.message for record in caplog.records if record.name == "emotrace"] == []
