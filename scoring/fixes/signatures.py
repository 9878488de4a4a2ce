"""An error's signature: the line that names its cause, without what differs from one run to the next.

It depends on that one output alone, so every worker gives an error the same signature, in any order.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from emotrace.scoring.fixes.invocations import commands_of, names
from emotrace.scoring.fixes.outputs import printed_lines

_LAST_LINES = 3
_SHORT_LINES = 6
_SEARCHED_LINES = 30
# A message with this many words is told from others without the constants that it names.
_LONG_MESSAGE = 16

_EXCEPTION = re.compile(
    r"(?:E +|Caused by: |Uncaught |Exception in thread \S+ )?"
    r"((?:[\w$]+(?:\.|::))*(?:[A-Z]\w*)?(?:Error|Exception)(?<![^\w.]Error)(?<!^Error)(?: \[\w+\])?(?:: .*|$)"
    r"|(?:[a-z_]\w*\.)+[A-Z]\w+: .+|[A-Z]\w+Warning: .+)"
)
# Lines that name a cause wherever they stand. Tools go on to print advice and totals after them.
_CAUSE = re.compile(
    r"(?:command not found|: not found)$|command not found: |No module named "
    r"|[Cc]annot find (?:module|package|-l)|undefined reference to "
    r"|^(?:\S+:\d+(?::\d+)?|\w+): fatal error: |^\S+:\d+(?::\d+)?: error: |\berror (?:TS|CS)\d+: "
    r"|^error\[E\d+\]|^npm (?:ERR!|error) (?:code (?!\d|ELIFE)|Missing script)|^panic: |^fatal: "
    r"|: error: (?:unrecognized|no such option|argument )|^\S+\.go:\d+:\d+: "
)
# This and the next are for lines in lower case, which is three times as fast as ignoring it.
_ERROR_WORDS = re.compile(
    r"error|err!|^e: |fail|fatal|denied|not found|no such|cannot|can't|could ?n[o']t|unable|invalid|unknown"
    r"|refused|timed out|missing|not (?:permitted|allowed|supported|exist)|unrecognized|illegal|did not|^×"
    r"|\*\*\* \w"
)
# Where a tool only points elsewhere: to its help, its log or a frame of the stack.
_POINTER = re.compile(
    r"^\W*(?:try .* --help|usage:|run with )|^\W+$|^\[\w+\]$|^(?:at |#\d+ |file \")|^\[\w+\] \[help"
    r"|complete log of this run|see above|due to (?:\d+ )?previous error|\bre-?run .* -\w"
    r"|for more (?:information|details)|waiting for other jobs"
)
_ASIDE = re.compile(r"(?:note|hint|help|info):", re.IGNORECASE)
_OWN = re.compile(
    r"^(?:E +)?(?:[\w.]*Assertion\w*Error\b|assert )|^(?:--- )?FAIL(?:ED)?[: ](?!\(errors)|\(failures=\d"
    r"|\b[1-9]\d* (?:tests? fail(?:ed|ing|ures?)\b|fail(?:ed|ing|ures?)\b(?!:| to | with | because))"
    r"|\bFailures: [1-9]|^not ok \d|\.\.\. FAIL$|\[FAIL\]",
    re.MULTILINE,
)
# Causes that lie outside the code under test, though a test is what meets them.
_OUTSIDE = re.compile(
    r"No module named|[Cc]annot find module|not found$|[Cc]onnection ?[Rr]efused|ECONNREFUSED"
    r"|Permission denied|environment variable|ImproperlyConfigured|[Aa]ddress already in use|shared object"
)
_TALLY_WORDS = names(
    "error errors warning warnings fail failed failure failures passed skipped deselected xfailed in exit "
    "exited code status with command process returncode build make test tests no ran output an exception "
    "collect ld returned non zero compilation found npm err elifecycle"
)
_TARGET = re.compile(r"(?<=\*\*\* )\[.*\]")
_TIMED_OUT = re.compile(r"\b(?:command|call|execution)\b.* timed? ?out", re.IGNORECASE)
_PLACE = re.compile(
    r"^(?:\S*/)?(?:ba|z|da)?sh: (?:-c: )?(?:(?:line )?\d+: )?|^\S+:\d+(?::\d+)?: "
    r"|^\S*/\S+: (?:line \d+: )?(?!No such|Permission)"
)
_VALUES = re.compile(
    r"""(?P<url>\b[a-z]+://[^\s'"]+)|(?P<path>(?<![\w<])(?:[A-Z]:\\|[\w.~@-]*/)[\w.@+~*/\\-]*[\w*/]"""
    r"|\b[\w-]+\.(?:py|pyx|js|ts|tsx|go|rs|java|rb|php|c|cpp|txt|log|sh|csv|tmp)\b)"
    r"|(?P<id>\b(?:0x[0-9a-f]+|[0-9a-f]{8}-[0-9a-f-]{27}|(?=[a-z_-]*\d)(?=\d*[a-z_])\w*\d{3}\w*"
    r"|(?=[a-f]*\d)[0-9a-f]{7,})\b)|(?P<n>(?<![A-Za-z_\d.])\d+(?:[.:,-]\d+)*)"
)
_VALUES_AND_CONSTANTS = re.compile(_VALUES.pattern + r"|(?P<name>\b[A-Z][A-Z\d_]{3,}\b(?![:\]]))")
# A suggestion, a list of choices or the rest of a query follows.
_AFTERTHOUGHT = re.compile(r"\.? (?:Did you mean|\(from versions|\(choose from).*")
_NO_FILE = re.compile(
    r"(?!.*(?:\bcd:|fatal error|\wError)).*"
    r"(?:no such file|file (?:or directory )?not found|\b(?:file|path|directory)\b.* does not exist)",
    re.IGNORECASE,
)
# Causes that each program words in its own way.
_WORDINGS = (
    (re.compile(r"No module named ['\"]?([\w.]*\w)"), "No module named {}"),
    (re.compile(r"command not found: (\S+)"), "{}: command not found"),
    (re.compile(r"^([\w.+-]+): (?:command )?not found$"), "{}: command not found"),
)
_NO_MATCH = re.compile(r"\bno (?:\w+ )?(?:match(?:es)?|results?|hits)\b|no files found|^\[\]$", re.IGNORECASE)


