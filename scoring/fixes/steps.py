"""Of the commands between a failure and the next try, those that the try needed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from emotrace.schemas.stored.troubles import Failure
from emotrace.scoring.fixes.changes import Change
from emotrace.scoring.fixes.invocations import Invocation, bare
from emotrace.scoring.fixes.quotes import one_line
from emotrace.scoring.fixes.retries import is_named, is_test, stem, words_of
from emotrace.scoring.fixes.safety import destroys, is_private

_KEPT = 2
_STEP_CHARS = 300
_SETTINGS_FILE = re.compile(
    r"\.(?:toml|cfg|ini|ya?ml|json|conf|env|properties|gradle|xml|mod)$|\w+rc$|\.config\.\w+$|Makefile|Dockerfile"
    r"|requirements\S*\.txt|Gemfile"
)
_PATH_FIELD = re.compile(r"(?:file_?path|path|file|filename|target_file)=", re.IGNORECASE)
_OLD_FIELD, _NEW_FIELD = (re.compile(rf"{age}_?\w*=", re.IGNORECASE) for age in ("old", "new"))
_PINNED = re.compile(r"[<=@]\d")
_FIRST = re.compile(r"\b(?:first|before|must|required?)\b")
_QUIET = re.compile(r"-[qv]+|--quiet|--verbose")
# They refresh or tidy, and are seldom what a call lacked.
_ROUTINE = ("apt-get update", "apt update", "git fetch", "git checkout", "git switch", "sleep", "set", "cd")
_VERBS = {"i": "install", "add": "install"}
_FILING = ("mkdir", "touch", "mv", "cp")
_SCRATCH = re.compile(
    r"(?:^|_)(?:repro|debug|apply|fix|patch|update|modify|replace|verify|check|tmp|test)\w*\.\w+$"
)


class NeededSteps(NamedTuple):
    kept: list[Change]
    # They are edits; something else may have been the repair; something was left out as unfit to pass on.
    edits: bool = False
    doubtful: bool = False
    dropped: bool = False
    # Nothing that changes much came between, so the last other command stands in.
    guessed: bool = False
    # The run also changed its own code, which may be what worked.
    local: bool = False


def may_repair(command: Invocation, error: str) -> bool:
    """Whether it could change what another call finds. A test or a script in line only tries something."""
    if command.role == "looks" and not command.shell and not command.is_query:
        return asks_for(error, command.program)
    if command.role == "records":
        return command.program == "git stash"
    return command.role != "looks" and not (command.role == "runs" and (command.body or is_test(command)))


def asks_for(error: str, tool: str) -> bool:
    """Whether the error says to call another tool first, as in "Read it before writing to it"."""
    return _FIRST.search(error) is not None and is_named(tool, error)


def needed_steps(failure: Failure, failed: Invocation, between: Sequence[Invocation]) -> NeededSteps:
    commands = _not_undone([each for each in between if may_repair(each, failure.line)])
    if any(each.program == "git stash" for each in commands):
        return NeededSteps([], dropped=True)
    edits = [each for each in commands if each.role == "edits" and not _edited(each).startswith("/tmp/")]
    others = [
        each
        for each in commands
        if (each.role != "edits" and each.program != failed.program)
        or (each.role == "changes" and each.words != failed.words)
    ]
    fit = [each for each in others if _is_fit(each)]
    dropped = len(fit) < len(others)
    code = any(not _SETTINGS_FILE.search(_edited(each)) for each in edits)
    local = code or any(_is_scratch(each) for each in others)
    if _is_scratch(failed):
        # What a run's own script lacks is seldom of use to another, unless it is installed.
        local = local or any(each.program in _FILING for each in fit)
    if named := [
        each for each in fit if _is_asked_for(each, failure) and not (local and each.program in _FILING)
    ]:
        return NeededSteps([_step(each, True, failure) for each in named[-_KEPT:]])
    if changes := [each for each in fit if each.role in ("changes", "sets") and each.program not in _ROUTINE]:
        kept = [_step(each, False, failure) for each in _belonging_together(changes)]
        return NeededSteps(kept, False, dropped or bool(edits) or len(changes) > _KEPT, dropped, local=local)
    if edits:
        kept = [_edit(each) for each in edits[-_KEPT:]]
        return NeededSteps(kept, True, dropped or len(edits) > _KEPT, dropped, local=local)
    rest = [each for each in fit if each.program not in ("sleep", "set")]
    if dropped or not rest:
        return NeededSteps([], dropped=dropped, local=local)
    doubtful = len(rest) > 1 or rest[-1].role != "runs"
    return NeededSteps([_step(rest[-1], False, failure)], doubtful=doubtful, guessed=True, local=local)


def _is_fit(command: Invocation) -> bool:
    unfit = destroys(command.text) or destroys(command.program) or _is_scratch(command)
    return not unfit and not (command.shell and is_private(command.text))


def _is_scratch(command: Invocation) -> bool:
    """A script that the run wrote for itself."""
    return command.role == "runs" and (bool(command.body) or _SCRATCH.search(command.program) is not None)


def _belonging_together(changes: list[Invocation]) -> list[Invocation]:
    """The last few, or one that uses a folder and the one that made it, as with a virtual environment."""
    for at, later in reversed(list(enumerate(changes))):
        for earlier in changes[:at]:
            made = "".join(earlier.operands[-1:]).rpartition("/")[2]
            if later.role == "sets" and made and f"{made}/" in later.text:
                return [earlier, later]
    return changes[-_KEPT:]


def _is_asked_for(command: Invocation, failure: Failure) -> bool:
    if not command.shell:
        return asks_for(failure.line, command.program)
    return command.role == "changes" and any(is_named(each, failure.line) for each in command.operands)


def _step(command: Invocation, named: bool, failure: Failure) -> Change:
    if not command.shell:
        shown = command.text if command.is_query else command.program
        return Change(f"first call {shown}", (command.program,), named)
    words = [word for word in command.words if word != "<<" and not _QUIET.fullmatch(word)]
    operands = [each for each in command.operands if not named or is_named(each, failure.line)]
    # The same package counts as the same, whatever installs it; a pinned version does not.
    names = (stem(each).partition("=")[0] + "=" * bool(_PINNED.search(each)) for each in operands)
    terms = (_VERBS.get(verb := command.program.split()[-1], verb), *names)
    return Change(f"first run {one_line(' '.join(words), _STEP_CHARS)}", terms, named)


def _edit(command: Invocation) -> Change:
    name = _edited(command).rpartition("/")[2]
    old, new = _field(command, _OLD_FIELD), _field(command, _NEW_FIELD)
    if command.shell and not command.body:
        text, new = f"first run {command.text}", command.text
    elif old:
        text = f"in {name}, replace {one_line(old, 100)} with {one_line(new, 140)}"
    else:
        new = command.body or " ".join(word for word in command.words if not _PATH_FIELD.match(word))
        text = f"write {name}: {one_line(new, 200)}"
    return Change(text, (name, *sorted(words_of(new) ^ words_of(old))[:20]), False)


def _edited(command: Invocation) -> str:
    """The file that an edit changes."""
    if not command.shell:
        return _field(command, _PATH_FIELD) or "".join(command.words[:1])
    return bare("".join(command.operands[-1:])).lstrip(">")


def _field(command: Invocation, name: re.Pattern[str]) -> str:
    return next((word[found.end() :] for word in command.words if (found := name.match(word))), "")


def _not_undone(commands: Sequence[Invocation]) -> list[Invocation]:
    kept: list[Invocation] = []
    for command in commands:
        undone = [each for each in kept if _undoes(command, each)]
        kept = [each for each in kept if each not in undone and not _supersedes(command, each)]
        if not undone:
            kept.append(command)
    return kept


def _supersedes(later: Invocation, earlier: Invocation) -> bool:
    """The same command again, or another version of the same packages."""
    installs = later.program == earlier.program and later.program.endswith(" install")
    return later == earlier or (installs and {*map(stem, earlier.operands)} <= {*map(stem, later.operands)})


def _undoes(later: Invocation, earlier: Invocation) -> bool:
    if later.program == "git stash":
        return earlier.program == "git stash" and later.operands[:1] in (("pop",), ("apply",))
    if later.program.endswith((" uninstall", " remove")):
        return earlier.role == "changes" and {*map(stem, earlier.operands)} == {*map(stem, later.operands)}
    if later.program == earlier.program == "mv":
        return later.operands == earlier.operands[::-1]
    if earlier.role != "edits":
        return False
    path = _edited(earlier)
    if later.program in ("git checkout", "git restore", "git reset", "rm"):
        return "--hard" in later.words or any(
            each == "." or path.endswith(each) or each.endswith(path) for each in later.operands
        )
    if later.role != "edits" or _edited(later) != path:
        return False
    if later.shell:
        forth, back = ("".join(each.operands[:1]).split("/")[1:3] for each in (earlier, later))
    else:
        forth, back = ([_field(each, _OLD_FIELD), _field(each, _NEW_FIELD)] for each in (earlier, later))
    return any(forth) and forth == back[::-1]
