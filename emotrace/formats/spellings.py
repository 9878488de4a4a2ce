"""Our fields as people and spreadsheets write them: other letter case, numbers as text, local dates."""

import calendar
import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from emotrace.formats.values import parsed
from emotrace.schemas.checking import BadEvent
from emotrace.schemas.events import SIGNALS, Affect, Context, Event
from emotrace.schemas.times import parse_time

FIELDS = frozenset(Event.__struct_fields__)
# How people, spreadsheets, databases, pandas and R write that there is no value.
MISSING = frozenset(
    {"n/a", "N/A", "N/a", "n.a.", "#N/A", "NA", "na", "<NA>", "NaN", "nan", "NaT", "\\N", "-", "--", "–", "—"}
    | {"null", "NULL", "Null", "(null)", "None", "none", "nil", "undefined"}
)
# Parts of an object that may stand as columns of their own.
_PARENTS = (
    dict.fromkeys(Context.__struct_fields__, "context")
    | dict.fromkeys(Affect.__struct_fields__, "affect")
    | dict.fromkeys(SIGNALS, "signals")
)
_OBJECTS = ("context", "affect", "signals", "activations", "usage", "metadata")
_FLAGS = dict.fromkeys(("true", "yes", "y", "t", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "n", "f", "0", "0.0"), False
)
_NUMERIC_DATE = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d{2})\b")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.'])\d{3}(\1\d{3})*")


def field_name(key: str) -> str:
    """
    >>> field_name(" Task Type ")
    'task_type'
    """
    return re.sub(r"[\s-]+", "_", _normal(key))


def respell(raw: dict[str, Any]) -> dict[str, Any]:
    """`raw` as `check_event` takes it. Raises `BadEvent` for a value that can be read two ways."""
    fields: dict[str, Any] = {}
    parts: dict[str, dict[str, Any]] = {}
    for key, value in raw.items():
        name = field_name(key)
        parent, _, part = name.partition(".")
        if name in _PARENTS:
            parent, part = _PARENTS[name], name
        if name in _OBJECTS and isinstance(whole := parsed(value), dict):
            parts.setdefault(name, {}).update(whole)
        elif part and parent in _OBJECTS:
            parts.setdefault(parent, {})[part] = value
        elif name in FIELDS:
            fields[name] = _read(name, value, _READERS.get(name))
        else:
            fields[key] = value
    for parent, values in parts.items():
        if parent not in ("context", "metadata"):
            read = _count if parent == "usage" else _decimal
            values = {field_name(part): _read(part, value, read) for part, value in values.items()}
        fields.setdefault(parent, values)
    return fields


def read_time(value: object) -> float:
    """ISO 8601 or an epoch, or any other spelling that has one meaning.

    >>> read_time("25/12/2026 10:00") == read_time("Dec 25, 2026 10:00 AM")
    True
    """
    try:
        return parse_time(value)
    except ValueError:
        if not isinstance(value, str):
            raise
    from dateutil import parser

    text = unicodedata.normalize("NFKC", value).strip()
    if re.fullmatch(r"\d+([.,]\d+)?(e\+?\d+)?", text, re.I):
        return parse_time(float(text.replace(",", ".")))
    day_first = False
    if date := _NUMERIC_DATE.match(text):
        one, other = int(date[1]), int(date[3])
        day_first = date[2] == "." or one > 12
        if not day_first and one != other and 1 <= min(one, other) <= max(one, other) <= 12:
            months = " or ".join(calendar.month_name[month] for month in (one, other))
            raise ValueError(f"may be {months}; write it as year-month-day, such as 2026-04-03")
    try:
        # Two defaults show whether the year, month or day was made up.
        moments = {
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
        (moment,) = moments
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, ArithmeticError):
        raise ValueError("is not a whole date with a clear zone; write it as 2026-04-03T12:00:00Z") from None


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("abbreviations such as CST name several zones")
    return offset


def _read(name: str, value: object, read: Callable[[str], Any] | None) -> Any:
    if read is None or not isinstance(value, str):
        return value
    try:
        return read(value) if value.strip() and value.strip() not in MISSING else None
    except ValueError as error:
        raise BadEvent(f'"{name}" is {ascii(value[:60]).replace(chr(39), chr(34))}, which {error}') from None


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower()


def _keyword(text: str) -> str:
    return _normal(text).removesuffix(".")


def _decimal(text: str) -> float:
    digits = _normal(text).replace("−", "-").replace(" ", "")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"may be {digits.replace(',', '.')} or {digits.replace(',', '')}; write one of them")
    if "," in digits and "." in digits:
        digits = digits.replace("," if digits.rfind(",") < digits.rfind(".") else ".", "")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number; write it as 12.5, or leave it out") from None


def _count(text: str) -> float:
    return _decimal(re.sub(r"\D", "", text) if _THOUSANDS.fullmatch(text.strip()) else text)


def _dollars(text: str) -> float | str:
    try:
        return _decimal(text.strip(" $"))
    except ValueError:
        return text


_READERS: dict[str, Callable[[str], Any]] = {
    "kind": _keyword,
    "outcome": _keyword,
    "narrative": _keyword,
    "time": read_time,
    "ok": lambda text: _FLAGS.get(_keyword(text), text),
    "imported": lambda text: _FLAGS.get(_keyword(text), text),
    "duration": lambda text: _decimal(re.sub(r"(?<=[\d\s])(s|secs?|seconds?)\s*$", "", text)),
    "importance": _decimal,
    "tokens": _count,
    "cost": _dollars,
    "logprobs": parsed,
}
