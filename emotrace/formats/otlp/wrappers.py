"""Take a tool's arguments and result out of the objects that frameworks wrap them in.

A wrapper holds ids that change at each call, so two equal calls would look different. It is known by
a key that only a framework would write, never by the framework's name.
"""

import ast
import re
from typing import Any

import orjson

from emotrace.formats.values import first, mapping, mappings, parsed

# An object with one of these is a wrapper, and holds the result under the first of the payloads.
_BOOKKEEPING = frozenset(
    (
        *("tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "raw_input", "kwargs"),
        *("is_error", "isError", "additional_kwargs"),
    )
)
_PAYLOADS = ("content", "blocks", "output", "outputs", "result", "raw_output", "response", "kwargs")
_ALONE = frozenset(("result", "output", "outputs"))
_DEEPEST = 8
# A LangChain message as `str` or `repr` writes it.
_PRINTED = re.compile(r"""(?:ToolMessage\()?content=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(.*)""", re.S)
_WRAPS_ARGUMENTS = re.compile(r'"(?:kwargs|input_str|tool_call(?:_id)?)"')
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}>")


def unwrap_result(result: object) -> tuple[Any, bool]:
    """What the model is shown, and whether a wrapper says that the call failed.

    >>> unwrap_result({"type": "tool", "data": {"content": "no", "tool_call_id": "c7", "status": "error"}})
    ('no', True)
    >>> unwrap_result('{"id": 7, "content": "a draft"}')
    ('{"id": 7, "content": "a draft"}', False)
    """
    failed = False
    for _ in range(_DEEPEST):
        fields = parsed(result)
        if isinstance(fields, str):
            text, flagged = _unquoted(fields)
            failed |= flagged
            if text is fields:
                break
            result = text
        elif isinstance(fields, dict) and (inner := _payload(fields)) is not None:
            failed |= fields.get("status") == "error" or first(fields, "is_error", "isError") is True
            failed |= bool(fields.get("error"))
            result = inner
        else:
            break
    return result, failed


def _payload(fields: dict[str, Any]) -> object:
    if not _BOOKKEEPING.isdisjoint(fields) or (len(fields) == 1 and not _ALONE.isdisjoint(fields)):
        return first(fields, *_PAYLOADS)
    if len(fields) == 2 and fields.get("type") == "tool":
        return fields.get("data")
    # LangGraph's Command: a change of state, with the message for the model in it.
    messages = mappings(mapping(fields.get("update")).get("messages"))
    return messages[-1] if messages else None


def _unquoted(text: str) -> tuple[str, bool]:
    try:
        if text.startswith('"') and text.endswith('"'):
            return orjson.loads(text), False
        if (printed := _PRINTED.match(text)) and "tool_call_id=" in printed[2]:
            return ast.literal_eval(printed[1]), "status='error'" in printed[2]
    except (ValueError, SyntaxError):
        pass
    return text, False


def unwrap_arguments(arguments: object) -> Any:
    """What the model asked for, without what the framework passed along with it.

    >>> unwrap_arguments('{"args": [], "kwargs": {"day": 14, "ctx": "<Context object at 0x7f309e05>"}}')
    {'day': 14}
    """
    if isinstance(arguments, str) and not _WRAPS_ARGUMENTS.search(arguments):
        return arguments
    fields = parsed(arguments)
    if not isinstance(fields, dict):
        return arguments
    if "input_str" in fields:
        inner = first(fields, "inputs", "input_str")
    elif fields.get("type") == "tool_call" and "args" in fields:
        inner = fields["args"]
    elif isinstance(named := fields.get("kwargs"), dict) and ("args" in fields or len(fields) == 1):
        given = fields.get("args")
        inner = {"args": given} | named if given else named
    elif "tool_call_id" in fields:
        inner = fields
    else:
        return arguments
    if not isinstance(inner, dict):
        return inner
    return {
        name: value
        for name, value in inner.items()
        if name != "tool_call_id" and not (isinstance(value, str) and _ADDRESS.search(value))
    }
