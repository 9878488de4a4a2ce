import json
import random

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from emotrace.cli.analyze import analyze
from emotrace.cli.calibrate import calibrate
from emotrace.errors import EmotraceError
from emotrace.offline import analysis
from emotrace.offline.comparison import measure
from emotrace.offline.fleet import gather, task_rule
from emotrace.schemas.checking import check_event
from emotrace.scoring.alerts.calibration import parse_calibration
from emotrace.scoring.alerts.fitting import Run, first_alert, fit, split_by_task
from emotrace.scoring.alerts.margins import threshold_for
from emotrace.scoring.episode import Rules
from tests.scoring.alerts.cases import HEALTHY, STUCK, work
from tests.scoring.alerts.sessions import alerts, call, fail, follow, named, outcome, user

LOOP = [user("Open it."), *[fail("open", "sealed")] * 6, outcome("failure")]


@pytest.fixture
def run(tmp_path):
    app = typer.Typer()
    app.command()(analyze)
    app.command()(calibrate)

    def run(command, lines, *options):
        path = tmp_path / "runs.jsonl"
        path.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
        return CliRunner().invoke(app, [command, str(path), *map(str, options)], catch_exceptions=False)

    return run


def fleet(tasks, first=0):
    """Its good runs retry so often that the default alarm alerts on many of them."""
    chance = random.Random(first)
    for task in range(first, first + tasks):
        for trial, success in enumerate((True, False)):
            tries = min(int(chance.expovariate(0.5)), 11) if success else 14
            steps = [
                user(f"Task {task}"),
                *work(chance.randrange(4)),
                *[fail("go", "x" * chance.randint(1, 99))] * tries,
            ]
            yield from named([*steps, outcome("success" if success else "failure")], f"{task}-{trial}")


def runs_of(raw):
    return gather(map(check_event, raw), task_rule())[0]


def test_json_has_a_line_for_each_session_as_the_contract_says(run):
    result = run("analyze", named(LOOP, "bad") + named(work(2), "good"), "--json")
    bad, good = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, bad["subject"], bad["session"], bad["outcome"]) == (0, "a", "bad", "failure")
    assert [state["event"] for state in bad["states"]] == [f"bad.{i}" for i in range(8)]
    assert bad["states"][0] == {
        "event": "bad.0",
        "state": "confident",
        "confidence": 0.5,
        "intensity": 0.5,
        "cause": [],
        "risk": 0.0,
    }
    risks = [state["risk"] for state in bad["states"]]
    assert risks == sorted(risks)
    assert [risk >= 0.5 for risk in risks].index(True) == 3
    assert [(alert["event"], alert["kind"]) for alert in bad["alerts"]] == [
        ("bad.3", "stuck"),
        ("bad.6", "escalate"),
    ]
    assert (len(bad["trajectory"]), bad["wasted_steps"], good["alerts"]) == (132, 3, [])


def test_the_table_shows_arcs_alerts_and_waste_and_keeps_text_as_text(run):
    secret = fail("open", "\x1b[2J[bold]postgres://app:hunter2@db")
    table = run("analyze", named([LOOP[0], *[secret] * 5], "a\x07b")).stdout
    assert "a/a\\x07b" in table
    assert "confident → uncertain → frustrated ×4" in table
    assert "\\x1b[2J[bold]postgres://app:[masked]@db" in table
    assert "2 of 5 steps (40%) were wasted" in table


def test_a_repeated_id_is_one_event_within_a_subject_only(run):
    raw = named(LOOP)
    lines = run(
        "analyze", raw * 2 + [event | {"subject": "b"} for event in raw], "--json"
    ).stdout.splitlines()
    assert [len(json.loads(line)["states"]) for line in lines] == [8, 8]


def test_a_bad_line_is_reported_and_the_rest_is_read(run):
    result = run("analyze", [*named(LOOP)[:2], '{"subject": "a"}', *named(LOOP)[2:]], "--json")
    assert (result.exit_code, len(json.loads(result.stdout)["states"])) == (1, 8)
    assert "line 3" in result.stderr


def test_a_budget_can_be_given(run):
    assert "its budget is 4" in run("analyze", named(LOOP), "--budget", "shell=4").stdout
    with pytest.raises(EmotraceError, match="job_status=50"):
        run("analyze", named(LOOP), "--budget", "shell")


