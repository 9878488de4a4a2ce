"""What any agent's hook was told, in one shape."""

import json
from typing import Any, NamedTuple

Json = dict[str, Any]

# Where tools keep the text that the model reads, the first that is there.
_TEXT_FIELDS = ("llmContent", "output", "content", "text", "file", "result")
_EXIT_CODES = ("exitCode", "exit_code")


class Moment(NamedTuple):
    session: str
    folder: str
    # Without subject and session. `call` is the model's id for a tool call.
    event: Json | None = None
    # The model's context is new, so it needs the briefing.
    starts: bool = False
    ends: bool = False
    before_call: bool = False
    # Whether the agent passes this hook's answer to its model.
    listens: bool = False


def message(kind: str, text: object) -> Json | None:
    return {"kind": kind, "text": text} if isinstance(text, str) and text.strip() else None


def tool_call(given: Json, result: object, ok: bool | None, milliseconds: object = None) -> Json:
    """`ok` is what the agent says; a non-zero exit code or an error flag in the result overrides it."""
    fields = result if isinstance(result, dict) else {}
    failed = any(fields.get(name) for name in (*_EXIT_CODES, "error", "isError", "is_error"))
    return {
        "kind": "tool",
        "tool": given.get("tool_name") or "tool",
        "input": given.get("tool_input"),
        "output": _text(result),
        "ok": False if failed else ok,
        "duration": milliseconds / 1000 if isinstance(milliseconds, int | float) else None,
        "call": given.get("tool_use_id"),
        "thread": given.get("agent_id"),
        "model": given.get("model"),
    }


def _text(result: object) -> str:
    if result is None or isinstance(result, str):
        return result or ""
    if isinstance(result, list):
        return "\n".join(map(_text, result))
    if isinstance(result, dict):
        if "stdout" in result or "stderr" in result:
            return "\n".join(str(result[name]) for name in ("stdout", "stderr") if result.get(name))
        if name := next((name for name in _TEXT_FIELDS if result.get(name)), None):
            return _text(result[name])
        # An edit's result repeats the whole file, which the model is not shown.
        result = {name: value for name, value in result.items() if name != "originalFile"}
    return json.dumps(result, ensure_ascii=False)
