"""The stuck alarm beside its baselines on every set, the cases, the quiet alerts, and the detector's cost."""

import argparse
import random
import statistics
import time
from collections import Counter, defaultdict
from functools import cache
from itertools import groupby

import msgspec
import numpy as np
from msgspec.structs import replace

from benchmarks.shared import DATA, read_lines
from emotrace.offline.analysis import analyse
from emotrace.offline.comparison import calibrate_and_compare, measure, report_lines, step_caps
from emotrace.offline.fleet import LabelledRun, gather, task_rule
from emotrace.offline.histories import Histories
from emotrace.schemas.checking import check_event
from emotrace.schemas.events import Event
from emotrace.schemas.states import STATES
from emotrace.schemas.stored.tracker import Tracker
from emotrace.scoring.episode import Rules, observe

# Where each set's session names hold the task. Only the split reads them.
TASKS = {"opus": r".+", "gemini": r".+", "sql": r"\d+$", "bash": r"fs_\d+-\d+$", "airline": r"-(\d+)-"}
KINDS = ("stuck", "escalate", "false_success", "untested", "costly")


@cache
def events_of(name: str) -> list[Event]:
    file = f"runs/{name}.jsonl.xz"
    return [
        check_event(raw) for raw in read_lines(file if (DATA / file).exists() else f"runs/{name}.jsonl.gz")
    ]


@cache
def labelled_runs(name: str) -> list[LabelledRun]:
    return gather(events_of(name), task_rule(TASKS[name]))[0]


def sessions_of(name: str) -> list[list[Event]]:
    return [list(events) for _, events in groupby(events_of(name), lambda event: event.session)]


def replay(sessions: list[list[Event]], rules: Rules, labels: bool = True) -> str:
    """Saved and false alarms, with the sessions taken in order."""
    histories, saved, steps, alarms = Histories(), 0, 0, []
    for events in sessions:
        tracker, after = Tracker(), 0
        for event in events:
            if labels or event.kind != "outcome":
                after += tracker.was_stuck and event.kind in ("tool", "agent")
                histories.observe(tracker, event, rules)
        if events[-1].outcome == "success":
            alarms.append(tracker.was_stuck)
        else:
            saved, steps = saved + after, steps + tracker.steps
    return _cell(saved / steps, statistics.mean(alarms))


def alarm_column(name: str) -> dict[str, str]:
    runs, sessions, rules = labelled_runs(name), sessions_of(name), Rules(emotional=False)
    # The lowest cap that the whole set's successful runs allow, known in hindsight.
    lengths = sorted((len(run.features) for run in runs if run.success), reverse=True)
    best = lengths[int(0.05 * len(lengths))]
    alerts = {
        "default": [run.default for run in runs],
        "step cap, tuned on other tasks": step_caps(runs, 0.05),
        "step cap, tuned in hindsight": [best if len(run.features) > best else None for run in runs],
        "repetition rules": [run.repetition for run in runs],
        "the same output three times": [run.same_output for run in runs],
    }
    measured = {row: measure(runs, steps) for row, steps in alerts.items()}
    cells = {row: _cell(one.saved.value, one.false_alarms.value) for row, one in measured.items()}
    unspoken = [[event for event in events if event.kind != "agent"] for events in sessions]
    return {
        "default": cells.pop("default"),
        "  runs in another order": replay(random.Random(0).sample(sessions, len(sessions)), rules),
        "  outcomes withheld": replay(sessions, rules, labels=False),
        "  no history": replay(sessions, replace(rules, adaptive=False)),
        "  no history, messages dropped": replay(unspoken, replace(rules, adaptive=False)),
    } | cells


def print_alarms() -> None:
    print("\n== Share of failed runs' steps saved / successful runs alerted")
    columns = {name: alarm_column(name) for name in TASKS}
    print(f"{'':32}", *(f"{name:>15}" for name in TASKS), sep="")
    for row in columns["sql"]:
        print(f"{row:32}", *(f"{column[row]:>15}" for column in columns.values()), sep="")


def print_calibrated() -> None:
    for name in TASKS:
        print(f"\n== {name}, calibrated")
        _, report = calibrate_and_compare(labelled_runs(name), 0.05)
        print(*report_lines(report), *report.warnings, sep="\n")


def print_cases() -> None:
    for title, prefix in (("The first twelve cases", "stuck/"), ("The reported cases", "stuck/reported.")):
        expected = {answer["session"]: answer["stuck"] for answer in read_lines(f"{prefix}answers.jsonl")}
        found = analyse(map(check_event, read_lines(f"{prefix}events.jsonl")), Rules())
        wrong = [session.name for session, _ in found if session.tracker.was_stuck != expected[session.name]]
        print(f"\n== {title}: {len(expected) - len(wrong)} of {len(expected)} right", *wrong)


def print_kinds() -> None:
    print(f"\n== Runs with an alert of each kind\n{'':18}", *(f"{kind:>15}" for kind in KINDS), sep="")
    for name in TASKS:
        histories, trackers = Histories(), defaultdict[str, Tracker](Tracker)
        for event in events_of(name):
            histories.observe(trackers[event.session], event, Rules())
        for outcome in ("failure", "success"):
            kinds = [{a.kind for a in t.alerts} for t in trackers.values() if t.outcome == outcome]
            shares = (f"{np.mean([kind in each for each in kinds]):15.1%}" for kind in KINDS)
            print(f"{f'{name}, {outcome}':18}", *shares, sep="")


def print_states() -> None:
    print(f"\n== Share of events in each state\n{'':18}", *(f"{s:>13}" for s in STATES), sep="")
    for name in TASKS:
        counts: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        for session, steps in analyse(events_of(name), Rules()):
            readings = (step.reading for step in steps if step.kind != "outcome")
            counts[session.tracker.outcome].update(reading.state for reading in readings if reading)
        for outcome in ("failure", "success"):
            shares = (f"{counts[outcome][state] / counts[outcome].total():13.3f}" for state in STATES)
            print(f"{f'{name}, {outcome}':18}", *shares, sep="")


def print_cost() -> None:
    print("\n== Cost of detection, median of 3 passes")
    for name in TASKS:
        events, rules, passes = events_of(name), Rules(), []
        for _ in range(3):
            trackers: defaultdict[str, Tracker] = defaultdict(Tracker)
            start = time.process_time()
            for event in events:
                observe(trackers[event.session], event, rules)
            passes.append((time.process_time() - start) / len(events) * 1e6)
        size = statistics.median(len(msgspec.msgpack.encode(tracker)) for tracker in trackers.values())
        print(f"{name:10}{statistics.median(passes):6.1f} µs of CPU an event{size:8,.0f} bytes a session")


def print_tables() -> None:
    """The alarm's results. They need no server and no model."""
    print_alarms()
    print_cases()
    print_kinds()


def _cell(saved: float, false_alarms: float) -> str:
    return f"{saved:.3f} / {false_alarms:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="add calibration, the states' shares and the cost")
    more = parser.parse_args().all
    print_tables()
    if more:
        print_calibrated()
        print_states()
        print_cost()


if __name__ == "__main__":
    main()
