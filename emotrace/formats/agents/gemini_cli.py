"""Gemini CLI sessions: one JSON object, or in later releases a line for each change to it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from emotrace.formats.agents.transcript import Run, Transcript
from emotrace.formats.problems import Report
from emotrace.formats.reader import Home, InputRecord
from emotrace.formats.spending import spent
from emotrace.formats.turns import Call, Result, Turn, read_turn, time_of
from emotrace.formats.values import attachment, exited, first, keyword, label, mapping, mappings, text_of
from emotrace.schemas.events import Event
from emotrace.schemas.projects import project_subject

# Early releases of Qwen Code wrote this format too.
_SPEAKERS = ("gemini", "qwen")
_UNFINISHED = ("validating", "scheduled", "executing", "awaiting_approval")
_GENERATED = re.compile(r"\s*(?:<session_context>|<system-reminder>|/\w+\s*$|System: )")
_REFERENCED = "--- Content from referenced files ---"
# The shell tool's report around a command's output. Process ids differ from call to call.
_OUTPUT = re.compile(r"^(?:Output|Stdout): ", re.M)
_EXIT = re.compile(r"^Exit Code: (-?\d{1,10})$", re.M)
_REPORT = re.compile(
    r"^(?:(?:Error|Stderr|Signal): \((?:none|empty)\)|\(empty\)|</untrusted_context>"
    r"|(?:Exit Code|Background PIDs|Process Group PGID): .*)$\n?",
    re.M,
)


class GeminiCli(Transcript):
    name = "Gemini CLI"
    agent = "gemini-cli"
    home = Home("GEMINI_CLI_HOME", "~", (".gemini/tmp/*/chats/**/*.json*",))

    def __init__(self, subject: str | None, report: Report) -> None:
        super().__init__(subject, report)
        self._messages: dict[object, dict[str, Any]] = {}

    def recognises(self, value: dict[str, Any]) -> bool:
        if ("sessionId" in value and "projectHash" in value) or value.get("type") in _SPEAKERS:
            return True
        amends = any(key.startswith("$") for key in value)
        return bool(self.runs) and (amends or {"id", "type", "content"} <= value.keys())

    def read(self, record: InputRecord) -> Iterable[Event]:
        line = record.value
        name = label(line.get("sessionId"))
        if "projectHash" in line and not (self.runs and self.runs[-1].name == name):
            self._replay()
            folder = Path(record.file).parent
            parent = folder.name if line.get("kind") == "subagent" and folder.parent.name == "chats" else ""
            self.runs.append(Run(record, name, _project(record.file), parent))
        self.current(record)
        # A message is written again when it changes. What `$rewindTo` takes back did happen, so it stays.
        for message in (
            [line] if "type" in line else mappings((mapping(line.get("$set")) or line).get("messages"))
        ):
            key = label(message.get("id")) or len(self._messages)
            self._messages[key] = self._messages.get(key, {}) | message
        patch = mapping(line.get("$patch"))
        for update in [patch, *mappings(patch.get("updates"))]:
            calls = {label(call.get("id")): call for call in mappings(update.get("toolCalls"))}
            for call in mappings(self._messages.get(label(update.get("id")), {}).get("toolCalls")):
                # Later patches only shorten old results, to save the model's context.
                if call.get("result") is None:
                    call.update(calls.get(label(call.get("id")), {}))
        return ()

    def end_file(self) -> Iterator[Event]:
        self._replay()
        return super().end_file()

    def _replay(self) -> None:
        messages, self._messages = self._messages, {}
        for message in messages.values():
            for turn in _turns(message):
                self.runs[-1].add(turn)


def spoken(texts: list[str]) -> list[str]:
    """A user's turn without what the program added to it."""
    end = next((at for at, text in enumerate(texts) if text.strip().startswith(_REFERENCED)), None)
    return [text for text in texts[:end] if not _GENERATED.match(text)]


def read_result(call: str, tool: str, parts: object, status: object) -> Result:
    """From the parts that went back to the model: a function's response, and any media beside it."""
    parts = parts if isinstance(parts, list) else [parts]
    answer = next((found for part in parts if (found := mapping(mapping(part).get("functionResponse")))), {})
    response = mapping(answer.get("response"))
    said = first(response, "error", "output", "content")
    text = text_of(response or None if said is None else said)
    ok: bool | None = status != "error" and not response.get("error")
    if status == "cancelled":
        ok = None
    elif tool == "run_shell_command" and (output := _OUTPUT.search(text)):
        codes = _EXIT.findall(text)
        text, ran = exited(_REPORT.sub("", text[output.end() :]).rstrip(), int(codes[-1]) if codes else 0)
        ok = ok and ran
    beside = [
        part for part in [*parts, *mappings(answer.get("parts"))] if "functionResponse" not in mapping(part)
    ]
    more = [attachment(part) or text_of(mapping(part).get("text", part)) for part in beside if part]
    return Result(call, tool, "\n".join(filter(None, [text, *more])), ok)


def _turns(message: dict[str, Any]) -> Iterator[Turn]:
    kind, time = keyword(message.get("type")), time_of(message.get("timestamp"))
    if kind != "user" and kind not in _SPEAKERS:
        return
    texts = read_turn(
        {"role": "user", "content": message.get("displayContent") or message.get("content")}
    ).texts
    if kind == "user":
        yield Turn("user", time, spoken(texts))
        return
    yield Turn("agent", time, texts, spent=spent(message.get("model"), message.get("tokens")))
    for call in mappings(message.get("toolCalls")):
        if (status := call.get("status")) not in _UNFINISHED:
            name, tool = label(call.get("id")), label(call.get("name"))
            result = read_result(name, tool, call.get("result") or label(call.get("resultDisplay")), status)
            yield Turn("", time_of(call.get("timestamp")), [], [Call(name, tool, call.get("args"))], [result])


def _project(file: str) -> str:
    """A session holds only a hash of its folder; later releases write the path beside `chats`."""
    for folder in Path(file).absolute().parents:
        if folder.name == "chats":
            with suppress(OSError):
                return project_subject((folder.parent / ".project_root").read_text("utf-8", "replace"))
    return ""
