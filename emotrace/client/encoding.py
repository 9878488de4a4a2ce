"""Turn whatever an agent hands over into JSON, at once, so that later changes to it are not seen."""

import uuid
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from typing import Any

import msgspec
import orjson

from emotrace.schemas import limits
from emotrace.schemas.checking import clip, well_formed
from emotrace.schemas.events import Event

# Leaves room for the levels that an event and a batch add.
_DEPTH = limits.NESTING // 2


def encode_event(event: object) -> bytes:
    """The event with an id, so that sending it again adds nothing. The server judges the rest."""
    if isinstance(event, Event):
        event = {"text": ""} | msgspec.to_builtins(event)
    if not isinstance(event, Mapping):
        return encode(event)
    copy = dict(event)
    if copy.get("id") in (None, ""):
        copy["id"] = uuid.uuid4().hex
    for name in ("input", "output"):
        if copy.get(name) is not None:
            copy[name] = tool_text(copy[name])
    return encode(copy)


def tool_text(value: object) -> str:
    """A tool's input or output as the server would keep it, so that a huge one is not sent whole."""
    if isinstance(value, bytes | bytearray | BaseException):
        value = _simplify(value)
    return clip(value if isinstance(value, str) else encode(value).decode(), limits.TOOL_CHARS)


def encode(value: object) -> bytes:
    """JSON for any value: NaN becomes null, and an object that has no JSON form becomes its text."""
    try:
        return orjson.dumps(value, default=_simplify, option=orjson.OPT_NON_STR_KEYS)
    except TypeError:
        return orjson.dumps(_encodable(value, ()))


def _simplify(value: Any) -> object:
    """One step from an object towards JSON's own types."""
    try:
        if isinstance(value, bytes | bytearray):
            return value.decode(errors="replace")
        if isinstance(value, BaseException):
            return f"{type(value).__name__}: {value}".removesuffix(": ")
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, Set):
            return sorted(value, key=repr)
        if isinstance(value, tuple):
            return list(value)
        if isinstance(value, msgspec.Struct):
            return msgspec.to_builtins(value)
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        for method in ("model_dump", "tolist"):  # pydantic; numpy and torch
            if hasattr(type(value), method):
                return getattr(value, method)()
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"


def _encodable(value: object, within: tuple[int, ...]) -> object:
    """The slow path, for lone surrogates, cycles, deep nesting, huge integers and odd keys."""
    if isinstance(value, str):
        return well_formed(str.__str__(value))
    if isinstance(value, float):
        return float(value)
    if value is None or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if id(value) in within or len(within) >= _DEPTH:
        return "…"
    within = (*within, id(value))
    if isinstance(value, dict):
        return {well_formed(str(key)): _encodable(item, within) for key, item in value.items()}
    if isinstance(value, list):
        return [_encodable(item, within) for item in value]
    return _encodable(_simplify(value), within)
