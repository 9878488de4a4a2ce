"""How a call differs from the one that failed: in its words, its fields or its script."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from emotrace.schemas.stored.troubles import Failure
from emotrace.scoring.fixes.invocations import Invocation, bare, names
from emotrace.scoring.fixes.retries import is_named, names_field, stem, words_of

_MOST_LINES = 8
_STEM_CHARS = 4

# Flags that change only what is printed, or how soon a run stops.
_DISPLAY = re.compile(
    r"--|-[vqxs]+|-r[A-Za-z]+|-v=\d|--(?:verbos\w+|quiet|silent|tb|no-header|colou?r|no-colou?rs?|maxfail"
    r"|failfast|durations|no-pager|progress\S*|disable-warnings)(?:=.*)?|PYTHON(?:WARNINGS|UNBUFFERED)=.*"
    r"|timeout(?:=\w+)?|time|<<|\d?>.*|(?:\w*[lL]imit|offset|view_range)=.*"
)
_VALUE = re.compile(r"\d[\d.]*[smh]?")
_SPELLING = re.compile(r"\./|(?<=python)3\b(?!\.)|(?<=pip)3\b|^python3? -m |(?<=apt)-get")
_TELLS = re.compile(r"\b(?:must|please|before|first|required?)\b", re.IGNORECASE)
_UNTELLING = names(
    "error errors exception the not has no is in of to for and or from import print self none true false "
    "object attribute module named name file cannot with as def class return line type"
)


class Change(NamedTuple):
    """`named` says that the error itself points to it. `needs` are as in `Repair`."""

    text: str
    terms: tuple[str, ...]
    named: bool = False
    needs: tuple[str, ...] = ()
    # It puts one name in the place of another that it does not resemble, and so may ask for something else.
    unlike: bool = False


def units(command: Invocation) -> list[str]:
    """Its words, with a flag and its number as one, however they were written."""
    joined: list[str] = []
    for word in command.words:
        if joined and _VALUE.fullmatch(word) and re.fullmatch(r"-[\w-]+|timeout", joined[-1]):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


@lru_cache(4_096)
def term_of(word: str) -> str:
    name, _, _ = bare(word).partition("=")
    return name if name.startswith("-") or name.isupper() else stem(bare(word))


def head(command: Invocation) -> str:
    """As far as the program's name, with no variables."""
    words = [word for word in units(command) if "=" not in word]
    last = command.program.split()[-1].rpartition("/")[2]
    end = next((i for i, word in enumerate(words) if word.rpartition("/")[2].startswith(last)), 0)
    return " ".join(words[: end + 1])


def start_changes(failure: Failure, failed: Invocation, later: Invocation) -> list[Change]:
    """The same program, started in another way."""
    old, new = (head(each).removeprefix("sudo ").split() for each in (failed, later))
    if old == new or not (old and new):
        return []
    missing = is_named(old[0], failure.line) and re.search("not found|No such file", failure.line) is not None
    if not missing and _is_spelling(" ".join(old), " ".join(new)):
        return []
    whole = len(old)
    while min(len(old), len(new)) > 1 and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    text, terms = f"use {' '.join(new)} instead of {' '.join(old)}", ("instead", " ".join(new))
    return [Change(text, terms, missing, (old[0],) if missing and len(old) < whole else ())]


def word_changes(failure: Failure, failed: Invocation, later: Invocation, alone: bool) -> list[Change] | None:
    """`alone` says that nothing else changed, so that even a word left out may be the repair.

    None for a query that was written anew, which holds no repair that another could use.
    """
    before, after = (list(each.operands) if later.is_query else _arguments(each) for each in (failed, later))
    old, new = ({word: bare(word).lower() for word in words} for words in (before, after))
    kept = set(old.values()).intersection(new.values())
    dropped, added = (
        [word for word, plain in words.items() if plain not in kept and _matters(word, failure)]
        for words in (old, new)
    )
    if later.role == "edits":
        # An edit's own text is the task's. Only its path or a switch, like `replace_all`, is passed on.
        dropped = [word for word in dropped if any(_is_moved(word, other) for other in added)]
        added = [w for w in added if w.endswith(("=true", "=false")) or any(_is_moved(d, w) for d in dropped)]
    changes = []
    for word, other in _replacements(before, after, dropped, added, failure.line):
        # In a query, a number or `*` stands in for no name.
        if later.is_query and word.isidentifier() and not any(map(str.isalpha, other)):
            return None
        dropped.remove(word)
        added.remove(other)
        changes += _replaced(word, other, failure.line, bool(later.json))
    if later.is_query:
        return None if (added or dropped) and not any(each.named for each in changes) else changes
    if later.shell and later.role != "changes":
        # More files to run or to read are more work, and no repair.
        added = [w for w in added if bare(w) not in later.operands or _follows_flag(w, after, added)]
    hinted = [word for word in added if word.startswith("--") and is_named(word, failure.output)]
    asked = hinted or [word for word in added if names_field(word, failure.line)]
    if added := asked or added:
        changes.append(Change(f"add {' '.join(added)}", tuple(map(term_of, added)), bool(asked)))
    # Without the one thing that it was for, a call has been given up.
    optional = [w for w in dropped if w.startswith("-") or "=" in w or later.role == "changes"]
    blamed = [
        w for w in optional if is_named(w, failure.line) or (later.json and names_field(w, failure.line))
    ]
    if left := blamed or (optional if alone and not changes else []):
        left = [word.partition("=")[0] for word in left] if later.json else left
        stems = tuple(stem(bare(word)) for word in left)
        changes.append(
            Change(f"leave out {' '.join(left)}", tuple(f"no {s}" for s in stems), bool(blamed), stems)
        )
    return changes


