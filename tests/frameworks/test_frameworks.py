"""The lines of docs/tracing.md, run with each real framework and its real exporter."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.docs.pages import ROOT, blocks
from tests.formats.test_traces_route import episodes
from tests.frameworks.scripted_model import scripted_model
from tests.support.processes import Server

PAGE = ROOT / "docs/tracing.md"
HERE = Path(__file__).parent
# By heading: the agent, and what it needs to reach the scripted model.
FRAMEWORKS = {
    "LangGraph": ("langgraph_agent.py", "langchain-openai"),
    "LangGraph under Traceloop": ("langgraph_agent.py", "langchain-openai"),
    "pydantic-ai": ("pydantic_agent.py", "pydantic-ai-slim[openai]"),
    "OpenAI Agents": ("openai_agent.py", ""),
    "smolagents": ("smol_agent.py", "smolagents[openai]"),
    "LlamaIndex": ("llama_agent.py", "llama-index-llms-openai"),
    "CrewAI": ("crew_agent.py", ""),
    "Strands": ("strands_agent.py", "strands-agents[openai]"),
    "Google ADK": ("adk_agent.py", "litellm"),
    "Vercel AI SDK": ("vercel_agent.mjs", "ai@6 @ai-sdk/openai@3 zod"),
}
# Nothing but the scripted model and the server may be called.
OFFLINE = {
    **dict.fromkeys(("CREWAI_DISABLE_TELEMETRY", "CREWAI_DISABLE_VERSION_CHECK"), "true"),
    "CREWAI_TRACING_ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
}


def lines_under(heading):
    return re.search(rf"^#+ {heading}\n.*?^```\w+\n(.*?)^```", PAGE.read_text(), re.M | re.S)[1]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"


def install(folder, *packages):
    run("uv", "venv", "--allow-existing", folder)
    run("uv", "pip", "install", "--python", folder, *packages)


def program(heading):
    """The command that runs the framework's agent after the page's lines."""
    agent, needs = FRAMEWORKS[heading]
    in_node = agent.endswith(".mjs")
    lines = lines_under(heading) if in_node else lines_under("Python") + lines_under(heading)
    packages = " ".join([*re.findall(r"(?:pip|npm) install (.*)", lines), needs]).split()
    folder = Path(os.environ["FRAMEWORK_ENVIRONMENTS"]).resolve() / heading.lower().replace(" ", "-")
    if not (folder / agent).exists():
        if in_node:
            run("npm", "install", "--prefix", folder, *(name for name in packages if name != "ai"))
        else:
            install(folder, "--constraints", HERE / "versions.txt", *packages)
    shutil.copy(HERE / "agents/reports.py", folder)
    (folder / agent).write_text(lines + (HERE / "agents" / agent).read_text())
    return ["node" if in_node else folder / "bin/python", folder / agent]


def work(server, subject, heading, fault, home):
    """The agent's episode, and the tokens that the model counted."""
    settings = dict(line.removeprefix("export ").split("=", 1) for line in blocks(PAGE, "sh")[0].commands)
    settings |= {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url, "OTEL_SERVICE_NAME": subject}
    command = program(heading)
    with scripted_model() as (url, spent):
        model = {"OPENAI_BASE_URL": url, "OPENAI_API_BASE": url, "OPENAI_API_KEY": "none", "FAULT": fault}
        run(
            *command,
            env={"PATH": os.environ["PATH"], "HOME": str(home)} | OFFLINE | settings | model,
            cwd=home,
            stdin=subprocess.DEVNULL,
        )
    (episode,) = episodes(server.http, subject)
    return episode, sum(spent)


@pytest.mark.parametrize("fault", ["raised", "returned"])
@pytest.mark.parametrize("heading", FRAMEWORKS)
def test_a_looping_agent_is_stuck_with_each_step_and_token_once(server, subject, tmp_path, heading, fault):
    episode, tokens = work(server, subject, heading, fault, tmp_path)
    steps = episode["steps"]
    calls = [step["tool"] for step in steps if step["kind"] == "tool" and step["tool"] != "final_answer"]
    assert calls == ["fetch_report"] * 4 + ["start_service", "fetch_report"]
    assert (episode["failed_calls"], episode["tokens"]) == (4, tokens)
    kinds = [step["kind"] for step in steps]
    assert (kinds[0], kinds[-1], kinds.count("user"), kinds.count("outcome")) == ("user", "outcome", 1, 1)
    assert [alert["kind"] for alert in episode["alerts"]][:1] == ["stuck"]


def test_every_framework_of_the_page_is_run():
    assert set(re.findall(r"^### (.*)", PAGE.read_text(), re.M)) | {"Vercel AI SDK"} == set(FRAMEWORKS)


def test_a_plain_install_takes_langgraph_to_a_stuck_alert(tmp_path, monkeypatch):
    install(tmp_path / "venv", ROOT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with Server([tmp_path / "venv/bin/emotrace", "serve"], data=tmp_path / "data") as server:
        episode, _ = work(server, "my-agent", "LangGraph", "returned", tmp_path)
    assert "port 9040" in next(alert["evidence"] for alert in episode["alerts"] if alert["kind"] == "stuck")
