"""Take what a command printed out of the lines or the JSON that a harness puts around it."""

import re

import orjson

_END = 400
_EXIT = (
    r"[\[(<]?(?:error: )?(?:(?:the )?(?:command|process) (?:\w+ ){0,2})?"
    r"(?:exit(?:ed with)?(?: exit)?|return)[ _]?(?:code|status)[:=>]? ?(-?\d{1,3})\.?(?:[\])]|</\w+>)?"
)
_LINE = (
    rf"(?:{_EXIT}|</?(?:output|stdout|stderr)>|output:|bash-\$|\w{{1,32}}@[\w.-]{{1,64}}:\S{{0,200}}[#$]"
    r"|[\[(]?(?:wall time|chunk id|original token count|total output lines"
    r"|(?:current )?(?:working )?directory"
    r"|python interpreter|open file|signal|background pids|process group pgid): .{0,200}"
    r"|(?:stdout|stderr|output|error): \((?:empty|none)\))"
)
_BEFORE = re.compile(
    rf"(?:command: .{{0,2000}}\n(?=directory: ))?(?:{_LINE}(?:\s+|\Z))++(?:(?:stdout|output): )?",
    re.IGNORECASE,
)
_AFTER = re.compile(rf"{_LINE} *", re.IGNORECASE)
_CODE = re.compile(_EXIT, re.IGNORECASE)
_PRINTED = ("stdout", "output", "stderr")
_CODE_FIELD = re.compile(r'"(?:(?:exit|return)_?(?:code|status)|rc)": ?"?(-?\d{1,3})', re.IGNORECASE)


def unwrap(output: str) -> tuple[str, bool]:
    """What was printed, and whether the harness reports an exit code of failure.

    >>> unwrap("Exit code: 2\\nWall time: 0.1 seconds\\nOutput:\\nno rule")
    ('no rule', True)
    >>> unwrap('{"stdout": "", "stderr": "", "exit_code": 0}')
    ('', False)
    """
    if output.startswith("{"):
        return _unwrap_fields(output)
    start = found.end() if (found := _BEFORE.match(output)) else 0
    end = len(output)
    while end > max(start, len(output) - 2 * _END):
        cut = output.rfind("\n", start, end) + 1 or start
        if cut < end and not _AFTER.fullmatch(output, cut, end):
            break
        end = max(cut - 1, start)
    if not start and end >= len(output) - 1:
        return output, False
    code = _CODE.search(f"{output[max(start - _END, 0) : start]}\n{output[end:]}")
    return output[start:end], code is not None and _is_failure(code[1])


def _unwrap_fields(output: str) -> tuple[str, bool]:
    if '"stdout"' not in output and '"output"' not in output:
        return output, False
    try:
        fields = orjson.loads(output)
    except orjson.JSONDecodeError:
        return output, False
    code = _CODE_FIELD.search(output)
    failed = code is not None and _is_failure(code[1])
    printed = [text for name in _PRINTED if isinstance(text := fields.get(name), str)]
    if not printed or not (code or "stdout" in fields):
        return output, failed
    return "\n".join(filter(None, printed)), failed


def _is_failure(code: str) -> bool:
    """Harnesses give -1 to a command that is still running."""
    return int(code) not in (0, -1)
