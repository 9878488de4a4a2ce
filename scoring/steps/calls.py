"""Read what a call's arguments say about its purpose."""

import re
from functools import lru_cache
from typing import Literal

KEPT_CHARS = 240

_WORDS = re.compile(r"""[^\s"',:{}()\[\]]+""")
_PATH = re.compile(r"\w/\w|\w\.[a-z]\w{0,3}$")
_SLEEP = re.compile(
    r"\b(?:sleep|wait)[a-z_]{0,12}\W{1,4}(?:[a-z_]{1,16}\W{1,4})?(\d{1,7})(ms?\b)?", re.IGNORECASE
)
_MILLISECONDS = re.compile(r"(?:[\W\d_]ms|Ms)\b|[mM]illis")
_BEFORE_VERB = r'(?:\{\s*"(?:command|cmd|query|sql)":\s*")?\s*'
_WRITE = re.compile(
    rf"{_BEFORE_VERB}(?:insert into|update \S+ set|delete from|create|alter|drop) ", re.IGNORECASE
)
_CREATES = re.compile(r'\b(?:create|comment|submit|POST)\b(?!["_-]:)')
_GROUNDWORK = re.compile(
    rf"{_BEFORE_VERB}(?:show|desc|describe|pragma|explain|ls|list|cat|head|tail|pwd|cd|which|help|man"
    r"|find|glob|grep|rg|search|read|view|open|get|inspect|think"
    r"|edit|write|patch|str_replace|apply_patch|todo)(?![a-z])",
    re.IGNORECASE,
)
_PAGING = re.compile(r"page|offset|cursor|start|skip|after|limit|token|query|command|sql", re.IGNORECASE)
_DIGIT = re.compile(r"\d")

Purpose = Literal["changes", "searches", "polls", ""]
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PURPOSES: dict[Purpose, re.Pattern[str]] = {
    "changes": re.compile(
        r"edit|write|update|upsert|insert|create|delete|remove|replace|patch|put|set|add|append|move|rename"
        r"|copy|save|send|upload|assign|mark|close|think|notify|invite"
    ),
    "searches": re.compile(r"search|lookup|retriev(?:e|er|al)|wikipedia"),
    "polls": re.compile(r"status|poll|check|health|progress|watch|monitor"),
}
# Later in a name, these are nouns.
_CHANGES_IF_FIRST = {
    "post", "book", "submit", "schedule", "pay", "charge", "refund", "publish", "reply", "place", "reserve",
    "register", "enqueue", "transfer", "comment",
}  # fmt: skip
_ADVANCES = {"next", "pop", "dequeue", "claim", "receive", "scroll", "move", "step", "increment"}


def name_words(name: str) -> list[str]:
    return [word.lower() for word in _NAME_PARTS.findall(name)]


@lru_cache(maxsize=1024)
def purpose(tool: str) -> Purpose:
    """What a tool's name says that it does. Earlier purposes win, so `search_replace` changes things.

    >>> purpose("mcp__crm__updateStatus"), purpose("WebSearch"), purpose("job_status"), purpose("shell")
    ('changes', 'searches', 'polls', '')
    """
    words = name_words(tool.rpartition("__")[2])
    if words and words[0] in _CHANGES_IF_FIRST:
        return "changes"
    return next((name for name, verbs in _PURPOSES.items() if any(map(verbs.fullmatch, words))), "")


@lru_cache(maxsize=1024)
def advances(tool: str) -> bool:
    """Whether a tool's name says that each call takes the next item."""
    return not _ADVANCES.isdisjoint(name_words(tool))


def rewords(earlier: str, later: str) -> bool:
    """Whether `later` is another try at `earlier`, and not the same operation on the next item.

    >>> rewords("grep -r key src", "grep -r -i key src"), rewords("touch a", "touch b")
    (True, False)
    """
    before, after = _WORDS.findall(earlier), _WORDS.findall(later[:KEPT_CHARS])
    dropped, added = set(before) - set(after), set(after) - set(before)
    if before == after or _swaps_path(dropped, added) or _swaps_value(dropped, added):
        return False
    if len(before) == len(after) and added and not any(word.startswith("-") for word in added | dropped):
        return False
    kept = len(set(before) - dropped)
    return kept >= 3 and kept > min(len(dropped), len(added))


def moves_to_another_file(earlier: str, later: str) -> bool:
    before, after = set(_WORDS.findall(earlier)), set(_WORDS.findall(later[:KEPT_CHARS]))
    return _swaps_path(before - after, after - before)


def moves_to_another_record(earlier: str, later: str) -> bool:
    """Whether the two differ only in fields that hold ids, and neither pages nor queries.

    >>> moves_to_another_record('{"sku":"A1"}', '{"sku":"A2"}')
    True
    >>> moves_to_another_record('{"page":1}', '{"page":2}')
    False
    """
    if (not later.startswith("{") and " " in later) or _PAGING.search(later, 0, KEPT_CHARS):
        return False
    changed = set(_WORDS.findall(earlier)) ^ set(_WORDS.findall(later[:KEPT_CHARS]))
    return len(changed) >= 2 and all(map(_DIGIT.search, changed))


def seconds_slept(tool: str, arguments: str) -> float:
    """
    >>> seconds_slept("shell", "sleep 2m && make status"), seconds_slept("wait", '{"seconds": 45}')
    (120.0, 45.0)
    """
    found = _SLEEP.search(f"{tool} {arguments[:KEPT_CHARS]}")
    if found is None:
        return 0.0
    if _MILLISECONDS.search(found[0]):
        return float(found[1]) / 1000
    return float(found[1]) * (60 if found[2] else 1)


def is_groundwork(tool: str, arguments: str) -> bool:
    """Whether the call looks around or edits: its success does not show that a trouble is over."""
    return bool(_GROUNDWORK.match(tool) or _GROUNDWORK.match(arguments, 0, 80))


def writes_rows(arguments: str) -> bool:
    """Whether the call is a statement that returns no rows when all is well."""
    return _WRITE.match(arguments, 0, 80) is not None


def creates(arguments: str) -> bool:
    """Whether the call adds a record each time that it is made."""
    return writes_rows(arguments) or _CREATES.search(arguments, 0, 80) is not None


def _swaps_value(dropped: set[str], added: set[str]) -> bool:
    """As from `--grep=cart` to `--grep=tax`."""
    options = {word.partition("=")[0] for word in dropped | added}
    return len(dropped) == len(added) == len(options) == 1 and options != dropped


def _swaps_path(dropped: set[str], added: set[str]) -> bool:
    return any(map(_PATH.search, dropped)) and any(map(_PATH.search, added))
