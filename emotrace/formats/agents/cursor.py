"""Cursor's agent transcripts. They hold the calls, but no results, times or token counts."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from emotrace.formats.agents.transcript import Run, Transcript
from emotrace.formats.reader import Home, InputRecord
from emotrace.formats.turns import Result, Turn, read_turn
from emotrace.formats.values import mapping
from emotrace.schemas.events import Event
from emotrace.schemas.projects import project_subject

_QUERY = re.compile(r"<user_query>(.*?)(?:</user_query>|\Z)", re.S)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PATHS = ("path", "file_path", "target_directory", "working_directory")


class Cursor(Transcript):
    name = "Cursor"
    agent = "cursor"
    home = Home("", "~/.cursor", ("projects/*/agent-transcripts/**/*.jsonl",))
    caveat = "Cursor records no tool results, so failures cannot be seen: only repeated calls can"

    def recognises(self, value: dict[str, Any]) -> bool:
        wraps = "role" in value and "content" not in value and "content" in mapping(value.get("message"))
        return wraps or value.get("type") == "turn_ended"

    def read(self, record: InputRecord) -> Iterable[Event]:
        if not self.runs:
            path = Path(record.file).absolute()
            parent = path.parent.parent.name if path.parent.name == "subagents" else ""
            self.runs.append(Run(record, name[0] if (name := _UUID.search(path.name)) else "", "", parent))
        run = self.runs[-1]
        turn = read_turn(mapping(record.value.get("message")) | {"role": record.value.get("role")})
        if turn.kind == "user":
            turn.texts = _QUERY.findall("\n".join(turn.texts)) or turn.texts
        else:
            # Stands where the model's thinking was.
            turn.texts = [kept for text in turn.texts if (kept := text.replace("[REDACTED]", "").strip())]
        # A call with an id may get its result on a later line.
        turn.results += [Result("", call.tool, None, None) for call in turn.calls if not call.id]
        if turn.kind == "agent":
            self._settle(run)
        for call in turn.calls:
            run.subject = run.subject or _project(record.file, mapping(call.input))
        run.add(turn)
        return ()

    def end_file(self) -> Iterator[Event]:
        for run in self.runs:
            self._settle(run)
        return super().end_file()

    @staticmethod
    def _settle(run: Run) -> None:
        run.add(
            Turn("", results=[Result(call.id, call.tool, None, None) for call in run.conversation.waiting])
        )


def _project(file: str, arguments: dict[str, Any]) -> str:
    """The transcript's folder is the project's path with its slashes lost; a path in a call restores them."""
    parts = Path(file).absolute().parts
    if "agent-transcripts" not in parts:
        return ""
    wanted = _letters(parts[parts.index("agent-transcripts") - 1])
    paths = (PureWindowsPath(arguments[name]) for name in _PATHS if isinstance(arguments.get(name), str))
    folders = (str(folder) for path in paths for folder in (path, *path.parents))
    return next((project_subject(folder) for folder in folders if _letters(folder) == wanted), "")


def _letters(path: str) -> str:
    return re.sub(r"[^a-z0-9]", "", path.lower())
