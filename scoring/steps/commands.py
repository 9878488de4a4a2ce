"""Read what a call does to a project: whether it searches, edits, tests or runs a script."""

import re
from functools import lru_cache
from typing import Literal

import orjson
from msgspec import Struct

from emotrace.scoring.steps.calls import name_words

_READ_CHARS = 8_000
_MOST_PARTS = 12

_Sort = Literal["shell", "editor", "finder", "tester", ""]
_SORTS: dict[_Sort, set[str]] = {
    "tester": {"test", "tests", "pytest"},
    "shell": {"bash", "shell", "sh", "zsh", "powershell", "terminal", "cmd",
              "command", "exec", "execute", "run"},
    "finder": {"grep", "glob", "rg", "ripgrep"},
    "editor": {"edit", "editor", "write", "patch", "replace"},
}  # fmt: skip
# Some harnesses name a call's tool by the first word of its line.
_PROGRAMS = {"create", "python", "python3", "node"}
_FILE_WORDS = {"file", "files", "code", "codebase", "dir", "symbol", "repo"}

_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\s*\1\b|\Z)", re.DOTALL)
_QUOTED = re.compile(r"""'[^']*+'|"(?:[^"\\]++|\\.)*+"|\\\n|\\.|\d?>&\d|[\d&]?>\s?/dev/null""", re.DOTALL)
_SEPARATOR = re.compile(r"&&|\|\|?|[;\n]")
_WRAPPERS = {
    "sudo", "time", "timeout", "env", "nice", "xargs", "npx", "uv", "poetry", "bundle", "run", "exec",
}  # fmt: skip
_SEARCHERS = {
    "grep", "egrep", "fgrep", "rg", "ag", "ack", "which", "whereis", "pgrep", "fd", "locate", "type", "find",
    "findstr", "Select-String", "search_dir", "search_file", "find_file",
}  # fmt: skip
_GIT_SEARCH = re.compile(r"git (?:grep|ls-files|log .*(?:--grep|-S|-G))|command -v")
# They print nothing when they work.
_QUIET = {"mkdir", "touch", "chmod", "chown", "cp", "mv", "rm", "ln", "export", "source", "git", "kill"}
# SWE-agent's commands, which come as tools or as lines for its shell.
_EDITORS = {"create", "edit", "insert", "str_replace_editor", "apply_patch"}
_FILTERS = {"head", "tail", "sort", "uniq", "wc", "cut", "tr", "tee", "less"}
_VIEWERS = (
    _SEARCHERS
    | _FILTERS
    | {"cat", "ls", "cd", "echo", "sed", "awk", "nl", "str_replace_editor", "git", "jq", "diff"}
)
_LOG_VIEWERS = {"journalctl", "dmesg", "logs"}
_TEST_RUNNER = re.compile(
    r"(?:\S*/)?(?:(?:python[\d.]*|node|bash|sh)(?: -\w+| ignore\S*)* (?:\S*/)?)?"
    r"(?:pytest|py\.test|unittest|mvn(?: -\S+)* verify|(?:yarn|pnpm) (?:jest|vitest)|tox|nox|jest|vitest"
    r"|mocha|rspec|phpunit|ctest|run_?tests|test_\w+\.py"
    r"|(?<=/)(?:doc)?test|(?:go|cargo|npm|yarn|pnpm|make|mvnw?|gradlew?|dotnet|swift|mix|bun|deno|rake|django"
    r"|manage\.py)(?: run| -\S+)* test)\b(?! --version)"
)
_RUNNER = re.compile(
    r"python[\d.]*|node|bash|sh|ruby|perl|php|go|cargo|java|make|npm|tsx|ts-node|Rscript|deno"
)
_CODE = (
    r"[\w./~-]{1,200}\.(?:pyx?|[jt]sx?|[mc]js|go|rs|java|kt|rb|php|[ch](?:pp)?|cc|cs|swift|scala|sh|pl|R)\b"
)
_CODE_FILE = re.compile(rf"(?<![\w./~-]){_CODE}")
_WRITTEN = re.compile(rf"(?:>|\btee(?: -a)?) ?({_CODE})")
_PATH_FIELD = re.compile(r'"(?:file_?)?(?:[pP]ath|name|target_file)": ?"')
_ACTS = re.compile(r">|-delete|-exec|\b(?:git|cd) [^&|;]*$")
_FIND_ACTS = re.compile(r" -delete| -exec(?:dir)? (?!grep)")
_BY_PATTERN = re.compile(r'"(?:pattern|regex|glob|path)": ?"')
_VIEWS = re.compile(r'"command": ?"view"|view ')