def test_interleaved_sessions_that_spill_to_disk_come_out_as_if_alone(monkeypatch):
    monkeypatch.setattr(analysis, "_SESSIONS_IN_MEMORY", 3)
    monkeypatch.setattr(analysis, "_STEPS_IN_MEMORY", 7)
    sessions = {name: [*steps, outcome("failure")] for name, steps in STUCK.items()}
    raw = [(i, event) for name, steps in sessions.items() for i, event in enumerate(named(steps, name))]
    mixed = (check_event(event) for _, event in sorted(raw, key=lambda pair: pair[0]))
    found = list(analysis.analyse(mixed, Rules()))
    assert [session.name for session, _ in found] == list(sessions)
    for session, steps in found:
        assert [step.reading for step in steps] == [
            seen.reading for seen in follow(sessions[session.name])[1]
        ]


def test_calibration_holds_the_rate_on_new_tasks_where_the_default_does_not(run, tmp_path):
    output = tmp_path / "fleet.json"
    report = json.loads(run("calibrate", fleet(250), "--output", output, "--json").stdout)
    assert (report["tasks"], report["warnings"]) == (250, [])
    assert list(report["alarms"]) == ["calibrated", "default", "step cap", "repetition rules"]
    assert report["alarms"]["default"]["false_alarms"]["low"] > 0.1

    lines = run("analyze", fleet(400, first=1000), "--calibration", output, "--json").stdout.splitlines()
    stuck = {"success": [], "failure": []}
    for session in map(json.loads, lines):
        stuck[session["outcome"]].append(sum(alert["kind"] == "stuck" for alert in session["alerts"]))
    assert np.mean(stuck["success"]) <= 0.05
    assert set(stuck["failure"]) == {1}


def test_the_live_alarm_alerts_where_the_fit_says_and_still_lets_an_agent_wait():
    calibration = fit(runs_of(fleet(100)), 0.05)
    steps = [*work(2), *[fail("go", "no")] * 14, call("other", "fine"), *work(5, 2), outcome("failure")]
    (alert,) = alerts(steps, calibration=calibration)
    assert (alert.position, alert.cleared) == (first_alert(calibration, runs_of(named(steps))[0]), "s.16")
    assert alerts(HEALTHY["slow polls"], calibration=calibration) == []


def test_few_successes_give_a_warning(run, tmp_path):
    result = run("calibrate", fleet(10), "--output", tmp_path / "fleet.json")
    assert "too few successful runs (10)" in result.stderr
    assert "repetition rules" in result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "there are 0 and 1"),
        (("--false-alarms", 5), "between 0 and 1"),
        (("--task-pattern", "("), "regular"),
    ],
)
def test_calibrate_says_what_is_wrong(run, tmp_path, options, message):
    with pytest.raises(EmotraceError, match=message):
        run("calibrate", named(LOOP), "--output", tmp_path / "fleet.json", *options)
    assert not (tmp_path / "fleet.json").exists()


@pytest.mark.parametrize("rule", [task_rule(), task_rule(pattern=r"^(\d+)-"), task_rule(metadata="task")])
def test_runs_of_one_task_stay_on_one_side_of_each_split(rule):
    raw = (event | {"metadata": {"task": event["session"][:-2]}} for event in fleet(12))
    runs, _ = gather(map(check_event, raw), rule)
    assert len({run.task for run in runs}) == 12
    for seen, unseen in split_by_task(runs):
        assert unseen
        assert not {run.task for run in seen} & {run.task for run in unseen}


@pytest.mark.parametrize("runs", [44, 141, 300])
def test_the_margin_keeps_the_true_rate_below_the_chosen_one_three_times_in_four(runs):
    chance, tasks = np.random.default_rng(1), list(map(str, range(runs)))
    true_rates = np.exp([-threshold_for(chance.exponential(size=runs), tasks, 0.05) for _ in range(2000)])
    # Less three standard errors of the simulation.
    assert (true_rates <= 0.05).mean() >= 0.72
    assert true_rates.mean() > 0.03


def test_saved_counts_the_steps_after_the_first_alert():
    runs = [Run(str(i), success, np.zeros((10, 1))) for i, success in enumerate((False, False, True, True))]
    result = measure(runs, [2, None, 0, None])
    assert (result.saved.value, result.false_alarms.value) == (7 / 20, 0.5)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"[1]", "not a calibration"),
        (b"\xff", "not a calibration"),
        (b'{"format": "x", "version": 9}', "version 9"),
    ],
)
def test_a_bad_calibration_file_is_named(data, message):
    with pytest.raises(EmotraceError, match=f"fleet.json is {message}"):
        parse_calibration(data, "fleet.json")
