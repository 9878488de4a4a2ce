"""The stuck alarm beside its baselines, the twelve cases, the states' shares, and then the fixes."""

import argparse
import statistics
import time
from collections import Counter, defaultdict
from functools import cache

import msgspec

from benchmarks.shared import read_lines
from emotrace.offline.analysis import analyse
from emotrace.offline.comparison import calibrate_and_compare, report_lines
from emotrace.offline.fleet import LabelledRun, gather, task_rule
from emotrace.schemas.checking import check_event
from emotrace.schemas.events import Event
from emotrace.schemas.states import STATES
from emotrace.schemas.stored.tracker import Tracker
from emotrace.scoring.episode import Rules, observe

# Where each set's session names hold the task. Only the split reads them.
TASKS = {"sql": r"\d+$", "bash": r"fs_\d+-\d+$", "airline": r"-(\d+)-"}
TARGETS = {"sql": "default 0.60, calibrated 0.64", "bash": "default 0.42, calibrated 0.52"}


@cache
def events_of(name: str) -> list[Event]:
    return [check_event(raw) for raw in read_lines(f"runs/{name}.jsonl.gz")]


def labelled_runs(name: str) -> list[LabelledRun]:
    return gather(events_of(name), task_rule(TASKS[name]))[0]


def print_alarms() -> None:
    for name in TASKS:
        print(f"\n== {name} (targets for steps saved: {TARGETS.get(name, 'none')})")
        _, report = calibrate_and_compare(labelled_runs(name), 0.05)
        print(*report_lines(report), *report.warnings, sep="\n")


def print_cases() -> None:
    print(f"\n== The twelve cases\n{'Case':24}{'Is stuck':10}Alerted")
    expected = {answer["session"]: answer["stuck"] for answer in read_lines("stuck/answers.jsonl")}
    right = 0
    for session, _ in analyse(map(check_event, read_lines("stuck/events.jsonl")), Rules()):
        right += session.tracker.was_stuck == expected[session.name]
        print(f"{session.name:24}{expected[session.name]!s:10}{session.tracker.was_stuck}")
    print(f"{right} of {len(expected)} right")


def print_states() -> None:
    print(
        f"\n== Share of events in each state, outcomes left out\n{'':18}",
        *(f"{s:>13}" for s in STATES),
        sep="",
    )
    for name in TASKS:
        counts: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        for session, steps in analyse(events_of(name), Rules()):
            readings = (step.reading for step in steps if step.kind != "outcome")
            counts[session.tracker.outcome].update(reading.state for reading in readings if reading)
        for outcome in ("success", "failure"):
            shares = (f"{counts[outcome][state] / counts[outcome].total():13.3f}" for state in STATES)
            print(f"{f'{name}, {outcome}':18}", *shares, sep="")


def print_cost() -> None:
    print("\n== Cost of detection, median of 5 passes")
    for name in TASKS:
        events, rules, passes = events_of(name), Rules(), []
        for _ in range(5):
            trackers: defaultdict[str, Tracker] = defaultdict(Tracker)
            start = time.process_time()
            for event in events:
                observe(trackers[event.session], event, rules)
            passes.append((time.process_time() - start) / len(events) * 1e6)
        size = statistics.median(len(msgspec.msgpack.encode(tracker)) for tracker in trackers.values())
        print(f"{name:10}{statistics.median(passes):6.1f} µs of CPU an event{size:8,.0f} bytes a session")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--no-fixes", action="store_true", help="leave out the part that needs a server and a model"
    )
    with_fixes = not parser.parse_args().no_fixes
    print_alarms()
    print_cases()
    print_states()
    print_cost()
    if with_fixes:
        from benchmarks.fixes import print_tables

        print_tables()


if __name__ == "__main__":
    main()
