import random

import msgspec
import pytest

from emotrace.formats.spending import Spent, charge_rest
from emotrace.offline.analysis import analyse
from emotrace.offline.troubles import Findings
from emotrace.schemas.checking import check_event
from emotrace.schemas.events import Usage
from emotrace.scoring.episode import Rules
from tests.support.runs import call, session

DAY, NOW = 86_400, 1_780_000_000


def analysed(events):
    findings = Findings()
    sessions = [each for each, _ in findings.gather(analyse(map(check_event, events), Rules()))]
    return findings.report(), sessions


def said(cost, **more):
    return {"kind": "agent", "text": f"A thought worth {cost}", "tokens": 10, "cost": cost} | more


def missing(table="invoices"):
    return call(f"SELECT * FROM {table}", f"Error: no such table: {table}", ok=False)


def test_a_failing_call_wastes_the_message_of_its_own_thread_only():
    events = said(1), said(2, thread="scout"), missing() | {"thread": "scout"}, call("SELECT 1", "1")
    report, _ = analysed(session("s", *events))
    assert (report["spending"]["total"]["cost"], report["troubles"][0]["wasted"]["cost"]) == (3, 2)


def test_a_loop_with_no_error_is_a_trouble():
    report, _ = analysed([event for name in "ab" for event in session(name, *[call("SELECT 1", "1")] * 12)])
    (loop,) = report["troubles"]
    assert (loop["kind"], loop["sessions"], loop["repair"]) == ("loop", 2, "no repair known")
    assert 0 < loop["count"] == loop["wasted"]["steps"] <= 22
    assert (loop["first_seen"], loop["trend"], loop["new"], report["sorted_by"]) == (None, [], False, "steps")


def test_a_reported_cost_is_used_even_where_the_model_has_a_price():
    usage = {"model": "gpt-4o", "usage": {"input": 1_000_000}, "tokens": 1_000_000}
    costs = [
        analysed(session("s", said(cost, **usage)))[0]["spending"]["total"]["cost"] for cost in (7, 0, None)
    ]
    assert costs == [7, 0, 2.5]


def test_a_cost_reported_for_the_whole_run_is_shared_and_not_priced_again():
    steps = [{"kind": "agent", "spent": Spent("gpt-4o", Usage(tokens))} for tokens in (100, 300)]
    charge_rest(steps, Spent("gpt-4o", None, 2.0))
    assert [step["spent"].cost for step in steps] == [0.5, 1.5]


def test_a_long_session_keeps_a_bounded_account_and_loses_nothing():
    chance, events = random.Random(1), []
    for n in range(1_500):
        spent = said(
            0.25, model=f"model-{chance.randrange(30)}", text=f"Step {n}", tokens=chance.randrange(99)
        )
        name = "".join(chance.choices("abcdefghijk", k=2))
        step = missing(name) if chance.random() < 0.4 else call(f"SELECT {name}", name)
        events += [each | {"time": NOW + n * 1_000} for each in (spent, step)]
    report, (one,) = analysed(session("s", *events))
    total, wasted, tracker = report["spending"]["total"], report["spending"]["wasted"], one.tracker
    assert (total["steps"], total["tokens"], total["cost"]) == (3_000, tracker.tokens, 375)
    assert (wasted["steps"], wasted["tokens"]) == (tracker.wasted_steps, tracker.wasted_tokens)
    assert report["total"] == len(one.troubles.met)
    assert len(msgspec.msgpack.encode(one.account)) < 100_000


@pytest.mark.parametrize(
    ("before", "today", "new", "rising"),
    [
        ((0, 70), (8, 10), True, False),
        ((7, 70), (8, 10), False, True),
        ((7, 70), (2, 10), False, False),
        # Ten times the sessions, and the same share of them.
        ((7, 70), (10, 100), False, False),
        ((14, 14), (3, 3), False, False),
        ((14, 14), (20, 20), False, True),
    ],
)
def test_a_trouble_is_new_or_rising_by_the_last_day_beside_those_before(before, today, new, rising):
    def runs(prefix, met, sessions, time):
        for n in range(sessions):
            step = missing() if n < met else call("SELECT 1", "1")
            yield from session(f"{prefix}{n}", step | {"time": time(n)})

    earlier = runs("old", *before, lambda n: NOW - (2 + n % 7) * DAY)
    (trouble,) = analysed([*earlier, *runs("new", *today, lambda n: NOW - n)])[0]["troubles"]
    assert (trouble["new"], trouble["rising"]) == (new, rising)
    assert (sum(trouble["trend"]), trouble["trend"][-1]) == (before[0] + today[0], today[0])
