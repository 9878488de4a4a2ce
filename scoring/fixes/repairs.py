"""The smallest change between a failing call and the next try at it, in words."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import starmap
from typing import NamedTuple
from zlib import crc32

from emotrace.schemas.stored.troubles import Failure, Repair, RepairKind
from emotrace.scoring.fixes.invocations import Invocation, bare, commands_of
from emotrace.scoring.fixes.quotes import one_line
from emotrace.scoring.fixes.retries import is_named, stem, words_of
from emotrace.scoring.fixes.safety import destroys, is_private, without_ids
from emotrace.scoring.fixes.signatures import template
from emotrace.scoring.fixes.steps import needed_steps

_EXAMPLE_CHARS = 240
_TEXT_CHARS = 400
_MOST_CHANGES = 3
_MOST_LINES = 8

# Flags that change only what is printed, or how soon a run stops.
_DISPLAY = re.compile(
    r"-[vqxs]+|-r[A-Za-z]+|-v=\d|--(?:verbos\w+|quiet|silent|tb|no-header|colou?r|no-colou?rs?|maxfail|failfast"
    r"|durations|no-pager|progress\S*|disable-warnings)(?:=.*)?|PYTHON(?:WARNINGS|UNBUFFERED)=.*|timeout(?:=\w+)?"
    r"|time|<<|\d?>.*"
)
_VALUE = re.compile(r"\d[\d.]*[smh]?")
_SPELLING = re.compile(r"\./|(?<=python)3\b(?!\.)|(?<=pip)3\b|^python3? -m |(?<=apt)-get")
_TELLS = re.compile(r"\b(?:must|please|before|first|required?|not defined)\b", re.IGNORECASE)
_TRANSIENT = re.compile(
    r"\block\b|timed? ?out|temporar|try again|rate.?limit|too many requests|unavailable|\b(?:429|50[234])\b"
    r"|connection (?:reset|refused)|busy|ECONNRESET|deadlock",
    re.IGNORECASE,
)
_UNTELLING = frozenset(
    [
        "error",
        "errors",
        "exception",
        "the",
        "not",
        "has",
        "no",
        "is",
        "in",
        "of",
        "to",
        "for",
        "and",
        "or",
        "from",
        "import",
        "print",
        "self",
        "none",
        "true",
        "false",
        "object",
        "attribute",
        "module",
        "named",
        "name",
        "file",
        "cannot",
        "with",
        "as",
        "def",
        "class",
        "return",
        "line",
        "type",
    ]
)


class _Change(NamedTuple):
    """`named` says that the error itself points to it."""

    text: str
    terms: tuple[str, ...]
    named: bool = False
    needs: tuple[str, ...] = ()


def checksums(terms: Iterable[str]) -> list[int]:
    return sorted({crc32(term.lower().encode()) for term in terms})


def units(command: Invocation) -> list[str]:
    """Its words, with a flag and its number as one, however they were written."""
    joined: list[str] = []
    for word in command.words:
        if joined and _VALUE.fullmatch(word) and re.fullmatch(r"-[\w-]+|timeout", joined[-1]):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def repair_of(failure: Failure, commands: Sequence[Invocation], index: int) -> Repair | None:
    """`commands[index]` is the next try. None if nothing changed that may be passed on."""
    before = commands_of(failure.tool, failure.input)
    failed, later = before[failure.culprit], commands[index]
    known = {command.words for command in before}
    # Where the culprit is a `cd`, what follows it is the work.
    example = " && ".join(each.text for each in commands[index : index + 1 + (later.role == "sets")])
    # A folder or a variable lasts only if it is all that a call sets.
    between = [
        command
        for call in starmap(commands_of, failure.steps)
        for command in call
        if command.role != "sets"
        or (command.words not in known and all(each.role == "sets" for each in call))
    ]
    steps = needed_steps(
        failure, failed, between + [each for each in commands[:index] if each.words not in known]
    )
    changes = [_Change(each.text, each.terms, each.named) for each in steps.kept]
    kind: RepairKind = "edit" if steps.edits else "first"
    weak = steps.doubtful
    if later.role == "edits" and not any(each.named for each in changes):
        changes = []
    if failed.program != later.program:
        kind, weak = "instead", not is_named(failed.program.split()[0], failure.line)
        changes = [_Change(f"use {_head(later)} instead of {_head(failed)}", ("instead", later.program))]
    else:
        own = _script_changes(failure, failed, later) if failed.body else []
        if own is None:
            return None
        script = bool(own)
        old, new = (_head(each).removeprefix("sudo ") for each in (failed, later))
        if later.shell and old != new and not any(each.named for each in changes):
            missing = is_named(old.split()[0], failure.line) and "not found" in failure.line
            if missing or not _is_spelling(old, new):
                own.append(_Change(f"use {new} instead of {old}", ("instead", new), missing))
        own += _word_changes(failure, failed, later, alone=not changes and not own)
        if any(each.named for each in changes + own):
            changes, own = ([each for each in some if each.named] for some in (changes, own))
            weak = weak and bool(changes)
        elif own:
            changes = [] if steps.guessed else changes
            weak = weak or script or bool(changes) or len(own) > 1 or not later.shell
        if not changes and own:
            kind = "script" if script else "change"
        changes += own
    if not changes:
        if steps.dropped or later.words != failed.words or not _TRANSIENT.search(failure.line):
            return None
        kind, changes = "retry", [_Change("wait, then make the same call again", ("retry",))]
    text = "; ".join(each.text for each in changes).replace("; first run ", " && ")
    if len(changes) > _MOST_CHANGES or len(text) > _TEXT_CHARS:
        return None
    if destroys(text) or destroys(later.text) or destroys(later.program) or is_private(text):
        return None
    # A repair that names the error's own path or number is of no use with another.
    values = [value for value in template(failure.line)[1] if len(value) > 3 and value in text]
    needs = [need for each in changes for need in each.needs] or values
    shown = "" if later.body or later.role == "edits" else without_ids(one_line(example, _EXAMPLE_CHARS))
    terms = checksums(term for each in changes for term in each.terms)
    return Repair(kind, text, shown, terms, needs, weak=weak, named=any(each.named for each in changes))


def _head(command: Invocation) -> str:
    """As far as the program's name, with no variables."""
    words = [word for word in units(command) if "=" not in word]
    last = command.program.split()[-1].rpartition("/")[2]
    end = next((i for i, word in enumerate(words) if word.rpartition("/")[2].startswith(last)), 0)
    return " ".join(words[: end + 1])


