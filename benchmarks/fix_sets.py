"""Sets on which to recall fixes: past runs, live runs cut at a failing step, and what is relevant to each."""

import random
import re
from collections import Counter, defaultdict
from typing import Any, NamedTuple
from zlib import crc32

from benchmarks.shared import read_lines

Run = list[dict[str, Any]]
Runs = dict[str, Run]

_FOLDS = 6
# A word in the answers of a larger share of the tasks is the language's own, not an identifier.
_COMMON = 0.08


class Trial(NamedTuple):
    past: Runs
    live: Runs
    relevant: dict[str, set[str]]


def read_runs(name: str) -> Runs:
    runs: Runs = defaultdict(list)
    for event in read_lines(f"{name}.jsonl.{'xz' if name.endswith(('opus', 'gemini')) else 'gz'}"):
        runs[event["session"]].append(event)
    return dict(runs)


def published() -> Trial:
    relevant = {line["session"]: set(line["relevant"]) for line in read_lines("fixes/answers.jsonl.gz")}
    return Trial(read_runs("fixes/past"), read_runs("fixes/live"), relevant)


def task(session: str) -> str:
    return re.findall(r"(?:fs_\d+-)?\d+$", session)[0]


def succeeded(run: Run) -> bool:
    return run[-1].get("outcome") == "success"


def failing_steps(run: Run) -> list[int]:
    return [position for position, event in enumerate(run) if event.get("ok") is False]


def recovered(run: Run) -> bool:
    """Whether it had a failing step, and succeeded or, with no outcome, ended on a call that worked."""
    return bool(failing_steps(run)) and (succeeded(run) or run[-1].get("ok") is True)


def cut(runs: Runs) -> Runs:
    """Each run that has a failing step, up to one of them."""
    chance = random.Random(0)
    return {name: run[: chance.choice(at) + 1] for name, run in runs.items() if (at := failing_steps(run))}


def folds(runs: Runs, outcomes: bool = True) -> list[Trial]:
    """Each task is live in one fold; in the others, its runs that recovered are past.

    As in the published set, a past run is relevant if its last call holds half of the identifiers that
    the live run lacks. Those are read from the last calls of the live task's successful runs.
    """
    needed, cuts, trials = _identifiers(runs), cut(runs), []
    for fold in range(_FOLDS):
        held = {name for name in runs if crc32(f"0{task(name)}".encode()) % _FOLDS == fold}
        past = {name: run if outcomes else run[:-1] for name, run in runs.items() if name not in held}
        past = {name: run for name, run in past.items() if recovered(run)}
        offered = {name: _called(run)[-1] for name, run in past.items()}
        relevant = {}
        for name in sorted(held & cuts.keys()):
            lacking = needed.get(task(name), set()).difference(*_called(cuts[name]))
            found = {other for other, words in offered.items() if 2 * len(words & lacking) >= len(lacking)}
            if lacking and found:
                relevant[name] = found
        trials.append(Trial(past, {name: cuts[name] for name in relevant}, relevant))
    return trials


def _called(run: Run) -> list[set[str]]:
    return [set(re.findall(r"[a-z_]\w{2,}", each["input"].lower())) for each in run if each["kind"] == "tool"]


def _identifiers(runs: Runs) -> dict[str, set[str]]:
    """For each task, the words in most of its answers; not aliases, which no other task has, nor keywords."""
    answers = defaultdict(list)
    for name, run in runs.items():
        if succeeded(run):
            answers[task(name)].append(_called(run)[-1])
    tasks_with = Counter(word for calls in answers.values() for word in set().union(*calls))
    return {
        name: {
            word
            for word in set().union(*calls)
            if 2 * sum(word in call for call in calls) > len(calls)
            and 2 <= tasks_with[word] < _COMMON * len(answers)
        }
        for name, calls in answers.items()
    }
