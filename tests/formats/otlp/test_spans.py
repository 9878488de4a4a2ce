import json

import pytest

from emotrace.formats.otlp import files
from emotrace.formats.otlp.live import convert
from emotrace.formats.otlp.spans import spans_of_json
from emotrace.schemas.stored.echoes import Echoes, is_echo
from tests.formats.conftest import brief, damaged
from tests.formats.spans import TRACE, in_base64, pairs, protobuf, request, run, span

FETCH = ("fetch", "/a", "Error: 503", False)
TALK = [("user", "Get it"), FETCH, FETCH, FETCH, ("agent", "It is down.")]
ENDED = [*TALK, ("outcome", "unknown")]
RUNS = {
    "whole": (run(), ENDED),
    "one call id throughout": (run(calls=["c"] * 3), ENDED),
    "no call ids on tool spans": (run(span_ids=False), ENDED),
    "no call ids at all": (run(calls=[""] * 3), ENDED),
    "no session id": (run(named=()), ENDED),
    "no session id on tool spans": (run(named=("chat", "root")), ENDED),
    "session id on the root alone": (run(named=("root",)), ENDED),
    "a web request as the root": ([*run(named=())[:-1], span(99, {"http.route": "/ask"}, parent=0)], ENDED),
    "trimmed history": (run(kept=2), ENDED),
    "only the model traced": (run(traced=False), TALK),
    "only the model traced, one call id": (run(traced=False, calls=["c"] * 3), TALK),
}


def live(requests):
    """What is left of the requests' events after the ids and the echoes are checked."""
    placed, echoes, events, seen = {}, {}, [], set()
    for spans in requests:
        for event in convert(spans_of_json(request(spans)), placed).events:
            if event.id not in seen and not is_echo(echoes.setdefault(event.session, Echoes()), event):
                events.append(event)
            seen.add(event.id)
    return events


@pytest.mark.parametrize("case", RUNS)
def test_a_run_is_one_episode_with_each_step_once_however_it_is_batched(case):
    spans, expected = RUNS[case]
    for size in range(1, len(spans) + 1):
        batches = [spans[start : start + size] for start in range(0, len(spans), size)]
        events = live(batch for batch in batches for _retry in range(2))
        assert [brief(event) for event in events] == expected
        assert len({event.session for event in events}) == 1
        assert not any(event.imported for event in events)


@pytest.mark.parametrize("case", RUNS)
def test_a_file_may_hold_spans_in_any_order_and_gives_the_live_ids(read, case):
    spans, expected = RUNS[case]
    exported = read(request(spans[::-1]))
    assert exported.steps == expected
    assert exported.ids == [event.id for event in live([spans])]


def test_the_end_of_the_root_does_not_undo_a_stated_outcome(read):
    *steps, root = run()
    spans = [*steps, span(50, {"emotrace.outcome": "success"}), root]
    expected = [*TALK, ("outcome", "success")]
    assert [brief(event) for event in live([one] for one in spans)] == expected
    assert read(request(spans)).steps == expected


def test_a_tool_span_that_arrives_after_its_echo_counts_once():
    spans = run(span_ids=False)
    spans[1], spans[2] = spans[2], spans[1]
    assert [brief(event) for event in live([one] for one in spans)] == ENDED


def test_the_history_supplies_content_once_tool_spans_are_seen_to_lack_it():
    spans = run()
    for one in spans:
        one["attributes"] = [
            pair for pair in one["attributes"] if not pair["key"].endswith(("result", "arguments"))
        ]
    tools = live([spans])[1:-2]
    assert [brief(event) for event in tools] == [("fetch", None, None, True), FETCH, FETCH]
    assert [event.duration for event in tools] == [0.5] * 3


def test_events_from_a_file_are_not_thinned_a_second_time(read):
    spans = run(span_ids=False)
    del spans[3]
    events, echoes = read(request(spans)).events, Echoes()
    assert [brief(event) for event in events if not is_echo(echoes, event)] == ENDED


def test_a_history_cut_by_the_limit_on_attributes_is_taken_from_the_request_body(read):
    body = {"messages": [{"role": "user", "content": "Anyone?"}, {"role": "user", "content": "Hi"}]}
    chat = span(1, OPENINFERENCE | {"input.value": json.dumps(body)})
    assert read(request([chat])).steps == [("user", "Anyone?"), ("user", "Hi"), ("agent", "Hello")]


def test_a_call_wrapped_by_two_instrumentations_counts_once():
    tool = {"openinference.span.kind": "TOOL", "tool.name": "fetch"}
    assert len(live([[span(1, tool, parent=2), span(2, tool), span(3, tool)]])) == 2


