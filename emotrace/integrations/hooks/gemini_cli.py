"""Gemini CLI's hooks."""

import os
import re
from pathlib import Path

from emotrace.integrations.hooks.claude_code import answer, stop
from emotrace.integrations.hooks.moments import Json, Moment, message, tool_call

__all__ = ["EVENTS", "answer", "entry", "read", "settings_file", "stop"]

EVENTS = ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")

_FAILED = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
# The shell tool's report around the output. Process ids differ on each call, and would hide a repeat.
_REPORT = re.compile(
    r"\A(?:<untrusted_context>\n)?Output: |\n(?:</untrusted_context>|(?:Exit Code|Process Group PGID): .*)"
)
_HOOK_CONTEXT = re.compile(r"<hook_context>.*?</hook_context>\s*", re.DOTALL)


def read(given: Json) -> Moment | None:
    at = given["session_id"], os.environ.get("GEMINI_PROJECT_DIR") or given.get("cwd", "")
    match given["hook_event_name"]:
        case "SessionStart":
            return Moment(*at, starts=True, listens=True)
        case "BeforeAgent":  # Without a terminal, the briefing is put in front of the prompt.
            return Moment(*at, message("user", _HOOK_CONTEXT.sub("", given.get("prompt", ""))), listens=True)
        case "AfterTool":
            call = tool_call(given, given.get("tool_response"), True)
            if call["tool"] == "run_shell_command":
                call["ok"] &= not _FAILED.search(call["output"])
                call["output"] = _REPORT.sub("", call["output"])
            return Moment(*at, call, listens=True)
        case "AfterAgent":
            return Moment(*at, message("agent", given.get("prompt_response")))
        case "SessionEnd":
            return Moment(*at, ends=True)
    return None


def settings_file(project: bool) -> Path:
    return Path("" if project else os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini/settings.json")


def entry(command: str) -> Json:
    return {"hooks": [{"name": "emotrace", "type": "command", "command": command, "timeout": 10_000}]}
