"""The Claude Agent SDK, and the Claude Code that it bundles, against a scripted Messages API."""

import asyncio
import os
import subprocess
from pathlib import Path
from unittest import mock

import claude_agent_sdk as sdk
import pytest

from emotrace.integrations.claude_agent_sdk import guard_hooks
from emotrace.integrations.hooks.install import install_hook
from tests.integrations import model_apis as apis
from tests.integrations.trap import GAVE_UP, PATIENCE, RESCUED
from tests.support.processes import emotrace

_LOGS = {
    "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
    "OTEL_LOGS_EXPORTER": "otlp",
    "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
    "OTEL_LOG_TOOL_DETAILS": "1",
    "OTEL_LOG_USER_PROMPTS": "1",
}


@pytest.fixture
def project(client, subject, tmp_path):
    return apis.make_project(client, tmp_path / subject, "Bash", f"Exit code 1\n{apis.ERROR}")


def through_the_sdk(client, project, model, url, **options):
    hooks = guard_hooks(project.name, client=client, timeout=PATIENCE, **options)

    async def converse():
        settings = sdk.ClaudeAgentOptions(hooks=hooks, cwd=project, tools=["Bash"], allowed_tools=["Bash"])
        async with sdk.ClaudeSDKClient(settings) as agent:
            await agent.query(apis.TASK)
            return [message async for message in agent.receive_response()][-1].result

    environment = apis.bare_environment(project.parent) | apis.claude_environment(url)
    with mock.patch.dict(os.environ, environment, clear=True):
        return asyncio.run(converse())


def through_the_installed_hook(client, project, model, url, **options):
    """Its logs go to the server too, and tell each step a second time."""
    install_hook("claude-code", settings=project.parent / ".claude/settings.json")
    options |= {"url": client.url, "hook_timeout": 9}
    environment = apis.bare_environment(project.parent) | apis.claude_environment(url)
    environment |= {f"EMOTRACE_{name.upper()}": str(value) for name, value in options.items()}
    environment |= _LOGS | {"OTEL_EXPORTER_OTLP_ENDPOINT": client.url}
    claude = Path(sdk.__file__).with_name("_bundled") / "claude"
    command = [claude, "--tools", "Bash", "--allowedTools", "Bash", "-p", apis.TASK]
    done = subprocess.run(
        command, cwd=project, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(params=[through_the_sdk, through_the_installed_hook])
def claude(request, client, project):
    def run(**options):
        model = apis.shell_model()
        with apis.serving(apis.anthropic, model) as url:
            return request.param(client, project, model, url, **options), model

    return run


def test_agent_escapes_by_the_advice(claude, client, project):
    answer, model = claude()
    assert answer == RESCUED
    assert "data name" in model.prompts[0], "the briefing"
    assert client.flush(wait=True) and client.send([], wait=True)
    [name] = {each["session"] for each in client.episodes(project.name)["episodes"]} - {"earlier", "later"}
    steps = client.episode(project.name, name)["steps"]
    assert (steps[0]["text"], [step["text"] for step in steps if step["kind"] == "agent"]) == (
        apis.TASK,
        [RESCUED],
    )
    calls = [(step["failed"], step["output"].splitlines()[-1]) for step in steps if step["kind"] == "tool"]
    assert calls == [(True, apis.ERROR)] * (len(model.queries) - 1) + [(False, "17")]


def test_an_old_transcript_briefs_its_project(client, tmp_path, subject):
    project, model = apis.make_project(client, tmp_path / subject, "Bash", apis.ERROR), apis.shell_model()
    with apis.serving(apis.anthropic, model) as url:
        assert through_the_sdk(client, project, model, url) == RESCUED
    assert client.flush(wait=True)
    client.forget(subject, wait=True)
    assert client.briefing(subject)["text"] == ""
    assert emotrace("ingest", tmp_path / ".claude/projects", url=client.url).returncode == 0
    assert apis.REPAIR in client.briefing(subject)["text"]


def test_agent_does_not_escape_when_the_advice_is_withheld(claude):
    assert claude(policy="observe")[0] == GAVE_UP


def test_policy_stops_the_run(claude, project):
    _, model = claude(policy="stop", wasted_steps=1)
    assert len(model.prompts) <= 2  # The second call, if it is asked for, is refused.
