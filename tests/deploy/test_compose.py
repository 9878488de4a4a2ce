"""The Compose file's own settings, commands and health checks, run on loopback in place of containers."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, chdir
from pathlib import Path

import pytest

from emotrace import Client
from tests.deploy.test_files import DEPLOY, run
from tests.support.broker import Broker
from tests.support.processes import Process, environment, eventually, free_port
from tests.support.runs import stuck_run

pytestmark = pytest.mark.xdist_group("compose")

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


@pytest.fixture
def local(tmp_path):
    """Puts a free port of loopback, and a temporary folder, for each that a container has to itself."""
    ports = {port: str(free_port()) for port in ("6379", "8470", "8471", "9092", "19092", "19093")}

    def rewrite(text):
        text = re.sub(r"(?<=[/@\"])(kafka|redis)?:(?=\d)", "127.0.0.1:", text).replace("0.0.0.0", "127.0.0.1")
        text = re.sub(r"\b\d{4,5}\b", lambda port: ports.get(port[0], port[0]), text)
        # `config` prints a command's dollars as the file has them.
        return text.replace("/data/", f"{tmp_path}/").replace("$$", "$")

    return rewrite


def test_the_services_commands_make_a_working_pipeline(local, tmp_path):
    services = json.loads(local(run("docker-compose", "config", "--format", "json")))["services"]
    image = dict(re.findall(r"(EMOTRACE_\w+)=([\d.]+)", local(DOCKERFILE)))
    variables = environment(port=local("8470"), embedder="fast") | image
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"

    def start(name, *more):
        service = services[name]
        entrypoint = service.get("entrypoint") or ([] if name == "redis" else ["emotrace"])
        with chdir(tmp_path):
            command = [*entrypoint, *service["command"], *more]
            return stack.enter_context(Process(command, variables | service.get("environment", {})))

    def healthy(name):
        command = services[name]["healthcheck"]["test"][1:]
        return subprocess.run(command, env=variables, capture_output=True).returncode == 0

    with ExitStack() as stack:
        # The image's own script names the broker's settings so.
        given = services["kafka"]["environment"].items()
        broker = Broker(tmp_path / "kafka", {k[6:].lower().replace("_", "."): v for k, v in given})
        stack.callback(broker.kill)
        start("redis", "--bind", "127.0.0.1", "--port", local("6379")).await_output("Ready to accept")
        assert start("first-key").popen.wait() == 0
        key = (tmp_path / "admin.key").read_text()
        assert (start("first-key").popen.wait(), (tmp_path / "admin.key").read_text()) == (0, key)
        broker.await_start()
        assert not healthy("api")
        start("api").await_output("emotrace is at")
        start("worker").await_output("probes at")
        eventually(lambda: healthy("api") and healthy("worker"), pause=1)
        with Client(local("http://127.0.0.1:8470"), key.strip()) as client:
            client.send(stuck_run("run"), wait=True)
            assert "stuck" in [alert["kind"] for alert in client.episode("agent", "run")["alerts"]]


def test_the_images_build_steps_load_the_models():
    steps = re.findall(r'python (-c ".*")', DOCKERFILE.replace("$EMBEDDER", "fast"))
    assert len(steps) == 2
    for step in steps:
        subprocess.run([sys.executable, *shlex.split(step)], check=True)
