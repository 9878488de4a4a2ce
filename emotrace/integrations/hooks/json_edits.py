"""Adding to and removing from a JSON text in place, so that its layout and comments stay as they were."""

import json
import re
from typing import Any, NamedTuple

Path = tuple[str | int, ...]

_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/|\A\ufeff)', re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    name: str | int
    start: int
    value: int
    end: int


def parse(text: str) -> Any:
    return json.loads(_blanked(text))


def add(text: str, path: Path, value: object, name: str | None = None) -> str:
    """`text` with `value` last in the array at `path`, or under `name` in the object there."""
    opening, members = _container(text, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = match[1] if (match := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    margin = newline + unit * (len(path) + 1)
    written = ("" if name is None else f"{json.dumps(name)}: ") + json.dumps(value, indent=unit)
    added = margin + written.replace("\n", margin)
    if members:
        return f"{text[: members[-1].end]},{added}{text[members[-1].end :]}"
    return f"{text[: opening + 1]}{added}{newline}{unit * len(path)}{text[opening + 1 :]}"


def remove(text: str, path: Path) -> str:
    """`text` without the member at `path`. It undoes `add`."""
    opening, members = _container(text, path[:-1])
    index = max(i for i, member in enumerate(members) if member.name == path[-1])
    member, blank = members[index], _blanked(text)
    if index:
        comma = blank.index(",", members[index - 1].end)
        return text[:comma] + _comments(text[comma + 1 : member.start]) + text[member.end :]
    if members[1:]:
        comma = blank.index(",", member.end)
        return text[: member.start] + text[member.end : comma] + text[comma + 1 :].lstrip()
    before, after = text[opening + 1 : member.start], text[member.end :]
    return text[: opening + 1] + _comments(before) + re.sub(r"\A\r?\n[ \t]*", "", after)


def _comments(gap: str) -> str:
    return gap if gap.strip() else ""


def _blanked(text: str) -> str:
    """With spaces for comments, so that positions stay the same."""
    return _COMMENT.sub(lambda match: re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0], text)


def _container(text: str, path: Path) -> tuple[int, list[_Member]]:
    blank = _blanked(text)
    opening = _skip(blank, 0)
    for name in path:
        opening = [member for member in _members(blank, opening) if member.name == name][-1].value
    return opening, _members(blank, opening)


def _members(blank: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    start = _skip(blank, opening + 1)
    while blank[start] not in "]}":
        name, after = _decode(blank, start) if blank[opening] == "{" else (len(members), start)
        value = _skip(blank, after)
        members.append(_Member(name, start, value, _decode(blank, value)[1]))
        start = _skip(blank, members[-1].end)
    return members


def _skip(blank: str, position: int) -> int:
    gap = _GAP.match(blank, position)
    return gap.end() if gap else position