def _arguments(command: Invocation) -> list[str]:
    """All but the words that name the program."""
    named = set(_head(command).split()) if command.shell else set()
    return [word for word in units(command) if word not in named or word == "sudo"]


def _word_changes(failure: Failure, failed: Invocation, later: Invocation, alone: bool) -> list[_Change]:
    """`alone` says that nothing else changed, so that even a word left out may be the repair."""
    is_query = later.is_query
    before, after = (list(each.operands) if is_query else _arguments(each) for each in (failed, later))
    old, new = ({bare(word).lower() for word in words} for words in (before, after))
    dropped = [w for w in dict.fromkeys(before) if bare(w).lower() not in new and _matters(w, failure)]
    added = [w for w in dict.fromkeys(after) if bare(w).lower() not in old and _matters(w, failure)]
    changes = []
    for word, other in _replacements(before, after, dropped, added, failure.line):
        dropped.remove(word)
        added.remove(other)
        named = is_named(word, failure.line)
        if named or not _is_spelling(word, other):
            word, other = _differing(word, other)
            term = stem(bare(other)) + "=" if stem(bare(word)) == stem(bare(other)) else bare(other)
            changes.append(_Change(f"replace {word} with {other}", (term,), named, (stem(bare(word)),)))
    if is_query and (added or dropped) and not any(each.named for each in changes):
        # A query that was written anew holds no repair that another could use.
        return [_Change("", ())] * (_MOST_CHANGES + 1)
    if is_query:
        return changes
    if later.role == "edits":
        # An edit's own text is the task's. Only a switch, such as `replace_all`, can be passed on.
        switches = [word for word in added if word.endswith(("=true", "=false"))]
        return [
            _Change(f"add {word}", (word,), is_named(word.partition("=")[0], failure.line))
            for word in switches
        ]
    if later.shell and later.role == "runs":
        # More files to run are more work, and no repair.
        added = [
            word for word in added if bare(word) not in later.operands or _follows_flag(word, after, added)
        ]
    hinted = [word for word in added if word.startswith("--") and is_named(word, failure.output)]
    named_ones = hinted or [word for word in added if is_named(word.partition("=")[0], failure.line)]
    if added := named_ones or added:
        changes.append(_Change(f"add {' '.join(added)}", tuple(map(term_of, added)), bool(named_ones)))
    blamed = [word for word in dropped if is_named(word, failure.line)]
    flags = [word for word in dropped if word.startswith("-") or later.role == "changes"]
    if left := blamed or (flags if alone and not changes else []):
        stems = tuple(stem(bare(word)) for word in left)
        changes.append(
            _Change(f"leave out {' '.join(left)}", tuple(f"no {s}" for s in stems), bool(blamed), stems)
        )
    return changes