class Signature(NamedTuple):
    """`ending` identifies the output's last lines, which is all that a call piped through `tail` shows.

    Where no line names a cause, `id` is the same as `ending`. A `vague` one says only that the call failed.
    """

    id: str
    text: str
    line: str
    ending: str
    own: bool = False
    vague: bool = False


def signature_of(tool: str, arguments: str, output: str) -> Signature | None:
    """Of a call that failed. None if it reports no error, as a search with no match does.

    >>> signature_of("sh", "make", "cc -o app\\n/bin/sh: 1: protoc: not found\\nmake: *** Error 127").text
    'protoc: command not found'
    """
    if not (lines := printed_lines(output)):
        return None
    said = [line for line in lines[-_SEARCHED_LINES:] if not _POINTER.search(line.lower())] or lines[-1:]
    worded = [line for line in said if _ERROR_WORDS.search(line.lower()) and not _ASIDE.match(line)]
    ending = worded[-1] if worded and worded[-1] in said[-_LAST_LINES:] else said[-1]
    cause = _cause(lines)
    own = _OWN.search("\n".join(lines)) is not None and not _OUTSIDE.search(cause)
    if not own and _only_looked(tool, arguments, lines, bool(cause or worded)):
        return None
    if not (cause or own or _ASIDE.match(ending)) and (ending not in worded or _is_tally(ending)):
        cause = next((line for line in reversed(worded) if not _is_tally(line)), "")
    line = _without_place(cause or ending)
    text = _wording(line)
    vague = _is_tally(line) or _TIMED_OUT.search(line) is not None
    if not cause and _ASIDE.match(line):
        line = next((each for each in lines if each[:6].lower() == "error:"), line)
    elif not cause and not worded:
        vague = vague or len(lines) > _SHORT_LINES
    return Signature(
        signature_id(text), text, line, signature_id(_wording(_without_place(ending))), own, vague
    )


# A failure's line is read as its cause, as its ending, and again for each try.
@lru_cache(2_048)
def template(line: str) -> tuple[str, Sequence[tuple[str, str]]]:
    """The line with blanks, and each blank's kind and value. Names stay, as a repair depends on them.

    >>> template("lock /var/lib/dpkg/lock is held by process 4439")
    ('lock {path} is held by process {n}', [('path', '/var/lib/dpkg/lock'), ('n', '4439')])
    """
    values = []

    def blank(found: re.Match[str]) -> str:
        values.append((str(found.lastgroup), found[0]))
        return f"{{{found.lastgroup}}}"

    line = _AFTERTHOUGHT.sub("", line)
    return (_VALUES_AND_CONSTANTS if line.count(" ") >= _LONG_MESSAGE else _VALUES).sub(blank, line), values


def signature_id(text: str) -> str:
    return blake2b(re.sub(r"\W+", " ", text).strip().lower().encode(), digest_size=6).hexdigest()


def _wording(line: str) -> str:
    for pattern, wording in _WORDINGS:
        if found := pattern.search(line):
            return wording.format(found[1])
    text = template(line)[0]
    return "{path}: No such file or directory" if "{path}" in text and _NO_FILE.match(text) else text


def _without_place(line: str) -> str:
    return _PLACE.sub("", line, 1) or line


def _is_tally(line: str) -> bool:
    """Whether it says only that something failed, as "3 warnings, 1 error in 0.4s" does."""
    words = re.findall(r"[^\W\d_]{2,}", _TARGET.sub("", line).lower())
    return _TALLY_WORDS.issuperset(words)


def _cause(lines: list[str]) -> str:
    """The last exception raised, or else the first line of a kind that names a cause."""
    for line in reversed(lines):
        if (found := _EXCEPTION.match(line)) and ("Warning: " not in line or line is lines[-1]):
            return found[1]
    if "* What went wrong:" in lines[:-1]:
        return lines[lines.index("* What went wrong:") + 1]
    return next((line for line in lines if _CAUSE.search(line)), "")


def _only_looked(tool: str, arguments: str, lines: list[str], worded: bool) -> bool:
    """Whether the output is what a search or a viewer found, or did not."""
    commands = commands_of(tool, arguments)
    if not all(command.role in ("looks", "sets") for command in commands):
        return False
    shell = not commands or commands[0].shell
    return len(lines) > _SHORT_LINES or (shell and not worded) or _NO_MATCH.search(lines[-1]) is not None
