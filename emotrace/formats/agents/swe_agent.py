"""SWE-agent trajectories (`.traj`)."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from emotrace.formats.reader import InputRecord, Reader, Step
from emotrace.formats.spending import charge_rest, spent
from emotrace.formats.turns import read_turn
from emotrace.formats.values import label, mapping, mappings, number, parsed, tool_result
from emotrace.schemas.events import Event

_ISSUE = re.compile(r"(?:ISSUE:|<pr_description>)\s*(.*?)(?:\nINSTRUCTIONS:|</pr_description>|\Z)", re.S)
# How its editors and its shell refuse an action.
_REFUSALS = (
    "Your proposed edit has introduced new syntax error",
    "No replacement was performed",
    "Your bash command contained syntax errors",
    "EXECUTION TIMED OUT",
)


class SweAgent(Reader):
    name = "SWE-agent"

    def recognises(self, value: dict[str, Any]) -> bool:
        steps = value.get("trajectory")
        return isinstance(steps, list) and ("history" in value or any("action" in s for s in mappings(steps)))

    def read(self, record: InputRecord) -> Iterable[Event]:
        run = record.value
        steps = [*_task(run), *(step for entry in mappings(run["trajectory"]) for step in _steps(entry))]
        stats = mapping(mapping(run.get("info")).get("model_stats"))
        model = mapping(mapping(mapping(parsed(run.get("replay_config"))).get("agent")).get("model"))
        usage = {"input": stats.get("tokens_sent"), "output": stats.get("tokens_received")}
        charge_rest(steps, spent(model.get("name"), usage, stats.get("instance_cost")))
        session = self.name_session("swe-agent", record, steps)
        return self.events(record, "swe-agent", session, [*steps, *outcome_of(mapping(run.get("info")))])


def _task(run: dict[str, Any]) -> Iterator[Step]:
    """The issue, without the demonstration before it or the standing instructions around it."""
    for message in mappings(run.get("history")):
        turn = read_turn(message)
        if turn.kind == "user" and not message.get("is_demo"):
            issue = _ISSUE.search(turn.text)
            yield {"kind": "user", "text": issue[1].strip() if issue else turn.text}
            return


def _steps(entry: dict[str, Any]) -> Iterator[Step]:
    if thought := label(entry.get("thought")):
        yield {"kind": "agent", "text": thought}
    if action := label(entry.get("action")):
        command, *rest = action.split(maxsplit=1)
        if not re.fullmatch(r"[\w./-]{1,80}", command):
            command, rest = "bash", [action]
        observation = entry.get("observation")
        result = tool_result(observation, False if label(observation).startswith(_REFUSALS) else None)
        duration = number(entry.get("execution_time"))
        yield {"kind": "tool", "tool": command, "input": "".join(rest), "duration": duration} | result


def outcome_of(info: dict[str, Any]) -> Iterator[Step]:
    """A patch that was submitted may be wrong: only an evaluation, added as `resolved`, says it is right."""
    status = label(info.get("exit_status")).lower()
    if isinstance(info.get("resolved"), bool):
        yield {"kind": "outcome", "outcome": "success" if info["resolved"] else "failure"}
    elif status:
        submitted = "submitted" in status or info.get("submission")
        yield {"kind": "outcome", "outcome": "unknown" if submitted else "failure"}
