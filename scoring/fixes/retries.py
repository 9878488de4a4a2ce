"""Whether a later command is another try at one that failed, as opposed to other work."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from emotrace.scoring.fixes.invocations import Invocation, bare, names

Likeness = Literal["same", "other program"]

_WORD = re.compile(r"[A-Za-z_]\w+|\d{3,}")
_CONSTRAINT = re.compile(r"(?<=[\w.\]])(?:[=<>~!]=?|@)[\d=].*|\[[\w,]+\]")
_WORD_START, _WORD_END = re.compile(r"(?<![\w-])"), re.compile(r"(?![\w-])")
_NUMBER = re.compile(r"\d[\d.]*[smh]?")
_COMMON = names("test tests py js ts src lib bin spec run main app code home usr tmp")
_MISSING = re.compile(r"not found|missing script|no such file", re.IGNORECASE)
# With one of these, a test run leaves some tests out.
_NARROWING = ("-k", "--deselect", "--ignore", "--collect-only", "--co", "--dry-run", "-DskipTests", "-run")


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


@lru_cache(4_096)
def stem(operand: str) -> str:
    """An operand without its version or extras.

    >>> stem("numpy==1.24"), stem(".[test]"), stem("./tests/")
    ('numpy', '.', 'tests')
    """
    return _CONSTRAINT.sub("", operand).removeprefix("./").rstrip("/").lower() or "."


def is_named(word: str, error: str) -> bool:
    """Whether the error quotes this word, or the value or the flag in it."""
    error = error.lower()
    for part in _quotable(word):
        at = error.find(part)
        while at >= 0:
            if _WORD_START.match(error, at) and _WORD_END.match(error, at + len(part)):
                return True
            at = error.find(part, at + 1)
    return False


@lru_cache(4_096)
def _quotable(word: str) -> tuple[str, ...]:
    word = bare(word).lower()
    name, _, value = word.partition("=")
    return tuple(part for part in (stem(word), name if name.startswith("-") else value) if len(part) > 1)


def names_field(word: str, error: str) -> bool:
    """Whether the error quotes the name in `name=value`, or a word that has no value."""
    return is_named(word.partition("=")[0], error)


def culprit_of(commands: Sequence[Invocation], error: str) -> int:
    """The command that the error names, else the last that does any work."""
    named = words_of(error)
    ranks = [
        (
            command.role == "sets" and error.startswith(f"{command.program}:"),
            command.role not in ("sets", "looks", "records"),
            re.split("[ -]", command.program)[0] in named,
            command.role != "sets",
            index,
        )
        for index, command in enumerate(commands)
    ]
    return max(ranks)[-1]


def likeness(failed: Invocation, later: Invocation, error: str) -> Likeness | None:
    if failed.program != later.program:
        return "other program" if _does_the_same(failed, later, error) else None
    if failed.body or later.body:
        before, after = (set(map(str.strip, each.body.splitlines())) - {""} for each in (failed, later))
        alike = 2 * len(before & after) >= len(before) > 0 or _dice(failed.body, later.body) >= 0.7
        return "same" if alike else None
    if not failed.shell:
        return "same" if _asks_the_same(failed, later, error) else None
    if any(word.startswith(_NARROWING) and word not in failed.words for word in later.words):
        return None
    before, after = _targets(failed), _targets(later)
    dropped, added = before - after, after - before
    if not dropped:
        # A run of everything that becomes a run of one file is another test.
        return (
            None if added and not before and is_test(failed) and not _has_new_flag(failed, later) else "same"
        )
    if all(is_named(each, error) or _is_moved(each, added) for each in dropped):
        # To ask for a different file or package says nothing of the first.
        if is_test(failed):
            meant = _was_meant if _MISSING.search(error) else _is_nested
            return "same" if all(any(meant(old, new) for new in added) for old in dropped) else None
        related = all(any(_resembles(old, new) for new in added) for old in dropped)
        return "same" if related or before & after else None
    return "same" if failed.role == "changes" and len(dropped) < len(before & after) else None


def is_test(command: Invocation) -> bool:
    return any(
        "test" in word or word in ("jest", "tox", "rspec")
        for word in (command.program, *command.operands[:1])
    )


def _targets(command: Invocation) -> set[str]:
    return {stem(operand) for operand in command.operands if not _NUMBER.fullmatch(operand)}


def _has_new_flag(failed: Invocation, later: Invocation) -> bool:
    return any(word.startswith("--") and word not in failed.words for word in later.words)


def _is_moved(path: str, others: set[str]) -> bool:
    """The same file in another folder."""
    return any(other.endswith(f"/{path}") or path.endswith(f"/{other}") for other in others)


def _is_nested(old: str, new: str) -> bool:
    return new.endswith(old) or old.endswith(new)


def _was_meant(old: str, new: str) -> bool:
    """A test that exists, for one of a similar name that does not."""
    before, after = (set(re.findall("[a-z]+", each.rpartition("/")[2])) - _COMMON for each in (old, new))
    return _is_nested(old, new) or new.startswith(f"{old}:") or bool(before & after)


def _resembles(old: str, new: str) -> bool:
    if "/" in old or "/" in new:
        return old.rpartition("/")[2] == new.rpartition("/")[2]
    return old in new or new in old or old[:4] == new[:4]


def _asks_the_same(failed: Invocation, later: Invocation, error: str) -> bool:
    dropped, added = set(failed.words) - set(later.words), set(later.words) - set(failed.words)
    if later.json and all(names_field(word, error) and "path" not in word.lower() for word in dropped):
        return failed.role == later.role
    if paths := [word for word in dropped if "/" in word and " " not in word]:
        return failed.role == later.role and all(any(_resembles(a, b) for b in added) for a in paths)
    kept = [word for word in failed.operands if not is_named(word, error)]
    return failed.role == later.role and _dice(" ".join(kept), " ".join(later.operands)) >= 0.6


def _does_the_same(failed: Invocation, later: Invocation, error: str) -> bool:
    if not (failed.shell and later.shell) or later.body or failed.role != later.role:
        return False
    if failed.role not in ("runs", "changes") or is_test(failed) != is_test(later):
        return False
    missing = is_named(failed.program.split()[0], error)
    if failed.role == "changes":
        verbs = failed.program.split()[1:] == later.program.split()[1:]
        return missing and verbs and _targets(failed) == _targets(later)
    before, after = (
        set().union(*(words_of(operand.rstrip("/").rpartition("/")[2]) for operand in each.operands))
        - _COMMON
        for each in (failed, later)
    )
    if not before:
        return missing and not after and is_test(failed)
    return bool(before & after) and (missing or is_test(failed))


def _dice(one: str, other: str) -> float:
    before, after = words_of(one), words_of(other)
    return 2 * len(before & after) / (len(before) + len(after)) if before or after else 1.0
