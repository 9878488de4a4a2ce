"""Inspect's logs: one JSON object, or an `.eval` archive's header and then a file for each sample."""

from collections.abc import Iterator
from typing import Any

from emotrace.formats.reader import InputRecord, Reader, Step
from emotrace.formats.spending import Spent, charge_rest, spent, spent_on
from emotrace.formats.turns import Call, Result, Turn, read_turn, steps_of, time_of
from emotrace.formats.values import first, label, mapping, mappings, number, text_of
from emotrace.schemas.events import Event

Fields = dict[str, Any]

# A call that a person or an approver stopped is no failure.
_STOPPED = ("approval", "cancelled")
_GRADES = {"c": 1, "true": 1, "yes": 1, "i": 0, "n": 0, "false": 0, "no": 0}


class Inspect(Reader):
    name = "Inspect"
    needs = "its samples, which a header or a run with --no-log-samples lacks"
    _header: Fields = {}

    def recognises(self, value: Fields) -> bool:
        return "task" in mapping(value.get("eval")) or {"id", "epoch", "messages"} <= value.keys()

    def read(self, record: InputRecord) -> Iterator[Event]:
        if is_log := "task" in mapping(record.value.get("eval")):
            self._header = record.value["eval"]
        task = label(self._header.get("task")) or "inspect"
        for sample in mappings(record.value.get("samples") if is_log else [record.value]):
            steps = steps_of(_Sample(sample).turns())
            usages = mapping(sample.get("model_usage"))
            totals = (
                spent(model, usage, mapping(usage).get("total_cost")) for model, usage in usages.items()
            )
            charge_rest(steps, sum(totals, Spent()))
            log = label(first(self._header, "eval_id", "task_id", "run_id"))
            log = log or self.name_session("inspect", record, steps)
            session = f"{log}-{label(sample.get('id'))[:300]}-epoch-{label(sample.get('epoch')) or 1}"
            yield from self.events(record, task, session, [*steps, _outcome(sample)])


class _Sample:
    """Its messages are the main agent's talk. Its events add times, tokens and the sub-agents' calls."""

    def __init__(self, sample: Fields) -> None:
        self._messages = mappings(sample.get("messages"))
        self._attachments = mapping(sample.get("attachments"))
        self._events = list(
            _flat(sample.get("events") or mapping(sample.get("transcript")).get("events"), "")
        )
        self._spans = {label(e.get("id")): e for e in self._events if e.get("event") == "span_begin"}

    def turns(self) -> Iterator[Turn]:
        places: dict[str, list[int]] = {}
        for place, event in enumerate(self._events):
            places.setdefault(_key(event), []).append(place)
        matched = []
        for message in self._messages:
            key = (
                f"tool {label(message['tool_call_id'])}"
                if "tool_call_id" in message
                else _message_key(message)
            )
            matched.append(places[key].pop(0) if key.split(" ", 1)[1] and places.get(key) else None)
        taken, done = set(matched), 0
        for message, at in zip(self._messages, matched, strict=True):
            if at is not None:
                yield from self._others(done, at, taken)
                done = max(done, at)
            yield self._turn(message, {} if at is None else self._events[at])
        yield from self._others(done, len(self._events), taken)

    def _turn(self, message: Fields, event: Fields) -> Turn:
        turn = read_turn(self._resolved(message), time_of(first(event, "completed", "timestamp")))
        turn.calls = [_call(call) for call in mappings(self._resolved(message.get("tool_calls")))]
        turn.spent = spent(message.get("model")) + spent_on(event.get("output"))
        if "tool_call_id" in message and message.get("role") != "tool":
            # Media that a tool returned, moved to a turn of the user's for a provider that needs it.
            return Turn("")
        if message.get("role") == "tool":
            turn.results = [self._result(label(message.get("tool_call_id")), message, message.get("content"))]
        return turn

    def _others(self, start: int, end: int, taken: set[int | None]) -> Iterator[Turn]:
        """Tool and model calls in no message: a sub-agent's, or ones that compaction removed."""
        for at in range(start, end):
            event = self._events[at]
            if event.get("event") not in ("tool", "model") or at in taken or event.get("pending"):
                continue
            spans = self._ancestors(event)
            if any(span.get("type") in ("scorer", "scorers") for span in spans):
                continue
            if event["event"] == "model":
                yield Turn("", spent=spent_on(event.get("output")))
                continue
            agents = [span for span in spans if span.get("type") in ("agent", "subtask")]
            nested = len(agents) > 1 or any(span.get("type") == "handoff" for span in spans)
            nested = nested or sum(span.get("type") == "tool" for span in spans) > 1
            thread = label(agents[0].get("id")) if agents and nested else event["parent"]
            call = _call(self._resolved(event))
            result = self._result(call.id, event, event.get("result"))
            yield Turn("", time_of(event.get("timestamp")), [], [call], [result], thread=thread)

    def _ancestors(self, event: Fields) -> list[Fields]:
        spans: list[Fields] = []
        name = label(event.get("span_id"))
        while name in self._spans and len(spans) < 64:
            spans.append(self._spans[name])
            name = label(spans[-1].get("parent_id"))
        return spans

    def _result(self, call: str, fields: Fields, output: object) -> Result:
        error = fields.get("error") or fields.get("tool_error")
        text = text_of(self._resolved(output))
        if not error:
            # Its shell tools return a failed command's output as any other.
            return Result(call, "", text, None)
        said = text_of(self._resolved(mapping(error).get("message", error)))
        stopped = mapping(error).get("type") in _STOPPED
        return Result(call, "", f"{said}\n{text}".strip(), None if stopped else False)

    def _resolved(self, value: Any) -> Any:
        """Long texts and images are kept once, and referred to."""
        if isinstance(value, str) and value.startswith("attachment://"):
            return self._attachments.get(value.removeprefix("attachment://"), value)
        if isinstance(value, dict):
            return {key: self._resolved(item) for key, item in value.items()}
        return [self._resolved(item) for item in value] if isinstance(value, list) else value


def _flat(events: object, parent: str) -> Iterator[Fields]:
    """Before there were spans, a sub-agent's events lay inside the event of the call that ran it."""
    for event in mappings(events):
        yield from _flat(event.get("events"), label(first(event, "id", "name")))
        yield event | {"parent": parent, "events": None}


def _key(event: Fields) -> str:
    if event.get("event") == "tool":
        return f"tool {label(event.get('id'))}"
    choices = mappings(mapping(event.get("output")).get("choices")) if event.get("event") == "model" else []
    return _message_key(mapping(choices[0].get("message"))) if choices else ""


def _message_key(message: Fields) -> str:
    return f"message {label(message.get('id'))}"


def _call(fields: Fields) -> Call:
    return Call(label(fields.get("id")), label(fields.get("function")), fields.get("arguments"))


def _outcome(sample: Fields) -> Step:
    """Only where all scorers agree, on a full mark or on none."""
    values = [mapping(score).get("value") for score in mapping(sample.get("scores")).values()]
    grades = {_GRADES.get(label(value).lower(), number(value)) for value in values}
    failed = grades == {0} or (not grades and sample.get("error"))
    return {"kind": "outcome", "outcome": "success" if grades == {1} else "failure" if failed else "unknown"}
