"""The stuck alarm beside its baselines on every set, the cases, the quiet alerts, and the detector's cost."""

import argparse
import random
import statistics
import time
from collections import Counter, defaultdict
from functools import cache
from itertools import groupby, product
from unittest.mock import patch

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
from emotrace.scoring.alerts import alarm, norms
from emotrace.scoring.episode import Rules, fall_idle, observe

# Where each set's session names hold the task. Only the split reads them.
TASKS = {"opus": r".+", "gemini": r".+", "sql": r"\d+$", "bash": r"fs_\d+-\d+$", "airline": r"-(\d+)-"}
KINDS = ("stuck", "escalate", "false_success", "untested", "costly")
# The share of failed runs' steps saved, and of successful runs alerted.
Result = tuple[float, float]
Setting = tuple[float, ...]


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


def replay(sessions: list[list[Event]], rules: Rules, labels: bool = True) -> Result:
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
    return saved / steps, statistics.mean(alarms)


def alarm_column(name: str) -> dict[str, Result]:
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
    cells = {row: (one.saved.value, one.false_alarms.value) for row, one in measured.items()}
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
    _print_results({row: [column[row] for column in columns.values()] for row in columns["sql"]})


def print_left_out() -> None:
    """Each set is scored under the setting that saves most on the other four, with 5% alerted at most."""
    print("\n== The same, with settings chosen on the other sets")
    sessions = {name: sessions_of(name) for name in TASKS}
    ours: dict[Setting, dict[str, Result]] = {}
    for limit, rate in product((2.2, alarm.LIMIT, 3.7), (0.03, norms.RATE, 0.05)):
        with patch.object(alarm, "LIMIT", limit), patch.object(norms, "RATE", rate):
            ours[limit, rate] = {name: replay(sessions[name], Rules(emotional=False)) for name in TASKS}
    lengths = {
        name: [(sum(e.kind in ("tool", "agent") for e in run), run[-1].outcome == "success") for run in runs]
        for name, runs in sessions.items()
    }
    caps: dict[Setting, dict[str, Result]] = {
        (cap,): {name: _capped(lengths[name], cap) for name in TASKS} for cap in range(5, 1000, 5)
    }
    chosen = {"ours": [_chosen_without(name, ours) for name in TASKS]}
    chosen["one step cap"] = [_chosen_without(name, caps) for name in TASKS]
    _print_results({row: [result for _, result in cells] for row, cells in chosen.items()})
    print("Limit and rate chosen:", *(setting for setting, _ in chosen["ours"]))


def _capped(runs: list[tuple[int, bool]], cap: int) -> Result:
    failed = [steps for steps, success in runs if not success]
    saved = sum(max(steps - cap - 1, 0) for steps in failed) / sum(failed)
    return saved, statistics.mean(steps > cap for steps, success in runs if success)


def _chosen_without(left_out: str, grid: dict[Setting, dict[str, Result]]) -> tuple[Setting, Result]:
    def merit(setting: Setting) -> tuple[bool, float]:
        others = [result for name, result in grid[setting].items() if name != left_out]
        return all(alerted <= 0.05 for _, alerted in others), sum(saved for saved, _ in others)

    best = max(grid, key=merit)
    return best, grid[best][left_out]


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


def print_silent() -> None:
    print("\n== Successful runs with no outcome that are `silent`: whole, and cut at their middle call")
    for name in ("opus", "gemini", "airline"):
        whole = [run[:-1] for run in sessions_of(name) if run[-1].outcome == "success"]
        calls = ([at for at, event in enumerate(run) if event.kind == "tool"] for run in whole)
        cut = [run[: at[len(at) // 2] + 1] for run, at in zip(whole, calls, strict=True) if at]
        print(f"{name:10}", *(f"{statistics.mean(map(_is_silent, runs)):8.1%}" for runs in (whole, cut)))


def _is_silent(events: list[Event]) -> bool:
    tracker, rules = Tracker(), Rules(emotional=False)
    for event in events:
        observe(tracker, event, rules)
    fall_idle(tracker, rules)
    return tracker.silent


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
    print_silent()


def _print_results(rows: dict[str, list[Result]]) -> None:
    print(f"{'':32}", *(f"{name:>15}" for name in (*TASKS, "mean saved")), sep="")
    for row, results in rows.items():
        cells = (f"{saved:.3f} / {alerted:.1%}".rjust(15) for saved, alerted in results)
        print(f"{row:32}", *cells, f"{statistics.mean(saved for saved, _ in results):15.3f}", sep="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="add sets left out, calibration, states and cost")
    more = parser.parse_args().all
    print_tables()
    if more:
        print_left_out()
        print_calibrated()
        print_states()
        print_cost()


if __name__ == "__main__":
    main()
