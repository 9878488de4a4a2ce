"""Look into other tools' data, in which any field may be missing or of another type."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

from emotrace.schemas.checking import BadEvent, load_json, well_formed

_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>@-Z\\-_])")
_ERROR = re.compile(
    r"\s*(?:<tool_use_error>|\w*(?:error|exception)\s*:|error (?:executing|calling|running) )", re.I
)
# A call that a person stopped or refused, or that waits for approval, did not fail.
_STOPPED = re.compile(
    r"\s*(?:<tool_use_error>)?(?:The user doesn't want to (?:proceed|take this action)"
    r"|\[(?:Request interrupted by user|Tool call did not complete|Operation Cancelled\])|Interrupted by user"
    r"|(?:exec command |patch )?(?:rejected|aborted) by user|(?:Command |Operation )?aborted\s*\Z"
    r"|Skipped due to queued user message|Command was cancelled by user|GraphInterrupt\b)"
)
_IMAGES = ("image", "image_url", "input_image", "output_image", "image_asset_pointer", "computer_screenshot")
_FILES = ("document", "audio", "input_audio", "input_file")
_WORDS = ("text", "content", "title", "name", "description", "page_content")
_ABOUT = ("id", "cache_control")
_DIGITS_AS_LETTERS = str.maketrans("0123456789abcdef", "ghijklmnopqrstuv")


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def label(value: object) -> str:
    """A name or an id, which some tools write as a number."""
    if type(value) is str:
        return well_formed(value.strip())
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return well_formed(str(value).strip()) if isinstance(value, str | int | float) else ""


def keyword(value: object) -> str:
    """A role or a type, however it was typed.

    >>> keyword(" User. ")
    'user'
    """
    return unicodedata.normalize("NFKC", label(value)).strip().lower().removesuffix(".")


def number(value: object) -> float | None:
    try:
        return float(value) if isinstance(value, str | int | float) and math.isfinite(float(value)) else None
    except (ValueError, OverflowError):
        return None


def first(fields: Mapping[str, Any], *names: str) -> Any:
    """The value of the first of `names` that is there."""
    for name in names:
        if (value := fields.get(name)) is not None:
            return value
    return None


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
    if result is None:
        return {"ok": ok}
    output = plain(text_of(result)) if result != [] else "[]"
    return {"output": output, "ok": None if _STOPPED.match(output) else False if _ERROR.match(output) else ok}


def text_of(content: object) -> str:
    """Text as it is, content blocks joined, and anything else as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(attachment(block) or _is_text(block) for block in content):
        return "\n".join(attachment(block) or str(block["text"]) for block in content)
    return attachment(content) or json.dumps(
        content, ensure_ascii=False, sort_keys=True, separators=(",", ":")
    )


def attachment(value: object) -> str:
    """A short mark for a block of media, which differs when the content does; "" for any other value.

    Its digest has no digits, because the detector takes numbers and hexadecimal ids for noise.
    """
    block = mapping(value)
    kind = first(block, "type", "content_type")
    if inline := mapping(first(block, "inlineData", "inline_data")):
        block, kind = (
            inline,
            "image" if "image" in label(first(inline, "mimeType", "mime_type")) else "document",
        )
    # A search result may call itself an image or a document, and its words must stay.
    if kind not in _IMAGES + _FILES or any(isinstance(block.get(name), str) for name in _WORDS):
        return ""
    content = json.dumps({key: item for key, item in block.items() if key not in _ABOUT}, sort_keys=True)
    digest = blake2b(content.encode(), digest_size=6).hexdigest().translate(_DIGITS_AS_LETTERS)
    return f"[{'image' if kind in _IMAGES else 'file'} {digest}]"


def exited(output: object, code: float | None) -> tuple[str, bool | None]:
    """A command's output, and whether it worked. One that fails without a word gets its code as output."""
    text = text_of(output)
    return f"Exit code {code:g}" if code and not text.strip() else text, None if code is None else not code


def _is_text(value: object) -> bool:
    block = mapping(value)
    return "text" in block and label(block.get("type", "text" if len(block) == 1 else "")).endswith("text")
