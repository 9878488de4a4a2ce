"""The installed hook in the real Gemini CLI and Codex, against scripted APIs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from emotrace.integrations.hooks.install import install_hook
from tests.integrations import model_apis as apis
from tests.integrations.trap import GAVE_UP, MOST_STEPS, RESCUED

_PACKAGES = ["@google/gemini-cli@0.72.0", "@openai/codex@0.177.3"]
_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"disableLoopDetection": True},
    "tools": {"useRipgrep": False, "allowed": ["run_shell_command(sh)"]},
}
_CODEX_SETTINGS = """
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{apps = false, plugins = false, remote_plugin = false, daemon_auto_start = false}}
model_providers.scripted = {{name = "scripted", base_url = "{url}"}}
"""


@pytest.fixture(scope="module")
def programs():
    folder = Path(os.environ["FRAMEWORK_ENVIRONMENTS"], "coding-agents").resolve()
    if not (folder / "node_modules/.bin/codex").exists():
        subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", folder, *_PACKAGES], check=True)
    return folder / "node_modules/.bin"


def gemini(home, url, environment):
    settings = home / ".gemini/settings.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps(_GEMINI_SETTINGS))
    install_hook("gemini-cli", settings=settings)
    environment |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "scripted"}
    environment["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    return ["gemini", "--model", "gemini-2.5-pro", "--prompt", apis.TASK]


def codex(home, url, environment):
    install_hook("codex", settings=home / ".codex/hooks.json")
    config = home / ".codex/config.toml"
    config.write_text(_CODEX_SETTINGS.format(url=url))
    # Approve the new hooks, as a user does under /hooks.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["codex", "app-server"], env=environment, cwd=home, **pipes) as server:
        hello = {"clientInfo": {"name": "test", "version": "1"}}
        for id, (method, params) in enumerate([("initialize", hello), ("hooks/list", {})]):
            print(json.dumps({"id": id, "method": method, "params": params}), file=server.stdin, flush=True)
            answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == id)
    with config.open("a") as file:
        for hook in answer["result"]["data"][0]["hooks"]:
            print(f'hooks.state."{hook["key"]}".trusted_hash = "{hook["currentHash"]}"', file=file)
    return ["codex", "exec", "--skip-git-repo-check", apis.TASK]


_AGENTS = {
    gemini: (apis.gemini, "run_shell_command", apis.ERROR),
    codex: (apis.openai_responses, "Bash", apis.ERROR),
}


@pytest.mark.parametrize("agent", _AGENTS)
@pytest.mark.parametrize(("policy", "ending"), [("advise", RESCUED), ("observe", GAVE_UP), ("stop", None)])
def test_agent_escapes_only_by_the_advice(agent, policy, ending, programs, client, subject, tmp_path):
    provider, tool, error = _AGENTS[agent]
    project, model = apis.make_project(client, tmp_path / subject, tool, error), apis.shell_model()
    environment = apis.bare_environment(tmp_path) | {"EMOTRACE_URL": client.url, "EMOTRACE_POLICY": policy}
    environment |= {"EMOTRACE_HOOK_TIMEOUT": "9", "EMOTRACE_WASTED_STEPS": "" if ending else "1"}
    environment["PATH"] += f"{os.pathsep}{programs}"
    with apis.serving(provider, model) as url:
        command = agent(tmp_path, url, environment)
        done = subprocess.run(
            command, cwd=project, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    client.send([], wait=True)
    [name] = {each["session"] for each in client.episodes(subject)["episodes"]} - {"earlier", "later"}
    steps = client.episode(subject, name)["steps"]
    assert steps[0]["text"] == apis.TASK, done.stderr
    calls = [(step["failed"], step["output"].strip()) for step in steps if step["kind"] == "tool"]
    assert calls == [(True, apis.ERROR)] * (len(calls) - 1) + [
        (False, "17") if ending == RESCUED else calls[0]
    ]
    assert calls[0] == (True, apis.ERROR) and len(calls) == {RESCUED: 2, GAVE_UP: MOST_STEPS, None: 1}[ending]
    assert (apis.REPAIR in model.prompts[0]) == (policy != "observe"), "the briefing"
    assert (ending or "") in done.stdout
