import msgspec

from emotrace.scoring.episode import erase_text
from tests.scoring.alerts.cases import work
from tests.scoring.alerts.sessions import agent, alerts, call, fail, follow, rounds

LOOP = [fail("open vault", "sealed")] * 4


def by(thread, steps):
    return [step | {"thread": thread} for step in steps]


def side_by_side(*threads):
    return [step for steps in zip(*threads, strict=True) for step in steps]


def test_sub_agents_that_each_make_the_same_calls_are_no_loop():
    each = [agent("I will start with the README."), call("cat README", "A parser."), *LOOP[:2], *work(1)]
    steps = side_by_side(*(by(f"worker {n}", each) for n in range(12)))
    assert follow(steps)[0].alerts == []
    assert alerts([step | {"thread": ""} for step in steps])


def test_a_loop_in_one_sub_agent_is_neither_hidden_nor_cleared_by_the_others():
    steps = side_by_side(by("a", LOOP * 3), by("b", work(12)), work(12, 20))
    assert [(alert.position, alert.cleared) for alert in alerts(steps)] == [(6, None)]


def test_the_alert_clears_when_the_sub_agent_recovers_or_the_main_agent_carries_on():
    assert alerts(by("a", [*LOOP, call("open vault", "open")]))[0].cleared == "s.4"
    assert [alert.cleared for alert in follow([*by("a", LOOP * 2), *work(9)])[0].alerts] == ["s.10", "s.14"]


def test_any_number_of_sub_agents_takes_bounded_room_and_their_text_is_erased():
    few, many = (follow(rounds(n, lambda i: by(f"w{i}", LOOP[:1])))[0] for n in (40, 1000))
    assert len(msgspec.msgpack.encode(many)) < 1.1 * len(msgspec.msgpack.encode(few))
    erase_text(many)
    assert b"vault" not in msgspec.msgpack.encode(many)


def test_a_wasted_call_takes_the_tokens_of_its_own_threads_message():
    steps = side_by_side(
        by("a", [agent("Opening it.", tokens=100), LOOP[0]]),
        by("b", [agent("Reading it.", tokens=7, cost=0.5), *work(1)]),
    )
    tracker, seen = follow(steps)
    assert [(one.wasted, one.wasted_tokens) for one in seen[2:]] == [(True, 100), (False, 0)]
    assert (tracker.steps, tracker.wasted_steps, tracker.tokens, tracker.wasted_tokens) == (4, 1, 107, 100)
    assert tracker.cost == 0.5
