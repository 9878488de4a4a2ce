"""Rewrite the messages of LangChain, Bedrock and the Vercel AI SDK in the shape of the GenAI conventions."""

from typing import Any

from emotrace.formats.values import first, label, mapping

_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant", "tool": "tool"}


def with_role(message: dict[str, Any]) -> dict[str, Any]:
    """LangChain gives a message's role as its type, and serialises its fields one level down."""
    if "role" in message:
        return message
    fields = mapping(first(message, "kwargs", "data")) or message
    role = _LANGCHAIN_ROLES.get(label(fields.get("type")))
    return fields | {"role": role, "is_error": fields.get("status") == "error" or None} if role else message


def standard_message(message: dict[str, Any]) -> dict[str, Any]:
    parts = first(message, "parts", "content")
    if not isinstance(parts, list):
        return message
    return message | {"parts": [_standard_part(part) if isinstance(part, dict) else part for part in parts]}


def _standard_part(part: dict[str, Any]) -> dict[str, Any]:
    kind = part.get("type")
    if kind is None:
        if isinstance(use := part.get("toolUse"), dict):
            return _call(use.get("toolUseId"), use.get("name"), use.get("input"))
        if isinstance(result := part.get("toolResult"), dict):
            return _response(result.get("toolUseId"), None, result)
    elif kind == "tool-call":
        return _call(part.get("toolCallId"), part.get("toolName"), first(part, "input", "args"))
    elif kind == "tool-result":
        output = mapping(part.get("output"))
        failed = part.get("isError") is True or label(output.get("type")).startswith("error")
        value = output["value"] if "value" in output else first(part, "output", "result")
        return _response(part.get("toolCallId"), part.get("toolName"), value) | {"is_error": failed or None}
    elif kind == "server_tool_call" and kind in part:
        return _call(part.get("id"), part.get("name") or mapping(part[kind]).get("type"), part[kind])
    elif kind == "server_tool_call_response" and kind in part:
        return _response(part.get("id"), None, part[kind])
    return part


def _call(id: object, name: object, arguments: object) -> dict[str, Any]:
    return {"type": "tool_call", "id": id, "name": name, "arguments": arguments}


def _response(id: object, name: object, response: object) -> dict[str, Any]:
    return {"type": "tool_call_response", "id": id, "name": name, "response": response}
