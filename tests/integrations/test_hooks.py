"""`emotrace hook AGENT` as an agent runs it, given the JSON that each agent documents."""

import json
import socket
import subprocess
import sys
import threading
import uuid

import pytest

from emotrace.integrations.hooks.exchange import exchange
from tests.integrations.trap import ERROR, GUESS, PATIENCE, REPAIR
from tests.support.processes import EMOTRACE, environment
from tests.support.scripted_api import refusing_port

# Each agent's start, and its report of a failed call.
AGENTS = {
    "claude-code": ("SessionStart", {"hook_event_name": "PostToolUseFailure", "error": ERROR}),
    "gemini-cli": (
        "SessionStart",
        {"hook_event_name": "AfterTool", "tool_response": {"llmContent": ERROR, "error": {"message": ERROR}}},
    ),
    "codex": ("SessionStart", {"hook_event_name": "PostToolUse", "tool_response": ERROR}),
    "cursor": (
        "sessionStart",
        {"hook_event_name": "postToolUse", "tool_output": json.dumps({"exitCode": 1, "stderr": ERROR})},
    ),
}


def failure(agent="claude-code", **more):
    return (
        AGENTS[agent][1] | {"tool_name": "sql", "tool_input": GUESS, "tool_use_id": uuid.uuid4().hex} | more
    )


@pytest.fixture
def hook(client, subject, tmp_path):
    """Runs the command, which must exit with 0, and gives the finished process with its `answer`."""

    def run(given, agent="claude-code", **settings):
        if isinstance(given, dict):
            folder = f"/home/dev/{subject}"
            cursor = {"conversation_id": "run", "workspace_roots": [folder]}
            given = json.dumps(
                (cursor if agent == "cursor" else {"session_id": "run", "cwd": folder}) | given
            )
        env = environment(**{"url": client.url, "hook_timeout": PATIENCE} | settings)
        env |= {"XDG_STATE_HOME": str(tmp_path), "CLAUDE_PROJECT_DIR": "", "GEMINI_PROJECT_DIR": ""}
        done = subprocess.run(
            [*EMOTRACE, "hook", agent], input=given, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        done.answer = json.loads(done.stdout or "{}")
        done.context = done.answer.get("additional_context") or done.answer.get("hookSpecificOutput", {}).get(
            "additionalContext", ""
        )
        return done

    return run


@pytest.mark.parametrize("agent", AGENTS)
def test_briefing_comes_at_the_start_and_advice_once(agent, hook, taught, client):
    assert REPAIR in hook({"hook_event_name": AGENTS[agent][0]}, agent).context
    assert REPAIR in hook(failure(agent), agent).context
    again = hook(failure(agent), agent)
    assert (again.stdout, again.stderr) == ("", "")
    episode = client.episode(taught, "run")
    assert [(step["output"], step["failed"]) for step in episode["steps"]] == [(ERROR, True)] * 2


def test_observing_hook_records_and_says_nothing(hook, taught, client):
    for given in ({"hook_event_name": "SessionStart"}, failure()):
        assert hook(given, policy="observe").stdout == ""
    client.send([], wait=True)
    assert client.episode(taught, "run")["events"] == 1


def test_advice_comes_again_for_a_sub_agent_and_after_compaction(hook, taught):
    assert REPAIR in hook(failure()).context
    assert REPAIR in hook(failure(agent_id="explorer")).context
    hook({"hook_event_name": "SessionStart", "source": "compact"})
    assert REPAIR in hook(failure()).context


def test_stop_holds_until_the_user_speaks_again(hook):
    policy, prompt = (
        {"policy": "stop", "wasted_steps": 2},
        {"hook_event_name": "UserPromptSubmit", "prompt": "Go"},
    )
    assert hook(failure(), **policy).answer == {}
    assert "after 2 wasted steps" in hook(failure(), **policy).answer["stopReason"]
    assert hook({"hook_event_name": "PreToolUse"}, **policy).answer["continue"] is False
    for given in (prompt, {"hook_event_name": "PreToolUse"}, failure()):
        assert hook(given, **policy).answer == {}


def test_end_closes_a_session_and_makes_none(hook, client, subject):
    twice = failure()
    for given in (twice, twice, failure(is_interrupt=True), {"hook_event_name": "SessionEnd"}):
        hook(given)
    hook({"hook_event_name": "SessionEnd", "session_id": "never-used"})
    client.send([], wait=True)
    episodes = client.episodes(subject)["episodes"]
    assert [(each["session"], each["events"], each["closed"]) for each in episodes] == [("run", 2, True)]


@pytest.mark.parametrize("hangs", [False, True], ids=["down", "hanging"])
def test_without_a_server_it_prints_nothing(hook, hangs):
    with socket.create_server(("127.0.0.1", 0)) if hangs else refusing_port() as port:
        url = f"127.0.0.1:{port.getsockname()[1]}"
        # After the first has timed out, the second would wait for an hour if it did not know.
        for given, seconds in (({"hook_event_name": "SessionStart"}, 0.2), (failure(), 3600)):
            done = hook(given, url=url, hook_timeout=seconds)
            assert (done.stdout, done.stderr) == ("", "")


@pytest.mark.parametrize(
    ("given", "settings", "cause"),
    [
        ("", {}, "not the JSON of a claude-code hook"),
        ("[1]", {}, "not the JSON of a claude-code hook"),
        (failure(), {"policy": "halt"}, "observe, advise or stop"),
        (failure(), {"budget": "much"}, "EMOTRACE_BUDGET"),
        (failure(), {"key": "emt_unknown", "subject": "s" * 600}, "answered 4"),
    ],
)
def test_a_mistake_is_named_on_standard_error_and_fails_nothing(hook, given, settings, cause):
    done = hook(given, **settings)
    assert done.stdout == "" and cause in done.stderr


def test_the_hook_loads_only_the_standard_library(client, tmp_path):
    program = """
import sys
before = set(sys.modules)
from emotrace.__main__ import main
main()
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    done = subprocess.run(
        [sys.executable, "-c", program, "hook", "claude-code"],
        input=json.dumps(failure(session_id=uuid.uuid4().hex)),
        env=environment(url=client.url, hook_timeout=PATIENCE) | {"XDG_STATE_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == ("emotrace\n", "")


def test_an_answer_that_a_proxy_sends_in_chunks_is_read_whole():
    def answer(listener):
        with listener.accept()[0] as connection:
            connection.recv(10_000)
            chunks = b'3\r\n{"a\r\nA;x=y\r\n":\r\n"0123"\r\n1\r\n}\r\n0\r\n\r\n'
            connection.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, args=(listener,)).start()
        status, content = exchange(f"http://127.0.0.1:{listener.getsockname()[1]}/v1/step?", "", "")
    assert (status, json.loads(content)) == (200, {"a": "0123"})
