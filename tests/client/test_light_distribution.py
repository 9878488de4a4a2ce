"""clients/python, built as a source distribution, then as a wheel, and installed with nothing else."""

import json
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.integrations.trap import ERROR, GUESS, PATIENCE, REPAIR, teach
from tests.support.processes import environment

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    source = shutil.copytree(ROOT / "clients/python", folder / "clients/python")
    (folder / "emotrace").symlink_to(ROOT / "emotrace")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source, cwd=source)
    return next(folder.glob("*.whl"))


def needs(requirements):
    """The installed distributions that these requirements bring in."""
    found = {}
    for requirement in map(Requirement, requirements or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            found[requirement.name] = distribution = metadata.distribution(requirement.name)
            found |= needs(distribution.requires)
    return found


@pytest.fixture(scope="module")
def venv(wheel):
    """Its dependencies are linked from this environment, so that no registry is needed."""
    folder = wheel.parent / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    run(*pip, "install", "--no-deps", "--no-index", wheel)
    [site] = folder.glob("lib/*/site-packages")
    dependencies = needs(metadata.PathDistribution(next(site.glob("emotrace_client-*"))).requires)
    assert len(dependencies) <= 10, list(dependencies)
    for distribution in dependencies.values():
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(distribution.locate_file(top))
    return folder


def test_it_shares_no_file_with_the_main_distribution_and_holds_no_server(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
        assert {name.split("/")[0] for name in names} == {"emotrace_client"}
        folders = {name.split("/")[1] for name in names if name.count("/") > 1}
        assert folders == {"client", "integrations", "langchain", "schemas"}
        for name in names:
            assert not any(words in archive.read(name) for words in (b"from emotrace.", b"import emotrace"))
        [scripts] = [name for name in archive.namelist() if name.endswith("entry_points.txt")]
        assert b"\nemotrace =" not in archive.read(scripts)
    assert wheel.name.split("-")[1] == metadata.version("emotrace")


def test_its_guard_and_hook_get_advice_with_only_its_own_dependencies(venv, client, subject):
    teach(client, subject)
    settings = environment(url=client.url, subject=subject, hook_timeout=PATIENCE)
    options = {"cwd": venv, "env": settings | {"PYTHONPATH": "", "XDG_STATE_HOME": str(venv)}}
    program = f"""
import importlib.util, emotrace_client
from emotrace_client.integrations.guard import Guard
assert not importlib.util.find_spec("emotrace") and not importlib.util.find_spec("numpy")
with emotrace_client.Client() as client, Guard({subject!r}, client=client, timeout={PATIENCE}).run() as run:
    run.tool("sql", {GUESS!r}, {ERROR!r})
    print(run.advice())
"""
    assert REPAIR in run(venv / "bin/python", "-c", program, **options)

    run(venv / "bin/emotrace-client", "hook", "install", "--project", **options)
    hooks = json.loads((venv / ".claude/settings.local.json").read_text())["hooks"]
    failure = {"hook_event_name": "PostToolUseFailure", "session_id": "s", "tool_name": "sql"}
    failure |= {"tool_input": GUESS, "error": ERROR}
    command = hooks["PostToolUseFailure"][0]["hooks"][0]["command"]
    assert REPAIR in run("sh", "-c", command, input=json.dumps(failure), **options)
