"""Codex rollouts, with and without the `payload` envelope of later releases, and `codex exec --json`."""

import re
import shlex
from collections.abc import Iterable
from typing import Any

from emotrace.formats.agents.transcript import Run, Transcript
from emotrace.formats.problems import Report
from emotrace.formats.reader import Home, InputRecord
from emotrace.formats.spending import Spent, charge, spent
from emotrace.formats.turns import Call, Result, Turn, is_message, read_turn, time_of
from emotrace.formats.values import exited, first, label, mapping, number, parsed, text_of
from emotrace.schemas.events import Event
from emotrace.schemas.projects import project_subject

_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_STREAMED = ("thread.", "turn.", "item.")
# What the program writes in the user's name.
_GENERATED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|Warning: apply_patch was requested"
    r"|<(\w+_\w+|skill|permissions instructions)\b[^>]*>.*</\1>\s*\Z|</?image\b[^>]*>\s*\Z)",
    re.S,
)
_REQUEST = "## My request for Codex:"
# Above a command's output; its ids and times differ from call to call.
_HEADER = re.compile(r"(?:Chunk ID|Exit code|Wall time|Script \w+)\b.*\n(?:.+\n){0,6}?Output:\n?")
_EXIT = re.compile(r"(?:Exit code:|exited with code) (-?\d{1,10})")
_RUNNING = re.compile(r"(?:Process|Script) running.*\n")
_REFUSED = re.compile(
    r"\w+ (?:verification )?failed(?::| for )|failed (?:to parse|in sandbox)|execution error|unsupported "
)
_FOLDER = re.compile(r"<cwd>(.*?)</cwd>|Current working directory: (.*)")


class Codex(Transcript):
    name = "Codex"
    agent = "codex"
    home = Home("CODEX_HOME", "~/.codex", ("sessions/**/rollout-*", "archived_sessions/**/rollout-*"))

    def __init__(self, subject: str | None, report: Report) -> None:
        super().__init__(subject, report)
        # Hashes of each session's items, and of those that the present run may have copied from its parent.
        self._items: dict[str, set[int]] = {}
        self._inherited: set[int] = set()
        self._forked = self._bare = False
        self._model, self._counted = "", 0
        self._total: object = None

    def recognises(self, value: dict[str, Any]) -> bool:
        kind = label(value.get("type"))
        if isinstance(value.get("payload"), dict):
            return kind in _ENVELOPES or bool(self.runs)
        if kind == "thread.started" or _is_bare_header(value):
            return True
        bare = self._bare and (is_message(value) or "record_type" in value or kind == "local_shell_call")
        return bool(self.runs) and (bare or kind.startswith(_STREAMED) or kind == "error")

    def read(self, record: InputRecord) -> Iterable[Event]:
        line = record.value
        kind, item = label(line.get("type")), mapping(line.get("payload")) or line
        if kind in ("session_meta", "thread.started") or _is_bare_header(line):
            self._begin(record, item)
            return ()
        run = self.current(record)
        if kind == "turn_context":
            self._model = label(item.get("model"))
        elif kind == "turn.completed":
            self._count(run, spent("", item.get("usage")))
        elif kind == "item.completed":
            run.add(_streamed(mapping(item.get("item"))))
        elif item.get("type") == "token_count":
            # The same counts are written again whenever the rate limits change.
            info = mapping(item.get("info"))
            if info and info != self._total and not self._is_copy(run, info):
                self._count(run, spent(self._model, info.get("last_token_usage")))
            self._total = info or self._total
        elif (kind == "response_item" or item is line) and not self._is_copy(run, item):
            self._add(run, item, time_of(line.get("timestamp")))
        return ()

    def _begin(self, record: InputRecord, header: dict[str, Any]) -> None:
        name = label(first(header, "id", "thread_id"))
        # A fork repeats its parent's header, and a resumed session its own.
        if self.runs and (name == self.runs[-1].name or (self._forked and not self.runs[-1].steps)):
            return
        spawn = mapping(mapping(mapping(header.get("source")).get("subagent")).get("thread_spawn"))
        parent = label(spawn.get("parent_thread_id") or header.get("parent_thread_id"))
        origin = label(header.get("forked_from_id")) or parent
        self.runs.append(Run(record, name, project_subject(header.get("cwd")), parent))
        self._forked, self._inherited = bool(origin), self._items.get(origin, set()) if origin else set()
        self._bare = _is_bare_header(record.value)
        self._model, self._total, self._counted = "", None, 0

    def _is_copy(self, run: Run, item: dict[str, Any]) -> bool:
        mark = hash(repr(item))
        self._items.setdefault(run.name, set()).add(mark)
        return mark in self._inherited

    def _add(self, run: Run, item: dict[str, Any], time: float | None) -> None:
        turn, kind = read_turn(item, time), item.get("type")
        if kind == "local_shell_call":
            turn.calls = [Call(label(first(item, "call_id", "id")), "shell", item.get("action"), time)]
        elif kind == "web_search_call":
            turn = _finished("web_search", item.get("action"), None, item.get("status") != "failed", time)
        if turn.kind == "user":
            if not run.subject and (folder := _FOLDER.search(turn.text)):
                run.subject = project_subject(folder[1] or folder[2])
            turn.texts = [text.rpartition(_REQUEST)[2] for text in turn.texts if not _GENERATED.match(text)]
        elif turn.texts or turn.calls:
            self._inherited = set()
        for call in turn.calls:
            call.input = _arguments(call.input)
        for result in turn.results:
            _unwrap(result)
        run.add(turn)

    def _count(self, run: Run, amount: Spent) -> None:
        """Releases write a call's count before its items, between them, or after its results."""
        since = [step for step in run.steps[self._counted :] if step["kind"] != "user"]
        self._counted = len(run.steps)
        unpaid = [
            step for step in since if "spent" not in step and (step is since[0] or step["kind"] == "agent")
        ]
        if unpaid:
            charge(unpaid[0], amount)
        else:
            run.conversation.unpaid += amount


