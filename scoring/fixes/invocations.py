"""Read a call as a list of commands: a shell line's parts, a query, or a tool's named arguments."""

import re
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import orjson

from emotrace.scoring.steps.calls import name_words

Role = Literal["sets", "looks", "records", "edits", "changes", "runs"]

MOST_CHARS = 4_000


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TEXT_FIELDS = ("command", "cmd", "commands", "keystrokes", "query", "sql", "code", "script")
_FOLDER_FIELDS = ("workdir", "cwd", "directory", "dir_path", "working_directory")
# Fields that say why a call is made, and not what it does.
_LABELS = names("description explanation thought reason justification summary security_risk")
_PATIENCE_FIELD = re.compile(r"timeout|background", re.IGNORECASE)
_CODE_TOOLS = names("python ipython jupyter notebook repl js javascript")
_ESCAPED = re.compile(r"^[!%](?=\w)", re.MULTILINE)
_LOOKING_TOOLS = names(
    "read view open get list ls cat grep glob find search lookup show describe inspect think todo"
)
_EDITING_TOOLS = names("edit editor write patch replace multiedit")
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
_KEYWORDS = names("then else do fi done ( ) { } &")
_WRAPPERS = names("sudo env time timeout nohup exec command npx bunx xvfb-run")
_LAUNCHERS = names("uv poetry pipenv pdm hatch conda mamba micromamba bundle pnpm yarn rye pixi")
_INTERPRETERS = names("python node ruby perl php bash sh")
_VERSION = re.compile(r"(?<=[a-z])[\d.]+$")
_SETS = names("cd pushd export source . set unset alias sleep")
_LOOKS = names(
    "ls cat head tail grep egrep rg ag find fd which whereis type echo printf pwd wc diff cmp stat file "
    "tree nl sed awk less more man du df ps pgrep lsof env printenv id whoami uname date if elif for while "
    "test [ [[ true false exit sort uniq cut tr xargs tee jq od xxd hexdump readlink realpath apt-cache "
    "strings nm ldd basename dirname netstat ss"
)
_LOOKING_VERBS = names(
    "status log diff show list ls ps freeze info view search blame branch rev-parse ls-files grep remote "
    "describe get logs inspect help version index tag cat-file"
)
_CHANGES = names(
    "mkdir touch ln cp mv rm chmod chown wget tar unzip kill pkill killall add-apt-repository service "
    "systemctl patch virtualenv venv ensurepip locale-gen ldconfig update-alternatives corepack createdb "
    "autoreconf configure pg_ctl pg_ctlcluster"
)
_CHANGING_VERBS = names(
    "install uninstall reinstall add remove update upgrade ci sync create init clone fetch pull checkout "
    "switch restore reset config submodule login logout auth start restart stop up down prune migrate "
    "generate renew refresh enable tidy download develop build_ext use rebase merge apply clean i require "
    "rebuild vendor bootstrap"
)
# Programs whose first operand says what they are to do.
_HAS_VERBS = names(
    "git pip uv npm pnpm yarn bun apt apt-get apk yum dnf brew conda mamba micromamba poetry cargo go gem "
    "bundle docker kubectl helm terraform gh aws gcloud dotnet composer mvn gradle rustup pyenv nvm "
    "setup.py manage.py django pipx pacman zypper mix flutter dart az prisma alembic rails"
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
    # The call's fields that say how long to wait for it.
    patience: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.json or " ".join(self.words)

    @property
    def is_query(self) -> bool:
        return not self.shell and (self.words != self.operands or is_statement(self.text))


# A failing call is read again at its session's next call, after those of all other live sessions.
@lru_cache(2_048)
def commands_of(tool: str, arguments: str) -> tuple[Invocation, ...]:
    """
    >>> [(c.program, c.role) for c in commands_of("sh", "cd app && python3 -m pip install . 2>&1 | tail")]
    [('cd', 'sets'), ('pip install', 'changes')]
    """
    role, fields = tool_role(tool), _fields(arguments)
    if fields is None:
        return _read(tool, role, arguments[:MOST_CHARS])
    name = next((name for name in _TEXT_FIELDS if name in fields), "")
    if isinstance(text := fields.get(name), list):
        # An argument vector, as in ["bash", "-lc", "make"], or several commands.
        joint = "\n" if name == "commands" else " "
        text = text[2] if len(text) == 3 and text[1] in ("-c", "-lc") else joint.join(map(str, text))
    if role != "runs" or not isinstance(text, str) or not _is_program(name, text):
        return (_named(tool, fields, role),)
    commands = _read(tool, role, text[:MOST_CHARS])
    if patience := tuple(_field(*pair) for pair in fields.items() if _PATIENCE_FIELD.search(pair[0])):
        commands = tuple(command._replace(patience=patience) for command in commands)
    folders = [str(fields[name]) for name in _FOLDER_FIELDS if fields.get(name)] if commands else []
    return (*(_command(["cd", folder], "") for folder in folders[:1]), *commands)


def _is_program(field: str, text: str) -> bool:
    """A `query` may be a search's, and a `code` a coupon's."""
    return is_statement(text) if field == "query" else field != "code" or not text.isalnum()


def _read(tool: str, role: Role, text: str) -> tuple[Invocation, ...]:
    if role != "runs":
        words = tuple(text.split())
        return (Invocation(tool, words, words, "looks" if words[:1] == ("view",) else role, shell=False),)
    if statement := _STATEMENT.match(text):
        role = "runs" if statement["runs"] else "looks" if statement["looks"] else "changes"
        words = tuple(text.rstrip("; \n").split())
        return (Invocation(tool, words, tuple(_SQL_WORDS.findall(text)), role, shell=False),)
    if _CODE_TOOLS.isdisjoint(name_words(tool)):
        return _shell(text)
    # A cell of code. Its lines that begin with ! or % go to a shell.
    escaped = [line[1:] for line in text.splitlines() if _ESCAPED.match(line)]
    code = "\n".join(line for line in text.splitlines() if not _ESCAPED.match(line)).strip()
    cell = [Invocation(tool, (tool,), (), "runs", code)] if code else []
    return (*_shell("\n".join(escaped)), *cell)


@lru_cache(1_024)
def tool_role(tool: str) -> Role:
    words = set(name_words(tool))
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
    words = tuple(_field(name, fields[name]) for name in sorted(fields)[:40] if name not in _LABELS)
    looks = fields.get("command") in ("view", "read")
    return Invocation(
        tool, words, words, "looks" if looks else role, "", False, orjson.dumps(fields).decode()
    )


def _field(name: str, value: Any) -> str:
    return f"{name}={value if isinstance(value, str) else orjson.dumps(value).decode()}"[:400]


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
    installs = program in ("yarn", "bundle") and not verb
    return "changes" if installs or program in _CHANGES or verb in _CHANGING_VERBS else "runs"