SPANS = run()
EXPORTS = {
    "protobuf": [protobuf(SPANS)],
    "protobuf requests end to end": [b"".join(protobuf([one]) for one in SPANS)],
    "collector protobuf": [b"".join(len(m := protobuf([one])).to_bytes(4) + m for one in SPANS)],
    "collector JSON": ["\n".join(json.dumps(request([one])) for one in SPANS)],
    "pretty": [json.dumps(request(SPANS), indent=1)],
    "a file for each request": [request(SPANS[-1:]), protobuf(SPANS[:-1])],
    "twice": [request(SPANS), protobuf(SPANS)],
    "Tempo's API": [{"trace": request(in_base64(SPANS))}],
    "Tempo's export": [
        json.dumps(request(SPANS))
        .replace("resourceSpans", "batches")
        .replace("scopeSpans", "instrumentationLibrarySpans")
    ],
}


@pytest.mark.parametrize("form", EXPORTS)
def test_every_form_of_export_gives_the_same_events(read, form):
    exported = read(*EXPORTS[form])
    assert (exported.steps, exported.sessions, exported.errors) == (ENDED, ["run"], [])
    assert exported.events == read(request(SPANS)).events


def test_an_export_larger_than_the_window_is_read_the_same(read, monkeypatch):
    monkeypatch.setattr(files, "_WINDOW_BYTES", 5000)
    assert read(request(SPANS)).steps == ENDED


def test_torn_protobuf_is_reported_and_the_rest_is_read(read):
    exported = read(b"".join(protobuf([one]) for one in SPANS)[:-9])
    assert exported.steps == TALK
    assert ["cut short" in error for error in exported.errors] == [True]


def test_two_equal_runs_of_an_untraced_agent_are_two_sessions_in_a_file(read):
    later = {"endTimeUnixNano": str(2000 * 10**9)}
    again = [one | later | {"traceId": "f" + one["traceId"][1:]} for one in run(traced=False)]
    assert read(request(run(traced=False) + again)).steps == TALK * 2


RAISED = [{"name": "exception", "attributes": pairs({"exception.message": "boom"})}]


@pytest.mark.parametrize(
    ("attributes", "fields", "output", "ok"),
    [
        ({}, {"status": 2}, None, False),
        ({}, {"status": "STATUS_CODE_ERROR", "events": RAISED}, "boom", False),
        ({"error.type": "Timeout"}, {}, None, False),
        ({"output.value": "Error: no table"}, {"status": 1}, "Error: no table", False),
        ({"output.value": '{"error":"no table"}'}, {"status": 1}, '{"error":"no table"}', False),
        ({"output.value": "3 rows"}, {"status": 1}, "3 rows", None),
        ({"output.value": "__REDACTED__"}, {"status": 1}, None, True),
    ],
)
def test_how_a_tool_span_shows_failure(attributes, fields, output, ok):
    (event,) = live([[span(1, {"openinference.span.kind": "TOOL"} | attributes, **fields)]])
    assert (event.session, event.output, event.ok, event.duration) == (TRACE, output, ok, 0.5)


OLDER = {
    "gen_ai.prompt.0.role": "user",
    "gen_ai.prompt.0.content": "Hi",
    "gen_ai.completion.0.content": "Hello",
}
OPENINFERENCE = {
    "llm.input_messages.0.message.role": "user",
    "llm.input_messages.0.message.contents.0.message_content.text": "Hi",
    "llm.output_messages.0.message.content": "Hello",
}
SPAN_EVENTS = [
    {"name": "gen_ai.user.message", "attributes": pairs({"content": "Hi"})},
    {"name": "gen_ai.choice", "attributes": pairs({"message": "Hello"})},
]


@pytest.mark.parametrize(
    "chat",
    [span(1, OLDER), span(1, OPENINFERENCE), span(1, OLDER | OPENINFERENCE), span(1, {}, events=SPAN_EVENTS)],
)
def test_each_convention_for_messages(read, chat):
    assert read(request([chat])).steps == [("user", "Hi"), ("agent", "Hello")]


def test_the_agents_span_gives_the_request_and_the_verdict_when_no_chat_is_traced(read):
    said = {"input.value": "Get it", "output.value": "Got it", "emotrace.outcome": "success"}
    root = span(99, {"openinference.span.kind": "AGENT"} | said, parent=0, start=0.1)
    assert read(request([SPANS[1], root])).steps == [
        TALK[0],
        FETCH,
        ("agent", "Got it"),
        ("outcome", "success"),
    ]


def test_spans_with_fields_of_the_wrong_type_never_stop_the_reading(read):
    sample = request([SPANS[1], span(3, OLDER, events=SPAN_EVENTS[1:])])
    text = "\n".join(json.dumps(copy) for copy in [*damaged(sample), request(run(named=(), traced=False))])
    assert TALK[-1] in read(text).steps


def test_traces_without_an_agent_or_without_content_earn_a_notice(read):
    assert "no span follows" in read(request([span(1, {"http.method": "GET"})])).notices[0]
    assert "reasoning_loops" in read(request([span(1, {"gen_ai.operation.name": "chat"})])).notices[0]
