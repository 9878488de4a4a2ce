"""A shell call as each kind of agent records it."""

import json

from emotrace.offline.lessons import LessonMiner
from emotrace.schemas.checking import check_event
from tests.scoring.fixes.runs import placed


def _codex(call, output, code):
    result = {"output": output, "metadata": {"exit_code": code, "duration_seconds": 0.4}}
    return "shell", {"command": ["bash", "-lc", call], "workdir": "/app"}, json.dumps(result)


HARNESSES = {
    "plain": lambda call, output, code: ("shell", call, output),
    "described": lambda call, output, code: (
        "Bash",
        {"command": call, "description": f"Try {len(call)}"},
        f"Exit code {code}\n{output}" if code else output,
    ),
    "bracketed": lambda call, output, code: (
        "execute_bash",
        {"command": call, "security_risk": "LOW"},
        f"{output}\n[The command completed with exit code {code}.]\n[Current working directory: /app]\n"
        f"[Python interpreter: /opt/env/bin/python]\n[Command finished with exit code {code}]",
    ),
    "vector": _codex,
    "chunked": lambda call, output, code: (
        "exec_command",
        {"cmd": call, "yield_time_ms": 1000},
        f"Chunk ID: 7c{len(call)}af\nWall time: 0.3 seconds\nProcess exited with code {code}\n"
        f"Original token count: {len(output)}\nOutput:\n{output}",
    ),
    "prompted": lambda call, output, code: (
        "bash",
        call,
        f"{output}\n(Open file: n/a)\n(Current directory: /app)\nbash-$",
    ),
    "tagged": lambda call, output, code: (
        "bash",
        call,
        f"<returncode>{code}</returncode>\n<output>\n{output}\n</output>",
    ),
    "labelled": lambda call, output, code: (
        "run_shell_command",
        {"command": call},
        f"Command: {call}\nDirectory: (root)\nOutput: {output}\nError: (none)\nExit Code: {code}\n"
        f"Signal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 4{len(call)}",
    ),
    "terminal": lambda call, output, code: (
        "bash_command",
        {"keystrokes": f"{call}\n", "duration": 1.0},
        f"New Terminal Output:\nroot@3fa9c1d20b7e:/app# {call}\n{output}\nroot@3fa9c1d20b7e:/app#",
    ),
}


def recorded(event, harness):
    if event.get("tool") != "shell":
        return event
    tool, arguments, output = HARNESSES[harness](event["input"], event["output"], int(not event["ok"]))
    return event | {"tool": tool, "input": arguments, "output": output}


def learned(*runs, harness="plain"):
    miner = LessonMiner()
    for number, run in enumerate(runs):
        for event in placed([recorded(each, harness) for each in run], f"run{number}"):
            miner.take(check_event(event))
    return miner


def advice(miner, *events, harness="plain"):
    """The lessons for a session that has come this far."""
    live = LessonMiner()
    for event in placed([recorded(each, harness) for each in events], "live"):
        failure = live.take(check_event(event)).standing
    return miner.catalogue.advise(failure) if failure else []