def script_changes(failure: Failure, failed: Invocation, later: Invocation) -> list[Change] | None:
    """None if the script changed in a way that the error does not explain."""
    before, after = (
        [line for line in map(str.strip, each.body.replace("; ", "\n").splitlines()) if line[:1] not in "#"]
        for each in (failed, later)
    )
    added = [line for line in after if line not in before and not line.startswith("print")]
    dropped = [line for line in before if line not in after and not line.startswith("print")]
    if not added and not dropped:
        return []
    new = words_of(" ".join(added)) - words_of(failed.body) - _UNTELLING
    # Where the error says what it lacks, the other lines are the task's.
    if named := new & words_of(failure.line.partition(": ")[2] or failure.line):
        lines = [line for line in added if words_of(line) & named]
        if len(lines) <= _MOST_LINES and not any(line.endswith((",", "[", "(", "{", ":")) for line in lines):
            tells = _TELLS.search(failure.line) is not None
            return [Change(f"add to the script: {'; '.join(lines)}", tuple(named), tells)]
    if len(added) > _MOST_LINES or len(dropped) > 1 or not new:
        return None
    text = "; ".join(added)
    if dropped:
        return [Change(f"in the script, replace {dropped[0]} with {text}", tuple(new), False, (dropped[0],))]
    return [Change(f"add to the script: {text}", tuple(new))]


def _arguments(command: Invocation) -> list[str]:
    """All but the words that name the program."""
    named = set(head(command).split()) if command.shell else set()
    return [word for word in units(command) if word not in named or word == "sudo"]


def _matters(word: str, failure: Failure) -> bool:
    return not _DISPLAY.fullmatch(word) or (word[:7] != "timeout" and names_field(word, failure.line))


def _follows_flag(word: str, words: list[str], added: list[str]) -> bool:
    earlier = words[words.index(word) - 1]
    return earlier.startswith("-") and "=" not in earlier and earlier in added


def _is_spelling(word: str, other: str) -> bool:
    """Two ways to name one file."""
    return _SPELLING.sub("", word) == _SPELLING.sub("", other)


def _is_moved(word: str, other: str) -> bool:
    """Paths to one file or folder in two places."""
    old, new = (bare(each).rstrip("/").rpartition("/") for each in (word, other))
    return bool(old[1] and new[1]) and old[2] == new[2] and " " not in word


def _replaced(word: str, other: str, error: str, is_field: bool) -> list[Change]:
    (name, _, value), (new_name, _, new_value) = word.partition("="), other.partition("=")
    named = is_named(value if is_field else word, error)
    if is_field and name != new_name and value == new_value:
        return [Change(f"rename {name} to {new_name}", (new_name,), names_field(word, error), (name,))]
    if moved := _is_moved(word, other):
        word, other = _differing(word, other)
    elif is_field and not named and names_field(word, error):
        # The error is about the field, whatever its value, so the values are only an example.
        return [Change(f"change {name}, as from {value} to {new_value}", (name,), True, (name,))]
    if not named and _is_spelling(word, other):
        return []
    old, new = stem(bare(word)), stem(bare(other))
    needs = (value.lower() if is_field and not moved else old,)
    terms, shared = (f"{new}=" if old == new else bare(other),), SequenceMatcher(None, old, new)
    unlike = shared.find_longest_match().size < min(_STEM_CHARS, len(old))
    return [Change(f"replace {word} with {other}", terms, named or moved, needs, unlike)]


def _replacements(
    before: list[str], after: list[str], dropped: list[str], added: list[str], error: str
) -> list[tuple[str, str]]:
    """Pairs that have one name or one value, or that stand in the same place."""
    pairs: dict[str, str] = {}
    for word in dropped:
        name, value = stem(bare(word)).partition("=")[0], word.partition("=")[2]
        renamed = (w for w in added if value and w.partition("=")[2] == value and names_field(word, error))
        if other := next((w for w in added if stem(bare(w)).partition("=")[0] == name), next(renamed, None)):
            pairs[word] = other
    unpaired = set(dropped) - pairs.keys() and set(added).difference(pairs.values())
    opcodes = SequenceMatcher(None, before, after, False).get_opcodes() if unpaired else []
    for action, start, end, at, to in opcodes:
        old = [word for word in before[start:end] if word in dropped and word not in pairs]
        new = [word for word in after[at:to] if word in added and word not in pairs.values()]
        if action == "replace" and len(old) == len(new):
            for word, other in zip(old, new, strict=True):
                if (word[0] == "-") == (other[0] == "-") and (word[0] != "-" or is_named(word, error)):
                    pairs[word] = other
    return list({other: (word, other) for word, other in pairs.items()}.values())


def _differing(word: str, other: str) -> tuple[str, str]:
    """Of two paths to one file, the folders in which they differ.

    >>> _differing("path=/app/db/models.py", "path=/app/src/db/models.py")
    ('/app/', '/app/src/')
    """
    old, new = (bare(each).rpartition("=")[2].rstrip("/").split("/") for each in (word, other))
    length = len(old)
    start = max(1, next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0))
    while old[-1] == new[-1] and min(len(old), len(new)) > start and any(old[:-1]):
        old, new = old[:-1], new[:-1]
    end = "/" * (len(old) < length)
    return "/".join(old) + end, "/".join(new) + end
