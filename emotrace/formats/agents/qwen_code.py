"""Qwen Code sessions: Gemini's messages, a line each, in an envelope like Claude Code's."""

from collections.abc import Iterable
from typing import Any

from emotrace.formats.agents.gemini_cli import read_result, spoken
from emotrace.formats.agents.transcript import Run, Transcript
from emotrace.formats.reader import Home, InputRecord
from emotrace.formats.spending import spent_on
from emotrace.formats.turns import read_turn, time_of
from emotrace.formats.values import label, mapping, mappings
from emotrace.schemas.events import Event
from emotrace.schemas.projects import project_subject


class QwenCode(Transcript):
    name = "Qwen Code"
    agent = "qwen-code"
    home = Home("QWEN_HOME", "~/.qwen", ("projects/*/chats/*.jsonl", "tmp/*/chats/*.json*"))

    def recognises(self, value: dict[str, Any]) -> bool:
        return "sessionId" in value and ("parts" in mapping(value.get("message")) or "systemPayload" in value)

    def read(self, record: InputRecord) -> Iterable[Event]:
        line = record.value
        if line.get("type") not in ("user", "assistant", "tool_result"):
            return ()
        message = mapping(line.get("message"))
        turn = read_turn(message, time_of(line.get("timestamp")))
        turn.spent = spent_on(line)
        if turn.kind == "user":
            typed = line["type"] == "user" and line.get("subtype") in (None, "mid_turn_user_message")
            turn.texts = spoken(turn.texts) if typed else []
        parts, status = mappings(message.get("parts")), mapping(line.get("toolCallResult")).get("status")
        starts = [at for at, part in enumerate(parts) if "functionResponse" in part]
        turn.results = [
            read_result(result.id, result.tool, parts[start:end], status)
            for result, start, end in zip(turn.results, starts, [*starts[1:], None], strict=False)
        ]
        self._run(record).add(turn)
        return ()

    def _run(self, record: InputRecord) -> Run:
        line = record.value
        name, parent = label(line["sessionId"]), ""
        if line.get("isSidechain"):
            name, parent = label(line.get("agentId")) or "side", name
        for run in reversed(self.runs):
            if (run.name, run.parent) == (name, parent):
                return run
        self.runs.append(Run(record, name, project_subject(line.get("cwd")), parent))
        return self.runs[-1]
