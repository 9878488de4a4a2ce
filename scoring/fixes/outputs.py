"""What a program printed, without what the agent's harness puts round it."""

import re

import orjson

_HEAD, _TAIL = 1_500, 4_500
_LINE_CHARS = 240

_MARKUP = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|</?(?:tool_use_error|error|stdout|stderr|output\w*)>")
_LABEL = re.compile(r"^(?:Output|Stdout|Stderr|STDOUT|STDERR|OBSERVATION): *", re.MULTILINE)
_FRAME = re.compile(
    r"</?\w+>$|<(\w+)>-?\d+</\1>$|```\w*$"
    r"|[\[(][^\[\]]*\b(?:exit code|directory|interpreter|open file|output|truncated)\b[^\[\]]*[\])]$"
    r"|\W*(?:\w+ ){0,3}(?:exit(?:ed with)?(?: exit)?|return)[ _]?(?:code|status)\W+\d+\W*$"
    r"|(?:command|directory|cwd|signal|process group pgid|chunk id|wall time|original token count): "
    r"|[\w ]+: \((?:none|empty)\)$|(?:\w+ ){0,2}(?:output|screen):$|command (?:executed|completed)\.$"
    r"|(?:\(\S+\) )?(?:[\w.-]+@[\w.-]+:\S*|bash-[\d.]*)[#$](?: |$)",
    re.IGNORECASE,
)
_TEXT_FIELDS = ("output", "stdout", "stderr", "result", "content", "detail", "message", "error")


def printed_lines(output: str) -> list[str]:
    """Those of its head and its tail.

    >>> printed_lines("<returncode>2</returncode>\\n<output>\\nmake: no rule\\n</output>\\n[exit code 2]")
    ['make: no rule']
    """
    if output.startswith("{") and len(output) <= 20 * _TAIL:
        output = _unwrapped(output)
    if len(output) > _HEAD + _TAIL:
        output = output[:_HEAD].rpartition("\n")[0] + "\n" + output[-_TAIL:]
    lines = _LABEL.sub("", _MARKUP.sub("", output)).splitlines()
    return [line for each in lines if (line := each.strip()[:_LINE_CHARS]) and not _FRAME.match(line)]


def _unwrapped(output: str) -> str:
    """The text within a result given as JSON, the error's last."""
    try:
        fields = orjson.loads(output)
    except orjson.JSONDecodeError:
        return output
    if isinstance(fields.get("error"), dict):
        fields = fields["error"]
    texts = [text for name in _TEXT_FIELDS if isinstance(text := fields.get(name), str)]
    return "\n".join(texts) if texts else output
