"""pi's sessions, versions 1 to 3. Every branch is read, in the order in which it ran."""

from collections.abc import Iterable
from typing import Any

from emotrace.formats.agents.transcript import Run, Transcript
from emotrace.formats.problems import Report
from emotrace.formats.reader import Home, InputRecord
from emotrace.formats.spending import spent
from emotrace.formats.turns import Call, Result, Turn, read_turn, time_of
from emotrace.formats.values import keyword, label, mapping, mappings
from emotrace.schemas.events import Event
from emotrace.schemas.projects import project_subject


class Pi(Transcript):
    name = "pi"
    agent = "pi"
    home = Home("PI_CODING_AGENT_DIR", "~/.pi/agent", ("sessions/**/*.jsonl",))

    def __init__(self, subject: str | None, report: Report) -> None:
        super().__init__(subject, report)
        # A fork opens with copies of its parent's entries.
        self._seen: set[int] = set()
        self._forked = False

    def recognises(self, value: dict[str, Any]) -> bool:
        if value.get("type") == "session":
            return "id" in value and "cwd" in value
        if "sessionId" in value or not {"type", "timestamp"} <= value.keys():
            return False
        return bool(self.runs) or ("parentId" in value and "role" in mapping(value.get("message")))

    def read(self, record: InputRecord) -> Iterable[Event]:
        line = record.value
        if line["type"] == "session":
            self.runs.append(Run(record, label(line["id"]), project_subject(line["cwd"])))
            self._forked = bool(line.get("parentSession") or line.get("branchedFrom"))
        elif keyword(line["type"]) == "message":
            mark = hash((label(line.get("id")), label(line["timestamp"])))
            if not (self._forked and mark in self._seen):
                self.current(record).add(_turn(mapping(line.get("message")), time_of(line["timestamp"])))
            self._seen.add(mark)
        return ()


def _turn(message: dict[str, Any], time: float | None) -> Turn:
    if message.get("role") == "toolResult":
        call, tool = label(message.get("toolCallId")), label(message.get("toolName"))
        return Turn(
            "", time, results=[Result(call, tool, message.get("content") or "", not message.get("isError"))]
        )
    turn, usage = read_turn(message, time), mapping(message.get("usage"))
    turn.calls = [
        Call(label(part.get("id")), label(part.get("name")), part.get("arguments"), time)
        for part in mappings(message.get("content"))
        if part.get("type") == "toolCall"
    ]
    # As in Anthropic's counts, `input` leaves out the cached tokens.
    cached = {
        "cache_read_input_tokens": usage.get("cacheRead"),
        "cache_creation_input_tokens": usage.get("cacheWrite"),
    }
    turn.spent = spent(message.get("model"), usage | cached, mapping(usage.get("cost")).get("total"))
    return turn
