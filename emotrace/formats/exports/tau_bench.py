"""tau-bench results: a run's OpenAI messages in `traj`, with its task, trial and reward."""

from collections.abc import Iterable
from typing import Any

from emotrace.formats.reader import InputRecord, Reader, digest, fingerprint
from emotrace.formats.turns import read_turn, steps_of
from emotrace.formats.values import label, mappings, number
from emotrace.schemas.events import Event

# How the simulated customer hangs up.
_STOP = "###STOP###"


class TauBench(Reader):
    name = "tau-bench"

    # Every results file numbers its tasks from 0, so its first run tells it from the others.
    _file = ""

    def recognises(self, value: dict[str, Any]) -> bool:
        return isinstance(value.get("traj"), list)

    def read(self, record: InputRecord) -> Iterable[Event]:
        run = record.value
        steps = steps_of(read_turn(message) for message in mappings(run["traj"]))
        steps = [step for step in steps if step.get("text") != _STOP]
        for step in steps:
            if step["kind"] == "user":
                step["text"] = step["text"].replace(_STOP, "").strip()
            elif step["kind"] == "tool":
                # Its tools begin every failure with this word.
                step["ok"] = not step.get("output", "").startswith("Error")
        self._file = self._file or digest([fingerprint(step) for step in steps])[:8]
        reward = number(run.get("reward"))
        outcome = "unknown" if reward is None else "success" if reward >= 1 - 1e-6 else "failure"
        task = label(run.get("task_id")) or record.item or record.line
        session = f"tau-{self._file}-{task}-{label(run.get('trial')) or 0}"
        return self.events(record, "tau-bench", session, [*steps, {"kind": "outcome", "outcome": outcome}])

    def end_file(self) -> Iterable[Event]:
        self._file = ""
        return super().end_file()
