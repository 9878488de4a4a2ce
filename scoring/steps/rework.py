"""Work done over again, with a new result each time: variants of a script, and edits for one test."""

import re
from zlib import crc32

from emotrace.schemas.stored.tracker import WINDOW, Rework
from emotrace.scoring.steps.calls import name_words
from emotrace.scoring.steps.results import shortfall

# Words that tell one attempt from another, or that any script's name may hold.
_QUALIFIERS = frozenset({
    "new", "final", "fixed", "working", "robust", "simple", "improved", "better", "correct", "corrected",
    "updated", "complete", "full", "minimal", "enhanced", "optimized", "clean", "proper", "alt", "again",
    "last", "real", "copy", "old", "run", "script", "main", "tmp",
})  # fmt: skip
# A script that looks into the work is no attempt at it.
_PROBE = re.compile(r"tests?|debug|check|verif\w+|validat\w+|repro(?:duc\w+)?|demo|inspect|investigate")
# Numbered, these are the parts of a job and not attempts at it.
_SERIES = frozenset({
    "step", "part", "day", "task", "problem", "chapter", "exercise", "stage", "phase", "level", "case",
    "example", "lesson",
})  # fmt: skip
_FAILING_TEST = re.compile(r"^\W*(?:FAIL(?:ED)?|ERROR|not ok \d+|●|✕):? +(?!\()(\S+)", re.MULTILINE)
_TAIL = 2_000


def note_write(rework: Rework, path: str) -> bool:
    """Whether the file was written before."""
    name = _name_print(path)
    again = name in rework.written or name in rework.ran
    if not again:
        rework.written = [name, *rework.written[: WINDOW - 1]]
    return again


def count_variants(rework: Rework, path: str) -> int:
    """On the first run of a script that the agent wrote: how many of its kind it has now written and run.

    >>> rework = Rework()
    >>> paths = "explorer.py", "report.py", "working_explorer.py", "explorer_dfs_v2.py"
    >>> [note_write(rework, path) or count_variants(rework, path) for path in paths]
    [1, 1, 2, 3]
    """
    if (name := _name_print(path)) not in rework.written:
        return 0
    rework.written.remove(name)
    rework.ran = [name, *rework.ran[: WINDOW - 1]]
    stem = path.rpartition("/")[2].rpartition(".")[0]
    words = [word for word in name_words(stem) if len(word) > 2 and word not in _QUALIFIERS]
    if not words or words[-1] in _SERIES or any(map(_PROBE.fullmatch, words)):
        return 1
    # A name of one word is held negated, since it makes a kind of every later name that holds it.
    prints = [crc32(word.encode()) for word in words]
    kind = next((-each for each in prints if -each in rework.kinds), prints[-1])
    count = rework.kinds.count(kind) + 1
    if len(words) == 1:
        rework.kinds, kind = [-abs(kind) if each == kind else each for each in rework.kinds], -abs(kind)
    rework.kinds = [kind, *rework.kinds[: WINDOW - 1]]
    return count


def count_retests(rework: Rework, output: str, failed: bool) -> int:
    """On a test run after an edit: how many such runs in a row the same tests have failed."""
    edited, rework.edited = rework.edited, False
    names = sorted(set(_FAILING_TEST.findall(output[-_TAIL:]))) if failed else []
    failing = crc32(" ".join(names).encode()) if names else shortfall(output) if failed else None
    if failing is None or failing != rework.failing:
        rework.failing, rework.retests = failing, 1
        return 0
    rework.retests += edited
    return rework.retests * edited


def _name_print(path: str) -> int:
    return crc32(path.rpartition("/")[2].encode())
