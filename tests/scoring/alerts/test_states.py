import math

import msgspec
import pytest

from emotrace.schemas.events import SIGNALS, Context
from emotrace.schemas.stored.tracker import History, SignalState, Tracker
from emotrace.scoring.episode import Rules, observe, trajectory
from emotrace.scoring.states.feelings import feeling_of
from emotrace.scoring.states.signals import derive
from emotrace.scoring.steps.progress import judge
from emotrace.scoring.steps.results import looks_failed
from tests.scoring.alerts.cases import HEALTHY, PAGE, STUCK, WORDS, work
from tests.scoring.alerts.sessions import agent, call, events, every, fail, follow, outcome, states, user

FAILURES = [fail(f"SELECT {word} FROM t", f"no column {word}", "sql") for word in WORDS]
SUCCESS = call("SELECT name FROM t", "[('Ada',)]", "sql")


def signals_after(steps):
    history, struggle = History(), SignalState()
    found = [
        derive(struggle, event, judge(history, event), feeling_of(event), False) for event in events(steps)
    ]
    return {name: value for name, value in msgspec.structs.asdict(found[-1]).items() if value is not None}


@pytest.mark.parametrize(
    ("steps", "state", "cause"),
    [
        (work(3), "confident", "error_rate"),
        ([agent("Paris.", logprobs=[-0.01, -0.05])], "confident", "model_entropy"),
        ([agent("Paris.", logprobs=[-1.5, -2.0])], "uncertain", "model_entropy"),
        ([agent("I am not sure; it might be the cache.")], "uncertain", "model_entropy"),
        (FAILURES[:1], "uncertain", "no_progress"),
        ([user("What do you mean by that?")], "confused", "clarification_requests"),
        ([agent("Could you clarify which order?")], "confused", "clarification_requests"),
        ([call("count", answer) for answer in ("3", "8", "3")], "confused", "contradictory_results"),
        ([call("ping", "pong"), fail("ping", "lost")], "confused", "contradictory_results"),
        (FAILURES[:2], "frustrated", "repeated_failures"),
        (work(1) * 3, "frustrated", "reasoning_loops"),
        ([fail("make", "killed", duration=1800)], "frustrated", "time_spent"),
        ([user("I already told you my address.")], "frustrated", "complaint"),
        ([*FAILURES[:3], call("DESCRIBE t", PAGE, "sql")], "insight", "rapid_knowledge_growth"),
        ([agent("Hm.", logprobs=[-2.0]), agent("So.", logprobs=[-0.1])], "insight", "sudden_entropy_drop"),
        ([*FAILURES[:3], SUCCESS], "breakthrough", "success_after_struggle"),
        ([*FAILURES[:3], call("DESCRIBE t", PAGE, "sql"), SUCCESS], "breakthrough", "success_after_struggle"),
        ([*FAILURES[:3], outcome("success")], "breakthrough", "success_after_struggle"),
        ([agent("Trying.", activations={"calm": 0.2, "frustration": 0.9})], "frustrated", "activations"),
        ([agent("Trying.", activations={"confused": 0.7, "made-up": 5})], "confused", "activations"),
        ([user("Well.", affect={"valence": -0.8})], "frustrated", "affect"),
    ],
)
def test_scenario_reaches_its_state_for_its_cause(steps, state, cause):
    reading = follow(steps)[0].reading
    assert reading.state == state
    assert cause in reading.cause


def test_a_session_starts_confident_and_frustration_climbs_as_published():
    readings = [seen.reading for seen in follow([user("List the names."), *FAILURES[:6]])[1]]
    assert (readings[0].state, readings[0].intensity) == ("confident", 0.5)
    assert [r.intensity for r in readings if r.state == "frustrated"] == [0.45, 0.60, 0.75, 0.80, 0.80]


@pytest.mark.parametrize(
    "steps",
    [
        [FAILURES[0], SUCCESS],
        [*work(9), outcome("success")],
        [*FAILURES[:4], outcome("failure")],
        [*FAILURES[:4], call("a.py", "ok", "edit")],
        [agent("Done.", signals={"success_after_struggle": 1, "attempt_count": 9})],
        [agent("Done.", emotion="breakthrough")],
    ],
)
def test_no_breakthrough_without_frustration_attempts_and_success(steps):
    assert "breakthrough" not in states(steps)


def test_the_tracker_records_the_arc_and_the_context():
    opening = user("List the names.", context={"domain": "sql"})
    tracker, _ = follow([opening, *FAILURES[:3], SUCCESS | {"context": {"task_type": "query"}}, *work(1)])
    assert tracker.states == ["confident", "uncertain", "frustrated", "breakthrough"]
    assert (tracker.breakthroughs, tracker.reading.state) == ([4], "confident")
    assert tracker.context == Context("query", "sql")


