"""Chat messages in the shapes of OpenAI, Anthropic, Gemini and the GenAI conventions, read into steps."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from emotrace.formats.reader import Step
from emotrace.formats.spellings import read_time
from emotrace.formats.spending import Spent, charge
from emotrace.formats.values import first, keyword, label, mapping, mappings, parsed, plain, tool_result
from emotrace.schemas import limits
from emotrace.schemas.checking import clip

_KINDS = {"user": "user", "human": "user", "assistant": "agent", "model": "agent", "ai": "agent"}
_TEXTS = ("text", "input_text", "output_text", "refusal")
_CALLS = ("tool_use", "tool_call", "function_call")
_RESULTS = ("tool_result", "tool_call_response", "call_output")
_RESPONSES_ITEMS = (
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
    "web_search_call",
    "file_search_call",
    "reasoning",
)
_UNNAMED = "tool"


class Call(Struct):
    id: str
    tool: str
    input: Any
    time: float | None = None


class Result(Struct):
    id: str
    tool: str
    output: Any
    ok: bool | None
    # Counts only if its call is known.
    optional: bool = False


class Turn(Struct):
    # `user`, `agent`, or empty for the system and for tools.
    kind: str
    time: float | None = None
    # An empty text stands for one whose content was not recorded.
    texts: list[str] = []
    calls: list[Call] = []
    results: list[Result] = []
    # By the model call that produced the turn.
    spent: Spent = Spent()
    thread: str = ""

    @property
    def text(self) -> str:
        return clip("\n".join(self.texts).strip(), limits.TEXT_CHARS)


class Conversation:
    """Pairs each result with its call. A call becomes a step when its result arrives."""

    def __init__(self) -> None:
        self.waiting: list[Call] = []
        # Goes on the agent's next step.
        self.unpaid = Spent()
        self._answered = False

    def add(self, turn: Turn) -> list[Step]:
        steps = self._steps(turn)
        if turn.spent:
            self.unpaid += turn.spent
        if self.unpaid and (step := next((step for step in steps if step["kind"] != "user"), None)):
            charge(step, self.unpaid)
            self.unpaid = Spent()
        return [step | {"thread": turn.thread} for step in steps] if turn.thread else steps

    def close(self, steps: list[Step]) -> str:
        """Give the last step what calls that never finished cost. Returns a notice if none had a result."""
        if last := next((step for step in reversed(steps) if step["kind"] in ("agent", "tool")), None):
            charge(last, self.unpaid)
        if len(self.waiting) > 1 and not self._answered:
            return f"none of its {len(self.waiting)} tool calls has a readable result, so none is a step"
        return ""

    def _steps(self, turn: Turn) -> list[Step]:
        # A call that was never answered must not take the result of a later one with its id.
        reused = {call.id for call in turn.calls}
        self.waiting = [call for call in self.waiting if call.id not in reused] + turn.calls
        steps = [step for result in turn.results if (step := self._answer(result, turn.time))]
        if not turn.kind or not turn.texts:
            return steps
        said = {"kind": turn.kind, "text": turn.text, "time": turn.time}
        return [said, *steps] if turn.kind == "agent" else [*steps, said]

    def _answer(self, result: Result, time: float | None) -> Step | None:
        matches = [call for call in self.waiting if result.id and call.id == result.id] or [
            call for call in self.waiting if not (call.id and result.id) and result.tool in ("", call.tool)
        ]
        if result.optional and not matches:
            return None
        self._answered = True
        call = matches[0] if matches else Call(result.id, result.tool, None)
        self.waiting = [other for other in self.waiting if other is not call]
        step = {
            "kind": "tool",
            "id": call.id,
            "tool": call.tool or _UNNAMED,
            "input": call.input,
            "time": time,
        }
        if time is not None and call.time is not None and time >= call.time:
            step["duration"] = round(time - call.time, 6)
        return step | tool_result(result.output, result.ok)


def steps_of(turns: Iterable[Turn]) -> list[Step]:
    conversation = Conversation()
    steps = [step for turn in turns for step in conversation.add(turn)]
    conversation.close(steps)
    return steps


def is_message(value: dict[str, Any]) -> bool:
    return isinstance(value.get("role"), str) or label(value.get("type")) in _RESPONSES_ITEMS


def time_of(value: object) -> float | None:
    """None where it is missing or unreadable: a step is worth more than its time."""
    try:
        return None if value is None else read_time(value)
    except ValueError:
        return None


def read_turn(message: dict[str, Any], time: float | None = None) -> Turn:
    role = keyword(message.get("role"))
    turn = Turn(_KINDS.get(role, ""), time or time_of(first(message, "timestamp", "time", "created_at")))
    content = first(message, "parts", "content", "contents", "refusal")
    parts = content if isinstance(content, list) else [content]
    answers = role in ("tool", "function") or (role == "user" and "tool_call_id" in message)
    if answers and not any(_type(mapping(part)).endswith(_RESULTS) for part in parts):
        turn.results.append(_result(message, content))
        return turn
    for part in parts if role else [message]:
        _add_part(turn, {"text": part} if isinstance(part, str) else mapping(part))
    calls = mappings(parsed(message.get("tool_calls"))) or mappings([message.get("function_call")])
    known = {call.id for call in turn.calls if call.id}
    turn.calls += [call for fields in calls if (call := _call(fields, turn.time)).id not in known]
    return turn


def _type(part: dict[str, Any]) -> str:
    if first(part, "function_response", "functionResponse") is not None:
        return "tool_result"
    if first(part, "function_call", "functionCall") is not None:
        return "tool_call"
    return keyword(part.get("type")) or ("text" if "text" in part and not part.get("thought") else "")


def _add_part(turn: Turn, part: dict[str, Any]) -> None:
    kind = _type(part)
    if kind in _TEXTS:
        text = first(part, "text", "content", "refusal")
        if text is None or (isinstance(text, str) and text.strip()):
            turn.texts.append(plain(text or ""))
    elif kind.endswith(_CALLS):
        turn.calls.append(_call(mapping(first(part, "function_call", "functionCall")) or part, turn.time))
    elif kind.endswith(_RESULTS):
        part = mapping(first(part, "function_response", "functionResponse")) or part
        output = first(part, "content", "response", "result", "output")
        # Anthropic leaves out the content of an empty result.
        turn.results.append(_result(part, "" if output is None and "tool_use_id" in part else output))


def _call(fields: dict[str, Any], time: float | None) -> Call:
    function = mapping(first(fields, "function", "custom")) or fields
    arguments = first(function, "arguments", "input", "args")
    return Call(label(first(fields, "call_id", "id")), label(function.get("name")), arguments, time)


def _result(fields: dict[str, Any], output: object) -> Result:
    call = label(first(fields, "tool_call_id", "tool_use_id", "call_id", "id"))
    failed = fields.get("is_error")
    return Result(call, label(fields.get("name")), output, not failed if isinstance(failed, bool) else None)
