"""The Agent Trajectory Interchange Format, version 1."""

from collections.abc import Iterator
from typing import Any

from emotrace.formats.reader import InputRecord, Reader, Step
from emotrace.formats.spending import charge, spent
from emotrace.formats.turns import read_turn, time_of
from emotrace.formats.values import first, label, mapping, mappings, tool_result
from emotrace.schemas import limits
from emotrace.schemas.events import Event


class Atif(Reader):
    name = "ATIF"

    def recognises(self, value: dict[str, Any]) -> bool:
        steps = value.get("steps")
        named = label(value.get("schema_version")).upper().startswith("ATIF")
        return isinstance(steps, list) and (named or any("source" in step for step in mappings(steps)))

    def read(self, record: InputRecord) -> Iterator[Event]:
        return self._trajectory(record, record.value, "")

    def _trajectory(self, record: InputRecord, run: dict[str, Any], parent: str) -> Iterator[Event]:
        # A continued run opens with copies of steps that an earlier file holds.
        entries = [entry for entry in mappings(run.get("steps")) if not entry.get("is_copied_context")]
        model = mapping(run.get("agent")).get("model_name")
        steps = [step for entry in entries for step in _steps(entry, model)]
        session = label(first(run, "session_id", "trajectory_id"))
        if parent and session in ("", parent):
            session = f"{parent}/{label(run.get('trajectory_id')) or self.name_session('sub', record, steps)}"
        session = session or self.name_session("atif", record, steps)
        if parent:
            steps = [step | {"thread": session.removeprefix(f"{parent}/")} for step in steps]
        yield from self.events(record, label(mapping(run.get("agent")).get("name")) or "atif", session, steps)
        for delegated in mappings(run.get("subagent_trajectories")):
            yield from self._trajectory(record, delegated, session)


def _steps(entry: dict[str, Any], model: object) -> list[Step]:
    kind = label(entry.get("source")).lower()
    if kind not in ("user", "agent"):
        return []
    text = read_turn({"role": "user", "content": entry.get("message")}).text
    steps: list[Step] = [{"kind": kind, "text": text}] if text else []
    steps += _calls(entry)
    if steps and kind == "agent":
        metrics = mapping(entry.get("metrics"))
        charge(steps[0], spent(entry.get("model_name") or model, metrics, metrics.get("cost_usd")))
        if isinstance(logprobs := metrics.get("logprobs"), list) and logprobs:
            steps[0]["logprobs"] = logprobs[: limits.LOGPROBS]
    return [step | {"time": time_of(entry.get("timestamp"))} for step in steps]


def _calls(entry: dict[str, Any]) -> Iterator[Step]:
    """Results name their call or, failing that, come in the calls' order."""
    calls = mappings(entry.get("tool_calls"))
    results = mappings(mapping(entry.get("observation")).get("results"))
    ids = {label(call.get("tool_call_id")) for call in calls} - {""}
    unclaimed = [result for result in results if label(result.get("source_call_id")) not in ids]
    for index, call in enumerate(calls):
        name = label(call.get("tool_call_id"))
        own = [result for result in results if name and label(result.get("source_call_id")) == name]
        # A terminal agent types several commands and then looks at the screen once: that is the last one's.
        if not own and unclaimed and (len(results) > 1 or index == len(calls) - 1):
            own = [unclaimed.pop(0)]
        tool = label(call.get("function_name")) or "tool"
        yield {"kind": "tool", "id": name, "tool": tool, "input": call.get("arguments")} | _result(own)
    for result in unclaimed:
        if result.get("content") is not None:
            # The action was written in the message, as a block of code.
            yield {"kind": "tool", "tool": "action", "input": label(entry.get("message"))} | _result([result])


def _result(results: list[dict[str, Any]]) -> Step:
    failed = any(result.get("is_error") or mapping(result.get("extra")).get("is_error") for result in results)
    parts = [tool_result(result.get("content"), None) for result in results]
    outputs = [part["output"] for part in parts if "output" in part]
    failed = failed or any(part["ok"] is False for part in parts)
    return {"output": "\n".join(outputs) if outputs else None, "ok": False if failed else None}
