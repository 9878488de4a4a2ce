"""Steps and tokens that several sources report, and the threads of sub-agents."""

from itertools import permutations

import pytest

from emotrace.formats.otlp.live import convert
from emotrace.formats.otlp.spans import spans_of_json
from emotrace.schemas.events import Event, Usage
from emotrace.schemas.stored.echoes import Echoes, is_echo
from tests.formats.conftest import brief
from tests.formats.otlp.test_spans import ENDED, TALK, live
from tests.formats.spans import chat, pairs, request, run, span

USED = {"gen_ai.usage.input_tokens": "10", "gen_ai.usage.output_tokens": "2", "gen_ai.request.model": "m"}
READ = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "read",
    "gen_ai.tool.call.arguments": "a",
}
AGENT = {"gen_ai.operation.name": "invoke_agent"}
ASKING = chat([{"role": "user", "content": "Go"}], {"role": "assistant", "parts": []}) | USED


def one_by_one(spans):
    return live([one] for one in spans)


def whole(spans):
    return live([spans])


def metered():
    """With usage on each model call, and the run's total on the agent's span."""
    spans = run()
    for one in spans[:-1:2]:
        one["attributes"] += pairs(USED)
    spans[-1]["attributes"] += pairs({"gen_ai.usage.input_tokens": "40", "gen_ai.usage.output_tokens": "8"})
    return spans


@pytest.mark.parametrize("send", [whole, one_by_one])
def test_each_model_calls_tokens_go_on_the_step_that_it_produced(send):
    assert [event.tokens for event in send(metered())] == [None, 12, 12, 12, 12, None]


def test_an_agents_total_counts_where_no_model_call_is_traced():
    assert sum(event.tokens or 0 for event in whole(metered()[1::2])) == 48


def test_a_model_call_inside_two_spans_counts_once_in_any_order():
    nested = [span(1, ASKING, parent=2), span(2, ASKING, parent=3, start=0.4), span(3, ASKING, start=0.3)]
    for spans in (nested, nested[::-1]):
        assert [event.tokens for event in one_by_one([*spans, span(4, READ)])] == [None, 12]


def test_two_instrumentations_side_by_side_count_once_and_two_equal_calls_twice():
    for name, tokens in (("another's span", 12), ("span", 24)):
        spans = [span(1, ASKING), span(2, ASKING, parent=98, start=0.4, name=name), span(99, AGENT, parent=0)]
        assert sum(event.tokens or 0 for event in one_by_one(spans)) == tokens


def test_cached_tokens_and_cost():
    more = {"gen_ai.usage.cache_read.input_tokens": "90", "operation.cost": "0.5"}
    _, event = whole([span(1, ASKING | more), span(2, READ)])
    assert (event.usage, event.tokens, event.cost, event.model) == (Usage(100, 2, 90), 102, 0.5, "m")


def test_tokens_of_a_call_whose_tool_never_ran_stay_in_a_file(read):
    assert [event.tokens for event in read(request([span(1, ASKING)])).events] == [12]


def test_an_mcp_servers_span_does_not_double_its_clients():
    served = span(1, {"mcp.method.name": "tools/call", "gen_ai.tool.name": "read"}, parent=2)
    spans = [served, span(2, {"mcp.method.name": "tools/call"}, parent=3), span(3, READ)]
    assert [event.input for event in whole(spans)] == ["a"]
    for order in permutations(spans):
        assert len(one_by_one(order)) == 1
    assert [event.tool for event in whole([served])] == ["read"]


def guard(kind, call="", **fields):
    return Event("bot", "run", kind, metadata={"otel": {"origin": "guard", "call": call}}, **fields)


@pytest.mark.parametrize("calls", [("c1", "c2", "c3"), ("c", "c", "c"), ("", "", "")])
@pytest.mark.parametrize("span_first", [False, True])
def test_what_a_guard_reports_too_counts_once(calls, span_first):
    placed, seen, events = {}, set(), [guard("user", text="Get it")]
    steps = [guard("tool", call, tool="fetch", input="/a", output="Error: 503", ok=False) for call in calls]
    reported = dict(zip((1, 3, 5, 6), [*steps, guard("agent", text="It is down.")], strict=True))
    for index, one in enumerate(run(calls)):
        traced = [
            event for event in convert(spans_of_json(request([one])), placed).events if event.id not in seen
        ]
        seen.update(event.id for event in traced)
        own = [reported[index]] if index in reported else []
        events += traced + own if span_first else own + traced
    echoes = Echoes()
    assert [brief(event) for event in events if not is_echo(echoes, event)] == ENDED


def test_a_batch_that_comes_after_the_guards_whole_run_adds_nothing():
    steps = [
        guard("tool", f"c{n}", tool="fetch", input="/a", output="Error: 503", ok=False, tokens=12)
        for n in "123"
    ]
    ending = [guard("agent", text="It is down.", tokens=12), guard("outcome", outcome="failure")]
    events = [
        guard("user", text="Get it"),
        *steps,
        *ending,
        *convert(spans_of_json(request(metered())), {}).events,
    ]
    echoes = Echoes()
    kept = [event for event in events if not is_echo(echoes, event)]
    assert [brief(event) for event in kept] == [*TALK, ("outcome", "failure")]
    assert sum(event.tokens or 0 for event in kept) == 48


def threads(events):
    return [event.thread for event in events if event.kind == "tool"]


def test_agents_that_run_side_by_side_are_threads_even_before_they_end():
    calls = [span(n, READ, parent=10 + n) for n in (1, 2, 3)]
    agents = [span(10 + n, AGENT, start=0.1) for n in (1, 2, 3)]
    assert len(set(threads(whole(calls + agents))) - {""}) == 3
    assert threads(whole(calls)) == threads(whole(calls + agents))


def test_model_calls_that_overlap_show_threads_span_by_span():
    chats = [span(n, ASKING, parent=10 + n, start=0.1) for n in (1, 2, 3)]
    events = one_by_one(chats + [span(3 + n, READ, parent=10 + n) for n in (1, 2, 3)])
    assert len(set(threads(events)) - {""}) == 3


def test_a_named_agent_is_a_thread_unless_it_came_first():
    spans = [
        span(n, READ | {"gen_ai.agent.name": name}) for n, name in enumerate(("lead", "aide", "lead"), 1)
    ]
    assert threads(one_by_one(spans)) == ["", "aide", ""]


@pytest.mark.parametrize("send", [whole, one_by_one])
def test_a_parent_for_each_step_makes_no_thread(send):
    spans = []
    for n in (10, 20, 30, 40):
        spans += [
            span(n, ASKING, parent=n + 2),
            span(n + 1, READ, parent=n + 2),
            span(n + 2, AGENT, start=n - 1),
        ]
    assert threads(send(spans)) == [""] * 4