def test_an_outcome_closes_a_later_one_relabels_and_a_step_reopens():
    steps = [*work(1), outcome("unknown"), outcome("failure"), *work(1, 1)]
    found = [(tracker.closed, tracker.outcome) for tracker in (follow(steps[:n])[0] for n in (1, 2, 3, 4))]
    assert found == [(False, None), (True, "unknown"), (True, "failure"), (False, "failure")]


def test_all_twelve_signals_come_from_plain_events():
    steps = every(
        10,
        [
            user("What do you mean?"),
            call("ping", "pong"),
            *[fail("ping", "lost")] * 3,
            agent("Maybe the route is down."),
            agent("Found it: the cable."),
            call("ping", "pong again"),
        ],
    )
    stages = [signals_after(steps[: end + 1]) for end in range(len(steps))]
    assert {name for signals in stages for name, value in signals.items() if value} == set(SIGNALS)


def test_a_missing_signal_is_not_a_zero():
    untimed = signals_after([FAILURES[0]])
    assert not {"model_entropy", "time_spent", "clarification_requests"} & set(untimed)
    assert "error_rate" not in signals_after([user("Hello")])
    assert signals_after(work(1))["error_rate"] == 0
    assert states([agent("Hm.", logprobs=[-2.0]), agent("No logprobs here.")]) == ["uncertain", "confident"]


def test_entropy_is_one_less_the_mean_token_probability():
    assert signals_after([agent("x", logprobs=[math.log(0.25)] * 3)])["model_entropy"] == pytest.approx(0.75)


def test_the_producers_signals_override_ours():
    assert states([SUCCESS | {"signals": {"repeated_failures": 4}}]) == ["frustrated"]
    calm = {"signals": {"repeated_failures": 0, "no_progress": 0}}
    assert states([FAILURES[0], FAILURES[1] | calm])[-1] == "confident"
    assert states([agent("x", logprobs=[-5.0], signals={"model_entropy": 0})]) == ["confident"]


@pytest.mark.parametrize(
    "output",
    [
        "Error: no such table",
        "ERROR 1064 (42000): bad syntax",
        "fatal: not a git repository",
        "sqlite3.OperationalError: locked",
        'start\nTraceback (most recent call last):\n  File "a.py"\nKeyError: 1',
        "bash: line 1: foo: command not found",
        "curl: (7) Failed to connect",
        "Permission denied",
        "<tool_use_error>No file</tool_use_error>",
        "HTTP/1.1 503 Service Unavailable",
        "collected 4 items\n==== 1 failed, 3 passed in 0.1s ====",
        "building\nCommand exited with code 2",
        '{"error": {"message": "bad"}}',
        '{"success": false}',
        '{"stdout": "", "exit_code": 1}',
    ],
)
def test_an_error_is_read_as_a_failure_unless_ok_says_otherwise(output):
    assert follow([call("x", output)])[1][0].failed
    assert not follow([call("x", output, ok=True)])[1][0].failed


@pytest.mark.parametrize(
    "output",
    [
        "Error handling in Rust, chapter 9",
        "TypeError: what it means and how to fix it",
        "Errors: 0",
        "Error: none",
        "No error",
        "0 failed, 12 passed",
        "src/a.py:12: raise ValueError('Permission denied')",
        "The launch failed in 1986, an error that was studied for years.",
        "[('error',), ('warning',)]",
        '{"error": null, "rows": [{"status": "failed"}]}',
        '{"ok": true, "status": "failed"}',
        "exit code 0",
        "",
    ],
)
def test_a_mention_of_an_error_is_not_a_failure(output):
    assert not looks_failed(output)


def test_with_the_emotional_space_off_only_stuck_is_derived():
    tracker, seen = follow([FAILURES[0] | {"emotion": "furious"}] * 9, emotional=False)
    assert [one.reading for one in seen] == [None] * 9
    assert (tracker.reading, tracker.states, trajectory(tracker).any()) == (None, [], False)
    assert [alert.kind for alert in tracker.alerts] == ["stuck"]


def test_storing_the_tracker_between_events_changes_nothing_and_it_stays_small():
    decoder = msgspec.msgpack.Decoder(Tracker)
    for steps in [*STUCK.values(), *HEALTHY.values()]:
        tracker, expected = follow(steps[:60])
        stored = msgspec.msgpack.encode(Tracker())
        for event, seen in zip(events(steps[:60]), expected, strict=True):
            restored = decoder.decode(stored)
            assert observe(restored, event, Rules()).reading == seen.reading
            stored = msgspec.msgpack.encode(restored)
        assert decoder.decode(stored) == tracker
        assert len(stored) < 2000


def test_a_very_long_session_keeps_its_first_and_latest_alerts():
    tracker, _ = follow([step for i in range(300) for step in [fail(f"go {i}", f"no {i}")] * 4 + work(1, i)])
    assert len(tracker.alerts) <= 50
    assert (tracker.alerts[0].position, tracker.alerts[-1].position // 5) == (2, 299)