def term_of(word: str) -> str:
    name, _, _ = bare(word).partition("=")
    return name if name.startswith("-") or name.isupper() else stem(bare(word))


def _matters(word: str, failure: Failure) -> bool:
    return not _DISPLAY.fullmatch(word) or (word.startswith("-") and is_named(word, failure.line))


def _follows_flag(word: str, words: list[str], added: list[str]) -> bool:
    earlier = words[words.index(word) - 1]
    return earlier.startswith("-") and "=" not in earlier and earlier in added


def _is_spelling(word: str, other: str) -> bool:
    """Two ways to name one file."""
    return _SPELLING.sub("", word) == _SPELLING.sub("", other)


def _replacements(
    before: list[str], after: list[str], dropped: list[str], added: list[str], error: str
) -> list[tuple[str, str]]:
    """Pairs that have one name, or that stand in the same place."""
    pairs: dict[str, str] = {}
    for word in dropped:
        name = stem(bare(word)).partition("=")[0]
        if other := next((w for w in added if stem(bare(w)).partition("=")[0] == name), None):
            pairs[word] = other
    for action, start, end, other_start, other_end in SequenceMatcher(
        None, before, after, False
    ).get_opcodes():
        old = [word for word in before[start:end] if word in dropped and word not in pairs]
        new = [word for word in after[other_start:other_end] if word in added and word not in pairs.values()]
        if action == "replace" and len(old) == len(new):
            for word, other in zip(old, new, strict=True):
                if word.startswith("-") == other.startswith("-") and (
                    word[0] != "-" or is_named(word, error)
                ):
                    pairs[word] = other
    return list({other: (word, other) for word, other in pairs.items()}.values())


def _differing(word: str, other: str) -> tuple[str, str]:
    """Of two paths to one file, the folders in which they differ.

    >>> _differing("path=/app/db/models.py", "path=/app/src/db/models.py")
    ('/app/', '/app/src/')
    """
    if "/" not in word or "/" not in other:
        return word, other
    old, new = (bare(each).rpartition("=")[2].rstrip("/").split("/") for each in (word, other))
    if old[-1] != new[-1]:
        return "/".join(old), "/".join(new)
    length = len(old)
    start = max(1, next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0))
    while old[-1] == new[-1] and min(len(old), len(new)) > start and any(old[:-1]):
        old, new = old[:-1], new[:-1]
    end = "/" * (len(old) < length)
    return "/".join(old) + end, "/".join(new) + end


def _script_changes(failure: Failure, failed: Invocation, later: Invocation) -> list[_Change] | None:
    """None if the script changed in a way that the error does not explain."""
    before, after = (
        [line for line in map(str.strip, each.body.replace("; ", "\n").splitlines()) if line[:1] not in "#"]
        for each in (failed, later)
    )
    added = [line for line in after if line not in before and not line.startswith("print")]
    dropped = [line for line in before if line not in after and not line.startswith("print")]
    if not added and not dropped:
        return []
    telling = words_of(failure.line.partition(": ")[2] or failure.line) - _UNTELLING
    old = words_of(failed.body)
    new = words_of(" ".join(added)) - old - _UNTELLING
    if named := new & telling:
        # The error says what it lacks, so the other lines are the task's.
        lines = [line for line in added if words_of(line) & named]
        whole = not any(line.endswith((",", "[", "(", ":")) for line in lines)
        if len(lines) <= _MOST_LINES and whole:
            return [
                _Change(
                    f"add to the script: {'; '.join(lines)}", tuple(named), bool(_TELLS.search(failure.line))
                )
            ]
    if len(added) > _MOST_LINES or len(dropped) > 1 or not new:
        return None
    text = "; ".join(added)
    if dropped:
        return [_Change(f"in the script, replace {dropped[0]} with {text}", tuple(new), False, (dropped[0],))]
    return [_Change(f"add to the script: {text}", tuple(new))]