def _is_bare_header(value: dict[str, Any]) -> bool:
    return {"id", "timestamp", "instructions"} <= value.keys() <= {"id", "timestamp", "instructions", "git"}


def _arguments(arguments: object) -> object:
    """With a command as the line that a person would type, in place of `["bash", "-lc", LINE]`."""
    fields = mapping(parsed(arguments))
    if not isinstance(words := fields.get("command"), list):
        return arguments
    words = [str(word) for word in words]
    through_shell = len(words) == 3 and words[1] in ("-lc", "-c", "-Command")
    return fields | {"command": words[2] if through_shell else shlex.join(words)}


def _unwrap(result: Result) -> None:
    if isinstance(result.output, dict) and "content" in result.output:
        result.output, result.ok = result.output["content"], result.output.get("success") is not False
    text = text_of(result.output)
    fields = mapping(parsed(text))
    if (code := number(mapping(fields.get("metadata")).get("exit_code"))) is not None:
        result.output, result.ok = exited(fields.get("output"), code)
    elif header := _HEADER.match(text):
        body, running = text[header.end() :], _RUNNING.search(header[0])
        if found := _EXIT.search(header[0]):
            result.output, result.ok = exited(body, int(found[1]))
        else:
            result.output = running[0] + body if running else body
            result.ok = False if text.startswith("Script failed") else None
    elif _REFUSED.match(text):
        result.ok = False


def _finished(
    tool: str, arguments: object, output: object, ok: bool | None, time: float | None = None
) -> Turn:
    return Turn("", time, calls=[Call("", tool, arguments)], results=[Result("", tool, output, ok)])


def _streamed(item: dict[str, Any]) -> Turn:
    kind, ok = first(item, "type", "item_type"), item.get("status") != "failed"
    if kind in ("agent_message", "assistant_message"):
        return read_turn({"role": "assistant", "content": item.get("text")})
    if kind == "command_execution":
        output, ran = exited(item.get("aggregated_output"), number(item.get("exit_code")))
        return _finished("shell", {"command": item.get("command")}, output, ran if ok else False)
    if kind == "file_change":
        return _finished("apply_patch", item.get("changes"), None, ok)
    if kind == "mcp_tool_call":
        output = text_of(
            mapping(item.get("error")).get("message") or mapping(item.get("result")).get("content")
        )
        return _finished(
            f"{label(item.get('server'))}__{label(item.get('tool'))}", item.get("arguments"), output, ok
        )
    return _finished("web_search", item.get("query"), None, ok) if kind == "web_search" else Turn("")
