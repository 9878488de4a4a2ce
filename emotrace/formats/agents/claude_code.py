"""Claude Code transcripts: Anthropic messages, a line each, among lines that are no part of the talk."""

import re
from collections.abc import Iterator
from typing import Any

from emotrace.formats.problems import Problem, Report
from emotrace.formats.reader import Home, InputRecord, Reader, Step, digest, fingerprint
from emotrace.formats.spending import Spent, charge, spent
from emotrace.formats.turns import Conversation, Turn, read_turn, time_of
from emotrace.formats.values import first, label, mapping, mappings
from emotrace.schemas.checking import BadEvent
from emotrace.schemas.events import Event
from emotrace.schemas.projects import project_subject

_MARKS = ("sessionId", "session_id", "uuid", "leafUuid", "parentUuid", "messageId")
_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isApiErrorMessage")
# What the program writes in the user's name.
_GENERATED = re.compile(
    r"\s*(?:<(?:command-|local-command-|bash-|task-notification|user-prompt-submit-hook)"
    r"|Caveat: The messages below were generated|\[Request interrupted by user)"
)
_INSERTED = re.compile(r"<(system-reminder|ide_opened_file|ide_selection)>.*?(?:</\1>|\Z)", re.S)


class _Thread:
    """The main conversation, or one sub-agent's."""

    def __init__(self, name: str, chain: str, record: InputRecord) -> None:
        self.name, self.chain, self.record = name, chain, record
        self.subject = ""
        self.conversation = Conversation()
        self.position = 0
        self.time: float | None = None
        # The agent's latest text, which further lines of the same message may add to.
        self.held: list[Step] = []
        self.message = ""
        # What each message has been charged: every line of it repeats its usage so far.
        self.charged: dict[str, Spent] = {}


class ClaudeCode(Reader):
    name = "Claude Code"
    home = Home("CLAUDE_CONFIG_DIR", "~/.claude", ("projects/**/*.jsonl",))

    # Its lines change with each release, and are not the user's to mend.
    strict = False

    def __init__(self, subject: str | None, report: Report) -> None:
        super().__init__(subject, report)
        self._threads: dict[str, _Thread] = {}
        self._side_chains: dict[str, str] = {}
        self._projects: dict[str, str] = {}
        self._seen: set[str] = set()
        self._session = ""

    def recognises(self, value: dict[str, Any]) -> bool:
        if "type" not in value or "role" in value or "messages" in value:
            return False
        return any(mark in value for mark in _MARKS) or "role" in mapping(value.get("message"))

    def read(self, record: InputRecord) -> Iterator[Event]:
        line = record.value
        thread = self._thread(record)
        if label(line["type"]).lower() not in ("user", "assistant") or any(map(line.get, _NOT_SPOKEN)):
            return
        message = mapping(line.get("message"))
        if not isinstance(message.get("content"), str | list):
            raise BadEvent('"message" has no "content"; the line was skipped')
        if self._is_repeat(line):
            return
        # The order of lines is the truth. A time that runs backwards is held at the latest so far.
        if (time := time_of(line.get("timestamp"))) is not None:
            time = thread.time = max(time, thread.time or time)
        turn, name = _spoken(read_turn({"role": line["type"]} | message, time)), label(message.get("id"))
        turn.spent = spent(message.get("model"), message.get("usage"), line.get("costUSD"))
        if name and turn.kind == "agent":
            if name in thread.charged:
                turn.spent = turn.spent.beyond(thread.charged[name])
            thread.charged[name] = thread.charged.get(name, Spent()) + turn.spent
            if name == thread.message and thread.held:
                charge(thread.held[0], turn.spent)
                turn.spent = Spent()
        steps = thread.conversation.add(turn)
        if name and name == thread.message and thread.held and steps and steps[0]["kind"] == "agent":
            thread.held[0]["text"] += "\n" + steps.pop(0)["text"]
        if steps:
            yield from self._release(thread, steps[:-1] if steps[-1]["kind"] == "agent" else steps)
            thread.held = steps[-1:] if steps[-1]["kind"] == "agent" else []
            thread.message = name

    def end_file(self) -> Iterator[Event]:
        for thread in self._threads.values():
            if notice := thread.conversation.close(thread.held):
                self.report(Problem(thread.record.file, notice, fatal=False))
            yield from self._release(thread, [])
        self._threads, self._side_chains, self._seen, self._session = {}, {}, set(), ""

    def _release(self, thread: _Thread, steps: list[Step]) -> Iterator[Event]:
        held = [step | {"id": thread.message} for step in thread.held]
        start, thread.position = thread.position, thread.position + len(held) + len(steps)
        steps = [step | {"thread": thread.chain} for step in held + steps]
        # Once chosen, the subject stays: a session that moved to another would be split in two.
        thread.subject = thread.subject or ("claude-code" if steps else "")
        return self.events(thread.record, thread.subject, thread.name, steps, start)

    def _thread(self, record: InputRecord) -> _Thread:
        line = record.value
        self._session = label(first(line, "sessionId", "session_id")) or self._session
        if not self._session and "message" in line:
            opening = {"kind": "user", "id": line.get("uuid"), "input": line["message"]}
            self._session = f"claude-code-{fingerprint(opening)[:12]}"
        name, chain = self._session, ""
        if line.get("isSidechain") or line.get("parent_tool_use_id"):
            uuid = label(line.get("uuid"))
            chain = label(first(line, "agentId", "parent_tool_use_id"))
            chain = chain or self._side_chains.get(label(line.get("parentUuid"))) or uuid or "side"
            self._side_chains[uuid] = chain
            name = f"{name}/{chain}"
        if name not in self._threads:
            self._threads[name] = _Thread(name, chain, record)
        thread = self._threads[name]
        thread.record = record
        # `cwd` follows the agent's `cd`, so only a session's first names the project.
        if not thread.subject and (project := project_subject(line.get("cwd"))):
            thread.subject = self._projects.setdefault(self._session, project)
        return thread

    def _is_repeat(self, line: dict[str, Any]) -> bool:
        """Resuming a session may write its earlier lines again."""
        if not line.get("uuid"):
            return False
        mark = digest(self._session, line["uuid"], line["message"]["content"])
        repeat = mark in self._seen
        self._seen.add(mark)
        return repeat


def _spoken(turn: Turn) -> Turn:
    if turn.kind == "user":
        texts = (_INSERTED.sub("", text) for text in turn.texts if not _GENERATED.match(text))
        turn.texts = [text for text in texts if text.strip()]
    for result in turn.results:
        if isinstance(result.output, str):
            result.output = _INSERTED.sub("", result.output)
        for block in mappings(result.output):
            if isinstance(block.get("text"), str):
                block["text"] = _INSERTED.sub("", block["text"])
        # It flags every failure, so a file that merely mentions an error was still read well.
        result.ok = result.ok is not False
    return turn
