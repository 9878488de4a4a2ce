"""Claude Code's hooks."""

import os
from pathlib import Path

from emotrace.integrations.hooks.moments import Json, Moment, message, tool_call

EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd")
# It ignores a stop that follows a failed call, so the stop is said again before the next call.
STOP_EVENT = "PreToolUse"


def read(given: Json) -> Moment | None:
    # `cwd` follows the agent's own `cd`.
    at = given["session_id"], os.environ.get("CLAUDE_PROJECT_DIR") or given.get("cwd", "")
    took = given.get("duration_ms")
    match given["hook_event_name"]:
        case "SessionStart":
            return Moment(*at, starts=True, listens=True)
        case "UserPromptSubmit":
            return Moment(*at, message("user", given.get("prompt")), listens=True)
        case "PreToolUse":
            return Moment(*at, before_call=True)
        case "PostToolUse":
            return Moment(*at, tool_call(given, given.get("tool_response"), True, took), listens=True)
        case "PostToolUseFailure" if not given.get("is_interrupt"):
            return Moment(*at, tool_call(given, given.get("error"), False, took), listens=True)
        case "Stop":
            return Moment(*at, message("agent", given.get("last_assistant_message")))
        case "SessionEnd":
            return Moment(*at, ends=True)
    return None


def answer(given: Json, text: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": given["hook_event_name"], "additionalContext": text}}


def stop(given: Json, reason: str) -> Json:
    ending = {"continue": False, "stopReason": reason}
    if given["hook_event_name"] != STOP_EVENT:
        return ending
    refusal = {"hookEventName": STOP_EVENT, "permissionDecision": "deny", "permissionDecisionReason": reason}
    return ending | {"hookSpecificOutput": refusal}


def settings_file(project: bool) -> Path:
    """A project's is the file that is not committed, since the command holds a path on this machine."""
    if project:
        return Path(".claude/settings.local.json")
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")


def entry(command: str) -> Json:
    return {"hooks": [{"type": "command", "command": command, "timeout": 10}]}
