import msgspec
import pytest

from benchmarks.shared import read_lines
from emotrace.schemas.checking import check_event
from emotrace.schemas.stored.tracker import Tracker
from emotrace.scoring.episode import Rules, erase_text, fall_idle, observe
from tests.scoring.alerts.cases import HEALTHY, STUCK, WORDS, work
from tests.scoring.alerts.sessions import agent, alerts, call, events, fail, follow, outcome, rounds, user
from tests.shared import shared_file

LOOP = [fail("open vault", "the vault is sealed")] * 4


@pytest.mark.parametrize("name", STUCK)
def test_stuck_session_alerts_once_and_stays_stuck(name):
    assert [alert.cleared for alert in alerts(STUCK[name])] == [None]


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_session_is_left_alone(name):
    assert follow(HEALTHY[name])[0].alerts == []


def test_the_twelve_public_cases_are_right():
    shared_file("stuck/events.jsonl")
    expected = {answer["session"]: answer["stuck"] for answer in read_lines("stuck/answers.jsonl")}
    trackers = {session: Tracker() for session in expected}
    for event in map(check_event, read_lines("stuck/events.jsonl")):
        observe(trackers[event.session], event, Rules())
    raised = {
        name: sum(alert.kind == "stuck" for alert in tracker.alerts) for name, tracker in trackers.items()
    }
    assert raised == expected
    assert not trackers["rescued-by-user"].stuck


def test_evidence_names_the_tool_the_count_and_the_error():
    (alert,) = alerts(LOOP)
    assert (alert.event, alert.position) == ("s.2", 2)
    assert (
        alert.evidence
        == "shell gave the same error 3 times, and the call was repeated unchanged: “the vault is sealed”"
    )


@pytest.mark.parametrize(
    "recovery", [call("unseal vault", "ok"), call("open vault", "open"), outcome("success")]
)
def test_recovery_clears_the_alert(recovery):
    tracker, seen = follow([*LOOP, recovery])
    assert not tracker.stuck
    assert [(alert.kind, alert.cleared) for alert in seen[-1].cleared] == [("stuck", "s.4")]


@pytest.mark.parametrize("step", [agent("Let me think."), user("Try harder."), outcome("failure")])
def test_words_alone_do_not_clear_it(step):
    assert follow([*LOOP, step])[0].stuck


def test_a_new_message_ends_a_loop_of_messages():
    assert alerts([*STUCK["one message"], agent("The file is updated.")])[0].cleared == "s.3"


def test_a_loop_that_holds_edits_clears_when_the_test_passes():
    steps = [*STUCK["edits that change nothing"], call("pytest", "2 passed")]
    assert [alert.cleared for alert in alerts(steps)] == [f"s.{len(steps) - 1}"]


def test_a_second_loop_is_a_second_alert():
    found = alerts(LOOP + work(3) + [fail("push", "rejected")] * 4)
    assert [(alert.position, alert.cleared) for alert in found] == [(2, "s.4"), (9, None)]


@pytest.mark.parametrize(("budget", "positions"), [(1, [2]), (20, [21]), (50, [])])
def test_a_budget_replaces_the_default_for_its_tool(budget, positions):
    found = alerts([call("7", "running", "status")] * 30, tool_budgets={"status": budget})
    assert [alert.position for alert in found] == positions
    assert all(f"its budget is {budget}" in alert.evidence for alert in found)


def test_a_budget_leaves_other_tools_alone_and_is_refilled_by_progress():
    assert len(alerts(LOOP, tool_budgets={"status": 50})) == 1
    polls = rounds(5, lambda job: [call(str(job), f"job {job} running", "status")] * 9)
    assert alerts(polls, tool_budgets={"status": 8}) == []


def test_sustained_frustration_escalates_once_and_a_breakthrough_clears_it():
    assert alerts(LOOP, "escalate") == []
    (alert,) = alerts([*LOOP * 5, call("unseal vault", "ok")], "escalate")
    assert alert.cleared == "s.20"


@pytest.mark.parametrize(
    "turn",
    [
        lambda i: user(f"This is ridiculous, the {WORDS[i]} is gone."),
        lambda i: user("Where is my refund?"),
        lambda i: user(WORDS[i], affect={"valence": -0.8, "arousal": 0.6}),
        lambda i: user(WORDS[i], emotion="furious"),
    ],
    ids=["complaints", "repeats", "affect", "emotion"],
)
def test_a_persons_frustration_escalates_until_they_are_relieved(turn):
    talk = rounds(4, lambda i: [turn(i), *work(1, i), agent(f"I have checked {WORDS[i]}.")])
    assert [alert.cleared for alert in alerts(talk, "escalate")] == [None]
    assert [alert.cleared for alert in alerts([*talk, user("That worked, thanks!")], "escalate")] == ["s.12"]


def test_scattered_complaints_do_not_escalate():
    talk = rounds(6, lambda i: [user(f"How annoying, no {WORDS[i]}."), user(f"Then use {WORDS[i]}s.")])
    assert alerts(talk, "escalate") == []


def test_silence_alerts_once_and_a_later_event_clears_it():
    tracker, _ = follow([user("Read them."), *work(1)])
    (alert,) = fall_idle(tracker, Rules()).raised
    assert (alert.kind, alert.event, tracker.closed) == ("silent", "s.1", True)
    assert fall_idle(tracker, Rules()).raised == ()
    assert observe(tracker, events(work(3))[2], Rules()).cleared == (alert,)
    assert not tracker.closed


@pytest.mark.parametrize("last", [outcome("unknown"), user("Hello", imported=True)])
def test_no_silence_after_an_outcome_or_from_a_file(last):
    tracker, _ = follow([last])
    assert fall_idle(tracker, Rules()).raised == ()
    assert tracker.closed


def test_forgetting_leaves_none_of_the_users_text():
    tracker, _ = follow(LOOP * 2 + [user("This vault is useless")] * 3)
    assert b"vault" in msgspec.msgpack.encode(tracker)
    erase_text(tracker)
    assert b"vault" not in msgspec.msgpack.encode(tracker)
    assert (
        tracker.alerts[0].evidence == "shell gave the same error 3 times, and the call was repeated unchanged"
    )
