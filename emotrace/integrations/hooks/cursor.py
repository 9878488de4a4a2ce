"""Cursor's hooks. None that follows a tool call can end a run, so a stop is told to the model."""

import json
from contextlib import suppress
from pathlib import Path

from emotrace.integrations.hooks.moments import Json, Moment, message, tool_call

EVENTS = (
    "sessionStart",
    "beforeSubmitPrompt",
    "postToolUse",
    "postToolUseFailure",
    "afterAgentResponse",
    "sessionEnd",
)
# What a new settings file must hold.
EMPTY_SETTINGS = '{\n  "version": 1\n}\n'


def read(given: Json) -> Moment | None:
    roots = given.get("workspace_roots") or [given.get("cwd", "")]
    at, took = (given.get("conversation_id") or given["session_id"], roots[0]), given.get("duration")
    match given["hook_event_name"]:
        case "sessionStart":
            return Moment(*at, starts=True, listens=True)
        case "beforeSubmitPrompt":
            return Moment(*at, message("user", given.get("prompt")))
        case "postToolUse":
            result = given.get("tool_output", "")
            with suppress(TypeError, ValueError):
                result = json.loads(result)
            return Moment(*at, tool_call(given, result, True, took), listens=True)
        case "postToolUseFailure" if not given.get("is_interrupt"):
            return Moment(*at, tool_call(given, given.get("error_message"), False, took), listens=True)
        case "afterAgentResponse":
            return Moment(*at, message("agent", given.get("text")))
        case "sessionEnd":
            return Moment(*at, ends=True)
    return None


def answer(given: Json, text: str) -> Json:
    return {"additional_context": text}


def stop(given: Json, reason: str) -> Json:
    return answer(given, f"{reason}\nMake no more tool calls, and tell the user why.")


def settings_file(project: bool) -> Path:
    return Path("" if project else Path.home(), ".cursor/hooks.json")


def entry(command: str) -> Json:
    return {"command": command, "timeout": 10}