class Command(Struct, gc=False):
    shell: bool = False
    # Silence is how it succeeds.
    quiet: bool = False
    # It ends in a search of files, which fails when nothing matches.
    searches: bool = False
    # It runs a program whose exit code is lost to a pipe or to a later command.
    hides_exit: bool = False
    # All that it does is print, so silence is no result.
    only_prints: bool = False
    changes_files: bool = False
    tests: bool = False
    # It runs code after any change that it makes.
    runs: bool = False
    # The paths of a source file that it changes, and of a script that it runs.
    written: str = ""
    script: str = ""


_OTHER, _SEARCH, _TEST = Command(), Command(searches=True, only_prints=True), Command(tests=True, runs=True)


def read_command(tool: str, arguments: str) -> Command:
    """
    >>> command = read_command("bash", "sed -i 's/a|b/c/' cart.py && python -m pytest -q | tail -3")
    >>> command.written, command.tests, command.hides_exit
    ('cart.py', True, True)
    """
    sort = _sort_of(tool)
    if sort == "shell":
        return _read_line(_command_line(arguments))
    if tool in _PROGRAMS and "\n" not in arguments and not arguments.startswith("{"):
        return _read_line(arguments if arguments.startswith(f"{tool} ") else f"{tool} {arguments}")
    if sort == "editor" and not _VIEWS.search(arguments, 0, 40):
        start = field.end() if (field := _PATH_FIELD.search(arguments)) else 0
        path = _CODE_FILE.match(arguments, start) if start else _CODE_FILE.search(arguments, 0, 200)
        return Command(changes_files=True, written=path[0] if path else "")
    if not sort and "search" in tool.lower() and _BY_PATTERN.search(arguments, 0, 200):
        return _SEARCH
    return _SEARCH if sort == "finder" else _TEST if sort == "tester" else _OTHER


@lru_cache(maxsize=1024)
def _sort_of(tool: str) -> _Sort:
    words = set(name_words(tool))
    if words & _FILE_WORDS and words & {"search", "find"} and "replace" not in words:
        return "finder"
    if "create" in words and "file" in words:
        return "editor"
    if words & {"sql", "query", "todo"} or (words & _SORTS["tester"] and words - _SORTS["tester"] - {"run"}):
        return ""
    return next((sort for sort, names in _SORTS.items() if words & names), "")


def _command_line(arguments: str) -> str:
    if arguments.startswith("{"):
        try:
            fields = orjson.loads(arguments)
        except orjson.JSONDecodeError:
            return ""
        line = fields.get("command") or fields.get("cmd") or fields.get("keystrokes") or ""
        if isinstance(line, list):
            line = line[-1] if line[1:2] in (["-c"], ["-lc"]) else " ".join(map(str, line))
        return line if isinstance(line, str) else ""
    return arguments


def _read_line(line: str) -> Command:
    if "<<" in line:
        line = _HEREDOC.sub(r"\2", line)
    line = _QUOTED.sub(" ", line[:_READ_CHARS])
    command, ran_at = Command(shell=True), -1
    parts = [part for part in _SEPARATOR.split(line, _MOST_PARTS) if part.strip()]
    for index, part in enumerate(parts):
        words = part.split(None, 12)
        while words[1:] and (words[0] in _WRAPPERS or "=" in words[0] or words[0][0] in "-0123456789"):
            del words[0]
        program = words[0].rpartition("/")[2]
        if program not in _FILTERS and program not in ("echo", "true"):
            command.searches = program in _SEARCHERS or _GIT_SEARCH.match(" ".join(words)) is not None
            command.quiet = program in _QUIET and not command.searches
        if program in _EDITORS and words[1:2] != ["view"]:
            path = _CODE_FILE.search(part)
            return Command(shell=True, changes_files=True, written=path[0] if path else "")
        if program in ("sed", "perl") and (" -i" in part or " -pi" in part):
            command.changes_files, path = True, _CODE_FILE.search(part)
            command.written, command.runs = path[0] if path else command.written, False
        elif (">" in part or program == "tee") and (path := _WRITTEN.search(part)):
            command.changes_files, command.written, command.runs = True, path[1], False
        elif program not in _VIEWERS and _LOG_VIEWERS.isdisjoint(words):
            ran_at = index
            if "test" in part or not _RUNNER.fullmatch(program):
                command.tests |= _TEST_RUNNER.match(" ".join(words)) is not None
            if command.tests or _RUNNER.fullmatch(program) or words[0].startswith("./"):
                command.runs = True
                if "pytest" not in part and (path := _CODE_FILE.search(part)):
                    command.script = path[0]
    command.searches = command.searches and not _FIND_ACTS.search(line)
    command.only_prints = ran_at < 0 and not (command.changes_files or _ACTS.search(line))
    command.hides_exit = 0 <= ran_at < len(parts) - 1
    return command
