"""OpenAI and Anthropic message lists: bare, wrapped in an object, or one message a line."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from emotrace.formats.agents.mini_swe_agent import is_shell_talk, shell_steps
from emotrace.formats.problems import Problem, Report
from emotrace.formats.reader import InputRecord, Reader, Step, digest, fingerprint
from emotrace.formats.spending import Spent, charge_rest, spent_on
from emotrace.formats.turns import Conversation, Turn, is_message, read_turn
from emotrace.formats.values import first, label, mapping, mappings, parsed
from emotrace.schemas.events import Event

_LISTS = ("messages", "conversation", "history", "input", "contents")
_NAMES = ("session", "session_id", "conversation_id", "thread_id")


class Messages(Reader):
    name = "OpenAI or Anthropic messages"

    def __init__(self, subject: str | None, report: Report) -> None:
        super().__init__(subject, report)
        self._loose: list[InputRecord] = []
        # For messages that each name their session: its open calls, and its count of steps.
        self._threads: dict[tuple[int, str], tuple[Conversation, int]] = {}
        # For a log of model calls, by a digest of the steps so far: the session, and first calls held back.
        self._logged: dict[str, str] = {}
        self._first_calls: dict[str, tuple[InputRecord, list[Step]]] = {}
        # What replies that only call tools cost, until the next call shows their results.
        self._unpaid: dict[str, list[Spent]] = {}

    def recognises(self, value: dict[str, Any]) -> bool:
        return is_message(value) or bool(_wrapped(value))

    def read(self, record: InputRecord) -> Iterator[Event]:
        loose = is_message(record.value)
        session = label(first(record.value, *_NAMES)) if loose else ""
        if self._loose and (session or not loose or record.group != self._loose[0].group):
            yield from self._release()
        if session:
            yield from self._continue(record, session)
        elif loose:
            self._loose.append(record)
        else:
            yield from self._conversation(record, _wrapped(record.value) + _reply(record.value))

    def end_file(self) -> Iterator[Event]:
        yield from self._release()
        for record, steps in self._first_calls.values():
            yield from self.events(record, _subject(record), self._name(record, steps), steps)
        self._threads, self._logged, self._first_calls, self._unpaid = {}, {}, {}, {}
        yield from super().end_file()

    def _continue(self, record: InputRecord, session: str) -> Iterator[Event]:
        """Such messages may be interleaved with other sessions'."""
        conversation, start = self._threads.get((record.group, session)) or (Conversation(), 0)
        steps = conversation.add(_turn(record.value)) + _outcome(record.value)
        self._threads[record.group, session] = conversation, start + len(steps)
        return self.events(record, _subject(record), session, steps, start)

    def _release(self) -> Iterable[Event]:
        records, self._loose = self._loose, []
        return self._conversation(records[0], [record.value for record in records]) if records else ()

    def _conversation(self, record: InputRecord, messages: list[Any]) -> Iterator[Event]:
        for index, message in enumerate(messages, 1):
            if not is_message(mapping(message)):
                self.report(Problem(f"{record.place}, message {index}", '"role" is missing; it was skipped'))
        conversation, messages = Conversation(), mappings(messages)
        if is_shell_talk(messages):
            steps = shell_steps(messages)
        else:
            steps = [step for message in messages for step in conversation.add(_turn(message))]
        session, outcome = label(first(record.value, *_NAMES)), _outcome(record.value)
        if not session and not outcome and not is_message(record.value) and _reply(record.value):
            yield from self._logged_call(record, steps)
        else:
            if notice := conversation.close(steps):
                self.report(Problem(record.place, notice, fatal=False))
            if not is_message(record.value):
                charge_rest(steps, _spent_on_reply(record.value))
            yield from self.events(
                record, _subject(record), session or self._name(record, steps), steps + outcome
            )

    def _logged_call(self, record: InputRecord, steps: list[Step]) -> Iterator[Event]:
        """Each call repeats the history, so it belongs to the run whose latest call it extends."""
        marks = list(accumulate(map(fingerprint, steps), digest, initial=""))
        for step, mark in zip(steps, marks, strict=False):
            if step["kind"] == "tool" and self._unpaid.get(mark):
                step["spent"] = self._unpaid[mark].pop(0)
        if steps and any(read_turn(reply).texts for reply in _reply(record.value)):
            steps[-1]["spent"] = _spent_on_reply(record.value)
        elif amount := _spent_on_reply(record.value):
            self._unpaid.setdefault(marks[-1], []).append(amount)
        if all(step["kind"] == "user" for step in steps):
            # The reply only calls tools, and the run cannot be named before their results are known.
            self._first_calls[marks[-1]] = record, steps
            return
        for mark in marks:
            self._first_calls.pop(mark, None)
        extended = next((mark for mark in reversed(marks[:-1]) if mark in self._logged), "")
        session = self._logged.pop(extended) if extended else self._name(record, steps)
        self._logged[marks[-1]] = session
        known = marks.index(extended)
        yield from self.events(record, _subject(record), session, steps[known:], known)

    def _name(self, record: InputRecord, steps: list[Step]) -> str:
        # An `id` may be no more than a row number, so it only joins the name that the content gives.
        prefix = "" if is_message(record.value) else label(record.value.get("id"))[:200]
        return self.name_session(prefix or "chat", record, steps)


def _turn(message: dict[str, Any]) -> Turn:
    turn = read_turn(message)
    if turn.kind == "agent":
        turn.spent = spent_on(message)
    return turn


def _spent_on_reply(value: dict[str, Any]) -> Spent:
    return spent_on(mapping(value.get("response")) or value)


def _subject(record: InputRecord) -> str:
    return label(record.value.get("subject")) or "chat"


def _wrapped(value: dict[str, Any]) -> list[Any]:
    for holder in (value, mapping(first(value, "request", "body"))):
        for name in _LISTS:
            # Exports of tables keep the list as JSON text.
            if any(map(is_message, mappings(messages := parsed(holder.get(name))))):
                return list(messages)
    return []


def _reply(value: dict[str, Any]) -> list[Any]:
    """The answer, where a request was logged with its response."""
    response = mapping(value.get("response")) or value
    replies = [choice.get("message") for choice in mappings(response.get("choices"))[:1]]
    return [reply for reply in mappings(replies or response.get("output") or [response]) if is_message(reply)]


def _outcome(about: dict[str, Any]) -> list[Step]:
    # Beside a tool's result, `success` is the call's.
    verdict = about.get("outcome") if is_message(about) else first(about, "outcome", "resolved", "success")
    word = ("success" if verdict else "failure") if isinstance(verdict, bool) else label(verdict).lower()
    return [{"kind": "outcome", "outcome": word}] if word in ("success", "failure", "unknown") else []
