"""Read a call as a list of commands: a shell line's parts, a query, or a tool's named arguments."""

import re
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import orjson

Role = Literal["sets", "looks", "records", "edits", "changes", "runs"]

MOST_CHARS = 4_000
_TEXT_FIELDS = ("command", "cmd", "query", "sql", "code", "script")
# Fields that say how a call is shown or timed, and not what it does.
_LABELS = frozenset(("description", "explanation", "thought", "reason", "timeout", "offset", "limit"))
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LOOKING_TOOLS = frozenset(
    [
        "read",
        "view",
        "open",
        "get",
        "list",
        "ls",
        "cat",
        "grep",
        "glob",
        "find",
        "search",
        "lookup",
        "show",
        "describe",
        "inspect",
        "think",
        "todo",
    ]
)
_EDITING_TOOLS = frozenset(["edit", "editor", "write", "patch", "replace", "multiedit"])
_STATEMENT = re.compile(
    r"\s*(?:(?P<runs>select\s|with\s+\w+\s+as\b)|(?P<looks>show\s|desc(?:ribe)?\s|pragma\s|explain\s)"
    r"|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s|(?:create|alter|drop)\s+(?:table|index|view)\s)",
    re.IGNORECASE,
)
_SQL_WORDS = re.compile(r"""'[^']*'|"[^"]*"|\w+|[^\s\w;]""")
_HEREDOC = re.compile(r"""<<-? ?(['"]?)(\w+)\1([^\n]*)\n(.*?)(?:\n\s*\2\b|\Z)""", re.DOTALL)
_SHELL_WORDS = re.compile(
    r"""(?:\\\n|\#[^\n]*|\d?>&\d|[\d&]?>>? ?/dev/null)"""
    r"""|(&&|\|\||[;\n|]|(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\$\([^()]*+\)|\\.|[^\s;|&]|&(?!&))++)""",
    re.DOTALL,
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_KEYWORDS = frozenset(["then", "else", "do", "fi", "done", "(", ")", "{", "}", "&"])
_WRAPPERS = frozenset(
    ["sudo", "env", "time", "timeout", "nohup", "exec", "command", "npx", "bunx", "xvfb-run"]
)
_LAUNCHERS = frozenset(
    ["uv", "poetry", "pipenv", "pdm", "hatch", "conda", "mamba", "micromamba", "bundle", "pnpm", "yarn"]
)
_INTERPRETERS = frozenset(["python", "node", "ruby", "perl", "php", "bash", "sh"])
_VERSION = re.compile(r"(?<=[a-z])[\d.]+$")
_SETS = frozenset(["cd", "pushd", "export", "source", ".", "set", "unset", "alias", "sleep"])
_LOOKS = frozenset(
    [
        "ls",
        "cat",
        "head",
        "tail",
        "grep",
        "egrep",
        "rg",
        "ag",
        "find",
        "fd",
        "which",
        "whereis",
        "type",
        "echo",
        "printf",
        "pwd",
        "wc",
        "diff",
        "cmp",
        "stat",
        "file",
        "tree",
        "nl",
        "sed",
        "awk",
        "less",
        "more",
        "man",
        "du",
        "df",
        "ps",
        "pgrep",
        "lsof",
        "env",
        "printenv",
        "id",
        "whoami",
        "uname",
        "date",
        "if",
        "elif",
        "for",
        "while",
        "test",
        "[",
        "[[",
        "true",
        "false",
        "exit",
        "sort",
        "uniq",
        "cut",
        "tr",
        "xargs",
        "tee",
        "jq",
        "od",
        "xxd",
        "hexdump",
        "readlink",
        "realpath",
        "apt-cache",
    ]
)
_LOOKING_VERBS = frozenset(
    [
        "status",
        "log",
        "diff",
        "show",
        "list",
        "ls",
        "ps",
        "freeze",
        "info",
        "view",
        "search",
        "blame",
        "branch",
        "rev-parse",
        "ls-files",
        "grep",
        "remote",
        "describe",
        "get",
        "logs",
        "inspect",
        "help",
        "version",
        "index",
        "tag",
        "cat-file",
    ]
)
_CHANGES = frozenset(
    [
        "mkdir",
        "touch",
        "ln",
        "cp",
        "mv",
        "rm",
        "chmod",
        "chown",
        "wget",
        "tar",
        "unzip",
        "kill",
        "pkill",
        "killall",
        "add-apt-repository",
        "service",
        "systemctl",
        "patch",
        "virtualenv",
        "venv",
        "ensurepip",
        "locale-gen",
        "ldconfig",
        "update-alternatives",
    ]
)
_CHANGING_VERBS = frozenset(
    [
        "install",
        "uninstall",
        "reinstall",
        "add",
        "remove",
        "update",
        "upgrade",
        "ci",
        "sync",
        "create",
        "init",
        "clone",
        "fetch",
        "pull",
        "checkout",
        "switch",
        "restore",
        "reset",
        "config",
        "submodule",
        "login",
        "logout",
        "auth",
        "start",
        "restart",
        "stop",
        "up",
        "down",
        "prune",
        "migrate",
        "generate",
        "renew",
        "refresh",
        "enable",
        "tidy",
        "download",
        "develop",
        "build_ext",
        "use",
        "rebase",
        "merge",
        "apply",
        "clean",
    ]
)
# Programs whose first operand says what they are to do.
_HAS_VERBS = frozenset(
    [
        "git",
        "pip",
        "uv",
        "npm",
        "pnpm",
        "yarn",
        "bun",
        "apt",
        "apt-get",
        "apk",
        "yum",
        "dnf",
        "brew",
        "conda",
        "mamba",
        "micromamba",
        "poetry",
        "cargo",
        "go",
        "gem",
        "bundle",
        "docker",
        "kubectl",
        "helm",
        "terraform",
        "gh",
        "aws",
        "gcloud",
        "dotnet",
        "composer",
        "mvn",
        "gradle",
        "rustup",
        "pyenv",
        "nvm",
        "setup.py",
        "manage.py",
        "django",
    ]
)


class Invocation(NamedTuple):
    """`words` leave out output filters and redirections; `body` is a script given in line."""

    program: str
    words: tuple[str, ...]
    operands: tuple[str, ...]
    role: Role
    body: str = ""
    shell: bool = True
    json: str = ""

    @property
    def text(self) -> str:
        return self.json or " ".join(self.words)

    @property
    def is_query(self) -> bool:
        return not self.shell and self.words != self.operands


@lru_cache(256)
def commands_of(tool: str, arguments: str) -> tuple[Invocation, ...]:
    """
    >>> [(c.program, c.role) for c in commands_of("sh", "cd app && python3 -m pip install . 2>&1 | tail")]
    [('cd', 'sets'), ('pip install', 'changes')]
    """
    role, fields = tool_role(tool), _fields(arguments)
    if fields is not None:
        text = next((fields[name] for name in _TEXT_FIELDS if name in fields), None)
        if isinstance(text, list):
            # An argument vector, as in ["bash", "-lc", "make"].
            text = text[2] if len(text) == 3 and text[1] in ("-c", "-lc") else " ".join(map(str, text))
        if role != "runs" or not isinstance(text, str):
            return (_named(tool, fields, role),)
        arguments = text
    arguments = arguments[:MOST_CHARS]
    if role != "runs":
        words = tuple(arguments.split())
        return (Invocation(tool, words, words, role, shell=False),)
    if statement := _STATEMENT.match(arguments):
        role = "runs" if statement["runs"] else "looks" if statement["looks"] else "changes"
        words = tuple(arguments.rstrip("; \n").split())
        return (Invocation(tool, words, tuple(_SQL_WORDS.findall(arguments)), role, shell=False),)
    return _shell(arguments)


@lru_cache(1_024)
def tool_role(tool: str) -> Role:
    words = {word.lower() for word in _NAME_PARTS.findall(tool)}
    return "edits" if words & _EDITING_TOOLS else "looks" if words & _LOOKING_TOOLS else "runs"


def is_statement(text: str) -> bool:
    """Whether it is SQL."""
    return _STATEMENT.match(text) is not None


def bare(word: str) -> str:
    return word.replace('"', "").replace("'", "")


def _fields(arguments: str) -> dict[str, Any] | None:
    if not arguments.startswith("{"):
        return None
    try:
        fields: dict[str, Any] = orjson.loads(arguments)
    except orjson.JSONDecodeError:
        return None
    return fields


def _named(tool: str, fields: dict[str, Any], role: Role) -> Invocation:
    words = tuple(
        f"{name}={value if isinstance(value, str) else orjson.dumps(value).decode()}"[:400]
        for name, value in sorted(fields.items())[:40]
        if name not in _LABELS
    )
    looks = fields.get("command") in ("view", "read")
    return Invocation(
        tool, words, words, "looks" if looks else role, "", False, orjson.dumps(fields).decode()
    )


def _shell(line: str) -> tuple[Invocation, ...]:
    bodies = [found[4] for found in _HEREDOC.finditer(line)] if "<<" in line else []
    if bodies:
        line = _HEREDOC.sub(r"<<\3", line)
    commands, words, piped = [], list[str](), False
    for word in (*filter(None, _SHELL_WORDS.findall(line)), ";"):
        if word not in ("&&", "||", ";", "\n", "|"):
            if words or word not in _KEYWORDS:
                words.append(word)
            continue
        if words:
            command = _command(words, bodies.pop(0) if bodies and "<<" in words else "")
            if not (piped and command.role == "looks"):
                commands.append(command)
        words, piped = [], word == "|"
    return tuple(commands)


def _command(words: list[str], body: str) -> Invocation:
    rest = _unwrapped(words)
    if not rest:
        return Invocation("export", tuple(words), (), "sets")
    program, rest, path = _name(rest[0]), rest[1:], rest[0]
    if program in _INTERPRETERS:
        at = next((i for i, w in enumerate(rest) if w in ("-m", "-c", "-e") or _is_script(w)), len(rest))
        if rest[at : at + 1] in (["-c"], ["-e"]) and rest[at + 1 :]:
            script, rest = rest[at + 1], rest[at + 2 :]
            words, body = [word for word in words if word is not script], script[1:-1]
        elif named := [word for word in rest[at:] if word != "-m"]:
            program, rest, path = _name(named[0]), named[1:], named[0]
    if program == "test" and path != program:
        # A project's own script, and not the shell's.
        program = path.removeprefix("./")
    operands = [bare(word) for word in rest if not word.startswith(("-", "<<"))]
    verb = ""
    if program in _HAS_VERBS and operands:
        verb = operands.pop(0)
    role = _role(program, verb or "".join(operands[:1]), rest)
    return Invocation(f"{program} {verb}".rstrip(), tuple(words), tuple(operands), role, body)


def _unwrapped(words: list[str]) -> list[str]:
    """From the program on, past variables and programs that only start another."""
    at, wrapped = 0, False
    while at < len(words):
        word, following = words[at], words[at + 1 : at + 2]
        if _name(word) in _LAUNCHERS and following in (["run"], ["exec"], ["pip"]):
            at, wrapped = at + (1 if following == ["pip"] else 2), True
        elif (word in _WRAPPERS and following) or _ASSIGNMENT.match(word):
            at, wrapped = at + 1, wrapped or word in _WRAPPERS
        elif wrapped and (word.startswith("-") or word[0].isdigit()):
            at += 2 if word in ("-n", "-u", "-p", "--name", "--with") else 1
        else:
            break
    return words[at:]


def _name(word: str) -> str:
    return _VERSION.sub("", bare(word).lstrip("(").rpartition("/")[2]) or word


def _is_script(word: str) -> bool:
    return not word.startswith(("-", "<")) and ("." in word or "/" in word)


def _role(program: str, verb: str, rest: list[str]) -> Role:
    if program in _SETS:
        return "sets"
    if program in ("sed", "perl") and any(word.startswith(("-i", "-pi")) for word in rest):
        return "edits"
    if program in ("cat", "echo", "printf") and any(word.startswith(">") for word in rest):
        return "edits"
    if program == "tee" and "<<" in rest:
        return "edits"
    if program in _LOOKS or "--help" in rest or rest in (["--version"], ["-V"], ["-h"]):
        return "looks"
    if program == "git" and verb in ("add", "commit", "stash", "push"):
        return "records"
    if program in _HAS_VERBS and verb in _LOOKING_VERBS:
        return "looks"
    return "changes" if program in _CHANGES or verb in _CHANGING_VERBS else "runs"
