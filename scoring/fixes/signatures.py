"""An error's signature: the line that names its cause, without what differs from one run to the next.

It depends on that one output alone, so every worker gives an error the same signature, in any order.
"""

import re
from hashlib import blake2b
from typing import NamedTuple

import orjson

from emotrace.scoring.fixes.invocations import commands_of

_HEAD, _TAIL = 1_500, 4_500
_LINE_CHARS = 240
_LAST_LINES = 3

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_EXCEPTION = re.compile(
    r"(?:E +|Caused by: |Uncaught |Exception in thread \S+ )?"
    r"((?:[\w$]+\.)*(?:[A-Z]\w*)?(?:Error|Exception)(?<![^\w.]Error)(?<!^Error)(?: \[\w+\])?(?:: .*|$)"
    r"|(?:[a-z_]\w*\.)+[A-Z]\w+: .+|[A-Z]\w+Warning: .+)"
)
# Lines that name a cause wherever they stand. Tools go on to print advice and totals after them.
_CAUSE = re.compile(
    r"(?:command not found|: not found)$|command not found: |No module named "
    r"|[Cc]annot find (?:module|package)"
    r"|^(?:\S+:\d+(?::\d+)?|\w+): fatal error: |^\S+:\d+(?::\d+)?: error: |\berror (?:TS|CS)\d+: "
    r"|^error\[E\d+\]"
    r"|^npm (?:ERR!|error) (?:code (?!\d|ELIFE)|Missing script)|^panic: |^fatal: |undefined reference to "
    r"|: error: (?:unrecognized|no such option|argument )|^\S+\.go:\d+:\d+: "
)
_ERROR_WORDS = re.compile(
    r"error|err!|^E: |fail|fatal|denied|not found|no such|cannot|can't|could ?n[o']t|unable|invalid|unknown"
    r"|refused|timed out|missing|not (?:permitted|allowed|supported)|unrecognized|illegal|did not|^×",
    re.IGNORECASE,
)
# Where a tool only points elsewhere, or says that it has stopped.
_POINTER = re.compile(
    r"^\W*(?:try .* --help|usage:|(?:process |command )?exit(?:ed with)?(?: exit)? (?:code|status)\W+\d+\W*$"
    r"|returncode\W+\d|/?output>$)|complete log of this run|^\W+$|see above|due to previous error"
    r"|for more (?:information|details)",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"(?:note|hint|help|info):", re.IGNORECASE)
_OWN = re.compile(
    r"^(?:E +)?(?:[\w.]*Assertion\w*Error\b|assert )|^(?:--- )?FAIL(?:ED)?[: ](?!\(errors)|\(failures=\d"
    r"|\b[1-9]\d* (?:tests? )?fail(?:ed|ing)\b|\bFailures: [1-9]|^\s*not ok \d|\.\.\. FAIL$|\[FAIL\]",
    re.MULTILINE,
)
# Causes that lie outside the code under test, though a test is what meets them.
_OUTSIDE = re.compile(
    r"No module named|[Cc]annot find module|not found$|[Cc]onnection ?[Rr]efused|ECONNREFUSED"
    r"|Permission denied"
    r"|environment variable|ImproperlyConfigured|[Aa]ddress already in use|shared object"
)
_TALLY_WORDS = frozenset(
    [
        "error",
        "errors",
        "warning",
        "warnings",
        "failed",
        "failure",
        "failures",
        "passed",
        "skipped",
        "deselected",
        "xfailed",
        "in",
        "exit",
        "exited",
        "code",
        "status",
        "with",
        "command",
        "process",
        "returncode",
        "build",
        "make",
        "test",
        "tests",
        "no",
        "ran",
        "output",
    ]
)
_PLACE = re.compile(
    r"^\S*/\S+: (?:line \d+: )?|^(?:ba|z|da)?sh: (?:-c: )?(?:(?:line )?\d+: )?|^\S+:\d+(?::\d+)?: "
)
_VALUES = re.compile(
    r"""(?P<url>\b[a-z]+://[^\s'"]+)|(?P<path>(?<![\w<])(?:[A-Z]:\\|[\w.~@-]*/)[\w.@+~*/\\-]*[\w*/]"""
    r"|\b[\w-]+\.(?:py|pyx|js|ts|tsx|go|rs|java|rb|c|cpp|txt|log|sh|csv|tmp)\b)"
    r"|(?P<id>\b(?:0x[0-9a-f]+|[0-9a-f]{8}-[0-9a-f-]{27}|(?=[a-z_-]*\d)(?=\d*[a-z_])\w*\d{3}\w*"
    r"|(?=[a-f]*\d)[0-9a-f]{7,})\b)|(?P<n>(?<![A-Za-z_\d.])\d+(?:[.:,-]\d+)*)"
)
# A suggestion, a list of choices or the rest of a query follows.
_AFTERTHOUGHT = re.compile(r"\.? (?:Did you mean|\(from versions|\(choose from).*")


