"""Look into other tools' data, in which any field may be missing or of another type."""

import json
import math
import re
from typing import Any

from emotrace.schemas.checking import BadEvent, load_json, well_formed

_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>@-Z\\-_])")
_ERROR = re.compile(
    r"\s*(?:<tool_use_error>|\w*(?:error|exception)\s*:|error (?:executing|calling|running) )", re.I
)


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def label(value: object) -> str:
    """A name or an id, which some tools write as a number."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return well_formed(str(value).strip()) if isinstance(value, str | int | float) else ""


def number(value: object) -> float | None:
    try:
        return float(value) if isinstance(value, str | int | float) and math.isfinite(float(value)) else None
    except (ValueError, OverflowError):
        return None


def first(fields: dict[str, Any], *names: str) -> Any:
    """The value of the first of `names` that is there."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def parsed(value: object) -> Any:
    """The object or array that `value` holds as JSON text; otherwise `value` itself."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return load_json(value)
        except BadEvent:
            pass
    return value


def plain(text: str) -> str:
    """Without a terminal's colours and cursor movements."""
    return _ANSI.sub("", text) if "\x1b" in text else text


def tool_result(result: object, ok: bool | None) -> dict[str, Any]:
    """A step's `output` and `ok`. A result that declares itself an error is one, whatever its flag says.

    >>> tool_result({"content": [{"type": "text", "text": "no such pod"}], "isError": True}, None)
    {'output': 'no such pod', 'ok': False}
    """
    fields = mapping(parsed(result))
    declared = fields.get("status") == "error" or label(fields.get("type")).endswith("tool_result_error")
    if declared or fields.get("error") or fields.get("isError") is True:
        ok = False
    # MCP and LangChain wrap the text that the model sees.
    if "content" in fields and ("isError" in fields or fields.get("type") == "tool"):
        result = fields["content"]
    if isinstance(result, list) and result and all(map(_is_block, result)):
        result = "\n".join(str(block.get("text", "[image]")) for block in result)
    if result is None:
        return {"ok": ok}
    if not isinstance(result, str):
        result = json.dumps(result, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    output = plain(result)
    return {"output": output, "ok": False if _ERROR.match(output) else ok}


def _is_block(value: object) -> bool:
    block = mapping(value)
    kind = label(block.get("type", "text" if len(block) == 1 else ""))
    return kind.endswith("image") or (kind.endswith("text") and "text" in block)
