"""A subject's earlier runs set its limits."""

import random

import pytest

from emotrace.offline.analysis import analyse
from emotrace.schemas.checking import check_event
from emotrace.scoring.episode import Rules
from tests.scoring.alerts.cases import WORDS, work
from tests.scoring.alerts.sessions import agent, fail, named, outcome, rounds

FUMBLE = [fail(f"open {word}", "sealed") for word in WORDS[:3]]


def laboured(setbacks):
    return rounds(setbacks, lambda i: [*work(2, 2 * i), fail(f"get {i}", f"no item {i}")])


def kinds(runs, ending=(), **rules):
    raw = (event for n, steps in enumerate(runs) for event in named([*steps, *ending], f"run {n}"))
    found = analyse(map(check_event, raw), Rules(**rules))
    return [[alert.kind for alert in session.tracker.alerts] for session, _ in found]


@pytest.mark.parametrize("ending", [[], [outcome("unknown")], [outcome("success")]])
def test_a_bad_patch_that_the_subject_always_outlives_stops_alerting_and_a_loop_does_not(ending):
    runs = [FUMBLE + work(10)] * 25 + [[fail("open", "sealed")] * 4 + FUMBLE[:1] * 4]
    found = ["stuck" in each for each in kinds(runs, ending)]
    assert found == [True] * 20 + [False] * 5 + [True]
    assert all("stuck" in each for each in kinds(runs, ending, adaptive=False))


def test_loops_that_runs_never_leave_do_not_become_usual():
    runs = [work(6), FUMBLE * 2] * 30
    assert ["stuck" in each for each in kinds(runs, [outcome("unknown")])] == [False, True] * 30


def test_a_run_that_drags_far_beyond_the_others_is_stuck_and_a_long_one_is_only_costly():
    usual = [laboured(2 + n % 3) for n in range(30)]
    assert kinds([*usual, laboured(7)])[-1] == ["stuck"]
    assert kinds([*usual, work(200)])[-1] == ["costly"]
    assert kinds([laboured(7)]) == [[]]


def test_few_sound_runs_alert_whatever_their_spread():
    chance = random.Random(1)
    found = kinds([laboured(1 + int(chance.expovariate(0.25))) for _ in range(300)], [outcome("success")])
    assert 0.01 < sum("stuck" in each for each in found) / len(found) <= 0.05


@pytest.mark.parametrize(("field", "usual", "high"), [("tokens", 1000, 3001), ("cost", 0.1, 0.31)])
def test_costly_is_over_three_times_the_median(field, usual, high):
    runs = [[agent("Hello.", **{field: amount})] for amount in [usual] * 20 + [usual * 2.9, high]]
    assert kinds(runs, [outcome("unknown")])[-2:] == [[], ["costly"]]
