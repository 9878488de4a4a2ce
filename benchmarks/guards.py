"""What a guard costs: `/v1/step` while embedding is idle or saturated, and a hook with its start-up.

python -m benchmarks.guards
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from itertools import islice

import numpy as np

from benchmarks.speed.measuring import Wire, seconds
from benchmarks.speed.memory import served
from benchmarks.speed.workload import messages
from emotrace import Client
from tests.integrations.trap import ERROR, GUESS, teach
from tests.support.processes import EMOTRACE, Server, environment

_STEPS, _HOOKS = 1_000, 60
_STEPS_A_SESSION = 10
_BACKLOG = 3_000


def main() -> None:
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores; milliseconds")
    with served("minilm") as server, Client(server.url) as client:
        teach(client, "agent")
        _hooks(server)
        _steps(server, saturated=False)
        _steps(server, saturated=True)


def _show(label: str, times: list[float], more: str = "") -> None:
    p50, p99 = 1_000 * np.percentile(times, [50, 99])
    print(f"  {label:52} p50 {p50:7.1f}   p99 {p99:7.1f}{more}", flush=True)


def _steps(server: Server, saturated: bool) -> None:
    """Every step fails and gets advice, and each session gets stuck: the most that a step can cost."""
    wire, texts, times, advised = Wire(server.url), messages("busy"), [], 0
    label = "embedding saturated" if saturated else "idle"
    for number in range(_STEPS):
        if number % _STEPS_A_SESSION == 0:
            step = {"subject": "agent", "session": uuid.uuid4().hex, "tool": "sql", "input": GUESS}
            if saturated and server.http.get("/readyz").json()["backlog"] < _BACKLOG:
                wire.post("/v1/events", list(islice(texts, _BACKLOG)))
                wire.post("/v1/step?timeout=60", step | {"session": "after-the-import"})
        time.sleep(0.005)
        began = time.perf_counter()
        advised += bool(wire.post("/v1/step?budget=800&timeout=60", step | {"output": ERROR})["advice"])
        times.append(time.perf_counter() - began)
    _show(f"POST /v1/step, {label}", times, f"   {advised / _STEPS:.0%} with advice; target p99 < 50")
    event = [step | {"kind": "tool", "output": ERROR}]
    waits = [seconds(wire.post, "/v1/events?wait=true", event) for _ in range(1 if saturated else 200)]
    _show(f"POST /v1/events?wait=true, {label} (n={len(waits)})", waits)


def _hooks(server: Server) -> None:
    hook = [*EMOTRACE, "hook", "claude-code"]
    through_typer = [sys.executable, "-c", "from emotrace.cli import main; main()", "hook", "claude-code"]
    commands = {
        "python, doing nothing": [sys.executable, "-c", ""],
        "emotrace hook claude-code; target < 100": hook,
        "the same, through the other commands' parser": through_typer,
    }
    with tempfile.TemporaryDirectory() as folder:
        env = environment(url=server.url, subject="agent", hook_timeout=60) | {"XDG_STATE_HOME": folder}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        for label, command in commands.items():
            times, cpu = [], sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            for _ in range(_HOOKS):
                given = {"hook_event_name": "PostToolUseFailure", "session_id": uuid.uuid4().hex}
                given |= {"tool_name": "sql", "tool_input": GUESS, "error": ERROR}
                began = time.perf_counter()
                done = subprocess.run(command, input=json.dumps(given).encode(), env=env, capture_output=True)
                times.append(time.perf_counter() - began)
                assert b"additionalContext" in done.stdout or "hook" not in command, done
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
            _show(label, times, f"   CPU {1_000 * cpu / _HOOKS:.0f}")


if __name__ == "__main__":
    main()
