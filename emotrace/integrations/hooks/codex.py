"""Codex's hooks. They have the shape of Claude Code's, but one event tells of failed and successful calls."""

import os
from pathlib import Path

from emotrace.integrations.hooks import claude_code
from emotrace.integrations.hooks.claude_code import STOP_EVENT, answer
from emotrace.integrations.hooks.moments import Json, Moment, tool_call

__all__ = ["EVENTS", "STOP_EVENT", "answer", "entry", "read", "settings_file", "stop"]

EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")


def read(given: Json) -> Moment | None:
    if not (moment := claude_code.read(given)):
        return None
    if given["hook_event_name"] == "PostToolUse":
        # It gives no exit code, so the server reads the output.
        moment = moment._replace(event=tool_call(given, given.get("tool_response"), None))
    return moment._replace(folder=given.get("cwd", ""))


def stop(given: Json, reason: str) -> Json:
    """No hook ends its turn. After a call the reason replaces the result, and later calls are refused."""
    output = claude_code.stop(given, reason)
    return {"hookSpecificOutput": output["hookSpecificOutput"]} if "hookSpecificOutput" in output else output


def entry(command: str) -> Json:
    """It warns of a longer timeout for SessionEnd."""
    return {"hooks": [{"type": "command", "command": command, "timeout": 3}]}


def settings_file(project: bool) -> Path:
    return Path(".codex" if project else os.environ.get("CODEX_HOME") or Path.home() / ".codex", "hooks.json")
