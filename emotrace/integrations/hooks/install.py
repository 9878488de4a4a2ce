"""Put the hook in a coding agent's settings, and take it out again."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from emotrace.errors import EmotraceError
from emotrace.integrations.hooks import AGENTS, agent_module, json_edits

_OURS = re.compile(r"""\bemotrace(?:[-_]client)?(?:\.exe)?["']? hook [\w-]+""")


def install_hook(agent: str, project: bool = False, settings: Path | None = None, undo: bool = False) -> str:
    """Returns what was done, in words. All else in the file stays as it was, comments included."""
    if agent not in AGENTS:
        raise EmotraceError(f"there is no hook for {agent!r}; choose one of {', '.join(AGENTS)}")
    module = agent_module(agent)
    file = (settings or module.settings_file(project)).expanduser().resolve()
    commands = dict.fromkeys(module.EVENTS, _command(agent))
    if stop_event := getattr(module, "STOP_EVENT", None):
        # No Python is started for it under another policy.
        only_to_stop = "" if os.name == "nt" else '[ "$EMOTRACE_POLICY" != stop ] || '
        commands[stop_event] = only_to_stop + _command(agent)
    try:
        before = file.read_bytes().decode() if file.exists() else ""
        blank = getattr(module, "EMPTY_SETTINGS", "{}\n")
        text = before if before.strip() else blank
        _check(json_edits.parse(text), commands, file)
        after = _without_ours(text)
        for event, command in () if undo else commands.items():
            after = _with_entry(after, event, module.entry(command))
        if json_edits.parse(after) == json_edits.parse(text):
            return f"{file} has no emotrace hook" if undo else f"{file} already has the hook"
        if after == blank and not (settings or module.settings_file(project)).is_symlink():
            file.unlink()
        else:
            _replace(file, after)
    except json.JSONDecodeError as error:
        raise EmotraceError(
            f"{file} line {error.lineno}: {error.msg}; mend it first. Nothing was changed"
        ) from None
    except UnicodeDecodeError:
        raise EmotraceError(f"{file} is not UTF-8; save it as that first. Nothing was changed") from None
    except OSError as error:
        raise EmotraceError(f"cannot change {file}: {error.strerror}") from None
    return f"removed the hook from {file}" if undo else f"added the hook to {file}; restart the agent"


def _command(agent: str) -> str:
    """By this Python's path, as an agent's PATH may lack it. -P keeps the project's modules out."""
    words = [sys.executable, "-P", "-m", __name__.partition(".")[0], "hook", agent]
    return subprocess.list2cmdline(words).replace("\\", "/") if os.name == "nt" else shlex.join(words)


def _check(settings: Any, events: Iterable[str], file: Path) -> None:
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in events):
        raise EmotraceError(
            f'{file} must be an object whose "hooks" has a list for each event; mend it first'
        )


def _with_entry(text: str, event: str, entry: object) -> str:
    hooks = json_edits.parse(text).get("hooks")
    if hooks is None:
        return json_edits.add(text, (), {event: [entry]}, "hooks")
    if event not in hooks:
        return json_edits.add(text, ("hooks",), [entry], event)
    return json_edits.add(text, ("hooks", event), entry)


def _without_ours(text: str) -> str:
    while path := _first_of_ours(json_edits.parse(text).get("hooks"), ("hooks",)):
        text = json_edits.remove(text, path)
    return text


def _first_of_ours(value: Any, path: json_edits.Path) -> json_edits.Path:
    """The path of the largest part of `value` that holds our hook and nothing else, or an empty one."""
    if _is_ours(value):
        return path
    members = (
        value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())
    )
    return next(filter(None, (_first_of_ours(member, (*path, name)) for name, member in members)), ())


def _is_ours(value: Any) -> bool:
    if isinstance(value, dict):
        if isinstance(command := value.get("command"), str):
            return bool(_OURS.search(command))
        value = [value["hooks"]] if "hooks" in value else list(value.values())
    return isinstance(value, list) and bool(value) and all(map(_is_ours, value))


def _replace(file: Path, text: str) -> None:
    """In one step, so that a failure or a running agent never finds half a file."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f"{file.name}.{os.getpid()}.partial")
    try:
        partial.touch(0o600)
        partial.write_bytes(text.encode())
        if file.exists():
            shutil.copymode(file, partial)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