class Signature(NamedTuple):
    """`ending` identifies the output's last lines, which is all that a call piped through `tail` shows.

    Where no line names a cause, `id` is the same as `ending`. `values` are what `text` leaves out.
    """

    id: str
    text: str
    line: str
    ending: str
    values: tuple[str, ...] = ()
    own: bool = False


def signature_of(tool: str, arguments: str, output: str) -> Signature | None:
    """Of a call that failed. None if it reports no error, as a search with no match does.

    >>> signature_of("sh", "make", "cc -o app\\n/bin/sh: 1: protoc: not found\\nmake: *** Error 127").text
    'protoc: not found'
    """
    lines = _lines(output)
    if not lines:
        return None
    cause = _cause(lines)
    last = [line for line in lines[-2 * _LAST_LINES :] if not _POINTER.search(line)][-_LAST_LINES:]
    worded = next(
        (line for line in reversed(last) if _ERROR_WORDS.search(line) and not _ASIDE.match(line)), ""
    )
    own = _OWN.search("\n".join(lines)) is not None and not _OUTSIDE.search(cause)
    if not own and _only_looks(tool, arguments) and not (len(lines) <= 2 * _LAST_LINES and (cause or worded)):
        return None
    ending = worded or (last or lines)[-1]
    line = _PLACE.sub("", cause or ending, 1) or ending
    text, values = template(line)
    ending_id = signature_id(template(_PLACE.sub("", ending, 1))[0])
    if not cause and not worded:
        line = next((each for each in lines if each[:6].lower() == "error:"), line)
    return Signature(signature_id(text), text, line, ending_id, values, own)


def template(line: str) -> tuple[str, tuple[str, ...]]:
    """Names stay, since the repair depends on which module or table is missing.

    >>> template("lock /var/lib/dpkg/lock is held by process 4439")
    ('lock {path} is held by process {n}', ('/var/lib/dpkg/lock', '4439'))
    """
    values = []

    def blank(found: re.Match[str]) -> str:
        values.append(found[0])
        return f"{{{found.lastgroup}}}"

    return _VALUES.sub(blank, _AFTERTHOUGHT.sub("", line)), tuple(values)


def is_tally(line: str) -> bool:
    """Whether it says only that something failed, as "3 warnings, 1 error in 0.4s" does."""
    return set(re.findall(r"[a-z]{2,}", line.lower())) <= _TALLY_WORDS


def signature_id(text: str) -> str:
    return blake2b(re.sub(r"\W+", " ", text).strip().lower().encode(), digest_size=6).hexdigest()


def _lines(output: str) -> list[str]:
    if output.startswith("{") and len(output) <= 20 * _TAIL:
        output = _unwrapped(output)
    if len(output) > _HEAD + _TAIL:
        output = output[:_HEAD].rpartition("\n")[0] + "\n" + output[-_TAIL:]
    if "\x1b" in output:
        output = _COLOURS.sub("", output)
    return [line[:_LINE_CHARS] for line in map(str.strip, output.splitlines()) if line]


def _unwrapped(output: str) -> str:
    """The text within a result given as JSON, the error's last."""
    try:
        fields = orjson.loads(output)
    except orjson.JSONDecodeError:
        return output
    if isinstance(fields.get("error"), dict):
        fields = fields["error"]
    texts = [fields.get(name) for name in ("output", "stdout", "stderr", "detail", "message", "error")]
    return "\n".join(text for text in texts if isinstance(text, str)) or output


def _cause(lines: list[str]) -> str:
    """The last exception raised, or else the first line of a kind that names a cause."""
    for line in reversed(lines):
        if (found := _EXCEPTION.match(line)) and ("Warning: " not in line or line is lines[-1]):
            return found[1]
    return next((line for line in lines if _CAUSE.search(line)), "")


def _only_looks(tool: str, arguments: str) -> bool:
    return all(command.role in ("looks", "sets") for command in commands_of(tool, arguments))
