"""OpenHands events, V0 and V1: in a list, in an evaluation's `history`, or a file each in `events/`."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from emotrace.formats.problems import Report
from emotrace.formats.reader import Home, InputRecord, Reader, Step
from emotrace.formats.spending import Spent, charge_rest, spent, spent_on
from emotrace.formats.turns import Call, Result, Turn, steps_of, time_of
from emotrace.formats.values import exited, first, keyword, label, mapping, mappings, number, parsed, text_of
from emotrace.schemas.events import Event
from emotrace.schemas.projects import project_subject

Fields = dict[str, Any]

_OWN_FILE = re.compile(r"events/(?:\d+|event-\d+-[\w-]+)\.json|event_cache/\d+-\d+\.json")
# V0's actions that are no tool call of the agent's.
_INTERNAL = ("null", "system", "recall", "change_agent_state", "condensation", "condensation_request")
_SAID = ("message", "finish", "reject", "think")
# V0's arguments that only steer the runtime.
_STEERING = ("thought", "hidden", "blocking", "confirmation_state", "security_risk", "impl_source")


class OpenHands(Reader):
    name = "OpenHands"
    home = Home("", "~/.openhands", ("conversations/*/events/*.json", "sessions/*/events/*.json"))
    spans_files = True

    def __init__(self, subject: str | None, report: Report) -> None:
        super().__init__(subject, report)
        # Loose events by id, where the first was found, and the conversation's folder if they have one.
        self._events: dict[object, Fields] = {}
        self._record = InputRecord(None, "")
        self._folder: Path | None = None

    def recognises(self, value: Fields) -> bool:
        return _is_event(value) or bool(_listed(value)) or {"agent", "workspace", "stats"} <= value.keys()

    def read(self, record: InputRecord) -> Iterator[Event]:
        if not _is_event(record.value):
            if events := _listed(record.value):
                yield from self._run(record, events, record.value, "")
            return
        parent = Path(record.file).absolute().parent
        folder = parent.parent if _OWN_FILE.fullmatch(f"{parent.name}/{Path(record.file).name}") else None
        if folder != self._folder or not (folder or record.group == self._record.group):
            yield from self._release()
        if not self._events:
            self._record, self._folder = record, folder
        self._events[label(record.value.get("id")) or len(self._events)] = record.value

    def end_file(self) -> Iterator[Event]:
        if not self._folder:
            yield from self._release()
        yield from super().end_file()

    def end(self) -> Iterator[Event]:
        yield from self._release()
        yield from super().end()

    def _release(self) -> Iterable[Event]:
        events, self._events = list(self._events.values()), {}
        if not events:
            return ()
        if not self._folder:
            return self._run(self._record, events, {}, "")
        # V0 names its files 1, 2, … 10, which is not their order as text.
        events.sort(key=lambda event: event["id"] if type(event.get("id")) is int else 0)
        state = {}
        with suppress(OSError, ValueError, RecursionError):
            state = mapping(json.loads((self._folder / "base_state.json").read_bytes()))
        return self._run(self._record, events, state, self._folder.name)

    def _run(self, record: InputRecord, events: list[Fields], about: Fields, name: str) -> Iterable[Event]:
        by_use = mapping(mapping(about.get("stats")).get("usage_to_metrics"))
        metrics = mappings([*by_use.values()]) or mappings([about.get("metrics")])
        calls = _calls(metrics)
        steps = steps_of((_v1 if "kind" in event else _v0)(event, calls) for event in events)
        metrics = metrics or mappings([event.get("llm_metrics") for event in events])[-1:]
        totals = (spent("", m.get("accumulated_token_usage"), m.get("accumulated_cost")) for m in metrics)
        charge_rest(steps, sum(totals, Spent()))
        name = name or self.name_session(label(about.get("instance_id"))[:200] or "openhands", record, steps)
        subject = project_subject(mapping(about.get("workspace")).get("working_dir")) or "openhands"
        return self.events(record, subject, name, steps + _outcome(about))


def _is_event(value: Fields) -> bool:
    if label(value.get("kind")).endswith(("Event", "Observation", "Condensation", "CondensationRequest")):
        return "source" in value
    acts = isinstance(value.get("action"), str) and "args" in value
    return acts or (isinstance(value.get("observation"), str) and "extras" in value)


def _listed(value: Fields) -> list[Fields]:
    items = first(value, "history", "trajectory", "items", "events")
    if not isinstance(items, list):
        return []
    # Early evaluations keep pairs of an action and its observation.
    events = [event for item in items for event in mappings(item if isinstance(item, list) else [item])]
    return events if any(map(_is_event, events[:3])) else []


def _calls(metrics: list[Fields]) -> dict[str, Spent]:
    """What each response cost, by its id."""
    calls = {}
    for each in metrics:
        usages, costs = mappings(each.get("token_usages")), mappings(each.get("costs"))
        for usage, cost in zip(
            usages, costs if len(costs) == len(usages) else [{}] * len(usages), strict=True
        ):
            if name := label(usage.get("response_id")):
                calls[name] = spent(usage.get("model"), usage, cost.get("cost"))
    return calls


def _once(calls: dict[str, Spent], response: str, own: Spent) -> Spent:
    """Each call of a response repeats it."""
    if not response:
        return own
    amount, calls[response] = calls.get(response, own), Spent()
    return amount


def _v0(event: Fields, calls: dict[str, Spent]) -> Turn:
    time, action = time_of(event.get("timestamp")), event.get("action")
    about, arguments = mapping(event.get("tool_call_metadata")), mapping(event.get("args"))
    if action is None:
        return Turn("", time, results=_v0_results(event))
    if keyword(event.get("source")) == "user" and action == "message":
        return Turn("user", time, _texts(arguments.get("content")))
    if keyword(event.get("source", "agent")) != "agent" or action in _INTERNAL:
        return Turn("")
    response = mapping(about.get("model_response"))
    turn = Turn("agent", time, spent=_once(calls, label(response.get("id")), spent_on(response)))
    turn.texts = _texts(arguments.get("thought"))
    if action in _SAID:
        turn.texts += _texts(first(arguments, "content", "final_thought"))
    else:
        kept = {
            key: value for key, value in arguments.items() if key not in _STEERING and value not in (None, "")
        }
        turn.calls = [Call(label(event.get("id")), label(about.get("function_name") or action), kept, time)]
    return turn


def _v0_results(event: Fields) -> list[Result]:
    kind, extras, text = event.get("observation"), mapping(event.get("extras")), text_of(event.get("content"))
    if kind in (*_INTERNAL, "think", "agent_state_changed") or event.get("cause", 0) is None:
        return []
    code = number(first(extras | mapping(extras.get("metadata")), "exit_code"))
    output, ok = _command(text, code)
    if kind == "error" or extras.get("error") is True or text.startswith("ERROR:"):
        output, ok = text_of(extras.get("last_browser_action_error") or output), False
    return [Result(label(event.get("cause")), "", output, ok, optional=True)]


def _v1(event: Fields, calls: dict[str, Spent]) -> Turn:
    kind, time = event["kind"], time_of(event.get("timestamp"))
    call, tool = label(event.get("tool_call_id")), label(event.get("tool_name"))
    amount = _once(calls, label(event.get("llm_response_id")), Spent())
    if kind == "MessageEvent" and (source := keyword(event.get("source"))) in ("user", "agent"):
        return Turn(source, time, _texts(mapping(event.get("llm_message")).get("content")), spent=amount)
    if kind == "ActionEvent":
        written = mapping(event.get("tool_call"))
        arguments = event.get("action") or parsed(
            first(mapping(written.get("function")) or written, "arguments")
        )
        if isinstance(arguments, dict):
            arguments = {
                key: value for key, value in arguments.items() if key != "kind" and value is not None
            }
        turn = Turn("agent", time, _texts(event.get("thought")), spent=amount)
        if tool in _SAID:
            turn.texts += _texts(first(mapping(arguments), "message", "thought"))
        else:
            turn.calls = [Call(call, tool, arguments, time)]
        return turn
    if kind == "ObservationEvent":
        seen = mapping(event.get("observation"))
        code = number(first(mapping(seen.get("metadata")) | seen, "exit_code"))
        output, ok = _command(text_of(first(seen, "content", "output")), code)
        if seen.get("is_error") or seen.get("error"):
            output, ok = output or text_of(seen.get("error")), False
    elif kind == "AgentErrorEvent":
        output, ok = text_of(event.get("error")), False
    elif kind == "UserRejectObservation":
        output, ok = text_of(event.get("rejection_reason")), None
    else:
        return Turn("")
    return Turn("", time, results=[Result(call, tool, output, ok, optional=True)])


def _command(output: str, code: float | None) -> tuple[str, bool | None]:
    # -1 stands for a command that is still running.
    return exited(output, None if code == -1 else code)


def _texts(content: object) -> list[str]:
    return [text] if (text := text_of(content or "")).strip() else []


def _outcome(about: Fields) -> list[Step]:
    resolved = mapping(about.get("report") or mapping(about.get("test_result")).get("report")).get("resolved")
    if isinstance(resolved, bool):
        return [{"kind": "outcome", "outcome": "success" if resolved else "failure"}]
    return [{"kind": "outcome", "outcome": "failure"}] if about.get("error") else []
