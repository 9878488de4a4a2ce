"""Turn outside data into an `Event`, or say what is wrong with it."""

import json
import math
import uuid
from collections.abc import Callable, Iterable
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec
import orjson

from emotrace.errors import EmotraceError
from emotrace.schemas import events, limits
from emotrace.schemas.events import SIGNALS, Affect, Context, Event, Usage
from emotrace.schemas.stored.memories import NARRATIVE
from emotrace.schemas.times import parse_time
from emotrace.schemas.usage import read_usage

# Producers used these names freely before they were fields, so a value that does not fit stays in `metadata`.
ADDED_FIELDS = ("thread", "model", "usage", "cost")


class BadEvent(EmotraceError):
    """The message gives the field and the cause; the caller adds the position."""


def load_json(data: bytes | str) -> Any:
    """Parse JSON, letting NaN and lone surrogates through so that they cost one event at most."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        try:
            return json.loads(data, strict=False)
        except RecursionError:
            raise BadEvent(f"the JSON is nested more than {limits.NESTING} deep") from None
        except ValueError as error:
            raise BadEvent(f"not valid JSON: {error}") from None


def check_event(raw: object) -> Event:
    """Null fields count as absent, and unknown ones are kept in `metadata`.

    >>> check_event({"subject": "a", "session": 7, "kind": "Tool", "tool": "ls", "input": {"a": 1}}).input
    '{"a":1}'
    """
    if not isinstance(raw, dict):
        raise BadEvent(f"an event is a JSON object, and this is {_show(raw)}")
    fields: dict[str, Any] = {}
    unknown: dict[str, Any] = {}
    for name, value in raw.items():
        if value is None:
            continue
        if name not in _FIELDS:
            unknown[name] = value
            continue
        try:
            fields[name] = _field(name, value)
        except BadEvent:
            if name not in ADDED_FIELDS:
                raise
            unknown[name] = value
    if usage := fields.get("usage"):
        fields.setdefault("tokens", min(usage.input + usage.output, 10**12))
    if unknown:
        fields["metadata"] = _field("metadata", unknown | fields.get("metadata", {}))
    for name in ("subject", "session", "kind", _NEEDS.get(fields.get("kind", ""), "kind")):
        if name not in fields:
            hint = f"; add one of {', '.join(_CHOICES[name])}" if name in _CHOICES else "; add it"
            raise BadEvent(f'"{name}" is missing{hint}')
    event = Event(**fields)
    may_be_large = event.logprobs or event.metadata or event.activations or len(event.text) > 50_000
    if may_be_large and len(msgspec.json.encode(event)) > limits.EVENT_BYTES:
        raise BadEvent(f"the event is over {limits.EVENT_BYTES:,} bytes; split its text or drop its logprobs")
    return event


def check_events(raws: Iterable[object]) -> tuple[list[Event], list[dict[str, Any]]]:
    """The good events, each with an id, and why each other was rejected. A `BadEvent` stands for itself."""
    good, rejected = [], []
    for index, raw in enumerate(raws):
        try:
            if isinstance(raw, BadEvent):
                raise raw
            event = check_event(raw)
        except BadEvent as error:
            rejected.append({"index": index, "reason": str(error)})
            continue
        event.id = event.id or uuid.uuid4().hex
        good.append(event)
    return good, rejected


def event_schema() -> dict[str, Any]:
    """JSON Schema, with no references, for the OpenAPI page."""
    _, structs = msgspec.json.schema_components([Event], ref_template="{name}")

    def inline(node: Any) -> Any:
        if isinstance(node, dict):
            return (
                inline(structs[node["$ref"]]) if "$ref" in node else {k: inline(v) for k, v in node.items()}
            )
        return [inline(item) for item in node] if isinstance(node, list) else node

    return dict(inline(structs["Event"]))


def well_formed(text: str) -> str:
    """`text` with U+FFFD in place of each lone surrogate."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    r"""Users' text with nothing in it that a terminal would obey.

    >>> printable("a\x1b[2Jb")
    'a\\x1b[2Jb'
    """
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def clip(text: str, most: int) -> str:
    """At most `most` characters: the head and the tail, and a note of what was left out."""
    if len(text) <= most:
        return text
    half = (most - 48) // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def _field(name: str, value: object) -> Any:
    try:
        return _FIELDS[name](value)
    except (ValueError, OverflowError) as error:
        raise BadEvent(f'"{name}" {error}; got {_show(value)}') from None


def _show(value: object) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "an array"
    shown = json.dumps(value, default=str)
    return shown if len(shown) <= 60 else shown[:57] + "..."


def _label(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise ValueError("must be text")
    if len(value) > limits.NAME_CHARS:
        raise ValueError(f"is over {limits.NAME_CHARS} characters")
    return well_formed(value)


def _name(value: object) -> str:
    if not (name := _label(value)).strip():
        raise ValueError("must not be empty")
    return name


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text")
    return well_formed(clip(value, limits.TEXT_CHARS))


def _payload(value: object) -> str:
    text = value if isinstance(value, str) else orjson.dumps(plain(value)).decode()
    return well_formed(clip(text, limits.TOOL_CHARS))


def plain(value: object, depth: int = 0) -> Any:
    """A copy that any JSON or MessagePack encoder takes."""
    if depth > limits.NESTING:
        raise ValueError(f"is nested more than {limits.NESTING} deep")
    if isinstance(value, dict):
        return {well_formed(str(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return well_formed(str(value))


def _object(value: object) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise ValueError("must be an object")
    return {key: item for key, item in value.items() if item is not None}


def _metadata(value: object) -> Any:
    metadata = plain(_object(value))
    if len(orjson.dumps(metadata)) > limits.METADATA_BYTES:
        raise ValueError(f"is over {limits.METADATA_BYTES:,} bytes, unknown fields included")
    return metadata


def _flag(value: object) -> bool:
    if value not in (True, False):
        raise ValueError("must be true or false")
    return bool(value)


def _number(value: object, low: float, high: float, part: str = "") -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise ValueError(f"{part}must be a number from {low:g} to {high:g}")
    return float(value)


def _choice(name: str) -> Callable[[object], str]:
    def check(value: object) -> str:
        word = value.strip().lower() if isinstance(value, str) else ""
        if word not in _CHOICES[name]:
            raise ValueError(f"must be one of {', '.join(_CHOICES[name])}")
        return word

    return check


def _parts(value: object, names: tuple[str, ...]) -> dict[str, Any]:
    parts = _object(value)
    for key in parts:
        if key not in names:
            raise ValueError(f"has {_show(key)}, which is none of {', '.join(names)}")
    return parts


def _context(value: object) -> Context:
    # Producers put more in a context than we rank by, and that is no reason to refuse the event.
    parts = _object(value)
    return Context(*(_label(parts.get(name, "")) for name in Context.__struct_fields__))


def _affect(value: object) -> Affect | None:
    parts = _parts(value, Affect.__struct_fields__)
    return Affect(**{key: _number(item, -1, 1, f"{key} ") for key, item in parts.items()}) if parts else None


def _signals(value: object) -> dict[str, float]:
    return {
        key: float(item) if isinstance(item, bool) else _number(item, 0, 1e12, f"{key} ")
        for key, item in _parts(value, SIGNALS).items()
    }


def _logprobs(value: object) -> list[float]:
    if not isinstance(value, list) or len(value) > limits.LOGPROBS:
        raise ValueError(f"must be an array of at most {limits.LOGPROBS:,} log-probabilities")
    numbers = [item.get("logprob") if isinstance(item, dict) else item for item in value]
    # Servers round a certain token to slightly above zero, and an impossible one to -inf.
    return [max(-100.0, min(0.0, _number(item, -math.inf, 0.01, "items "))) for item in numbers]


def _activations(value: object) -> dict[str, float]:
    scores = _object(value)
    if len(scores) > limits.ACTIVATIONS:
        raise ValueError(f"has over {limits.ACTIVATIONS} emotions")
    return {_name(key).lower(): _number(item, -1e6, 1e6, "scores ") for key, item in scores.items()}


def _usage(value: object) -> Usage:
    if (usage := read_usage(value)) is None:
        raise ValueError("must be an object with counts of input and output tokens")
    return usage


def _check_of(name: str) -> Callable[[object], Any]:
    if name in _CHOICES:
        return _choice(name)
    if _TYPES[name] in _CHECKS:
        return _CHECKS[_TYPES[name]]
    number, bounds = get_args(_TYPES[name])
    return lambda value: number(_number(value, bounds.ge, bounds.le))


_TYPES = {
    name: get_args(hint)[0] if type(None) in get_args(hint) else hint
    for name, hint in get_type_hints(Event, include_extras=True).items()
}
_CHOICES: dict[str, tuple[str, ...]] = {
    name: get_args(hint) for name, hint in _TYPES.items() if get_origin(hint) is Literal
} | {"narrative": NARRATIVE}
_NEEDS = {"user": "text", "agent": "text", "note": "text", "tool": "tool", "outcome": "outcome"}
_CHECKS: dict[object, Callable[[object], Any]] = {
    str: _label,
    bool: _flag,
    events.Name: _name,
    events.Text: _text,
    events.Keyword: lambda value: _label(value).strip().lower(),
    events.Payload: _payload,
    events.Time: parse_time,
    events.Signals: _signals,
    Context: _context,
    Affect: _affect,
    Usage: _usage,
    list[float]: _logprobs,
    dict[str, float]: _activations,
    dict[str, Any]: _metadata,
}
_FIELDS = {name: _check_of(name) for name in _TYPES}
