"""Frameworks' wrappers and message shapes, with ids that change at each call."""

import json

import pytest

from tests.formats.conftest import brief
from tests.formats.otlp.test_spans import live
from tests.formats.spans import chat, pairs, span

TOOL = {"openinference.span.kind": "TOOL", "tool.name": "fetch"}


def message(status, content="down"):
    return {"content": content, "type": "tool", "id": "lc_1", "tool_call_id": "c7", "status": status}


def serialised(status):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "ToolMessage"], "kwargs": message(status)}


RESULTS = {
    "a message": message,
    "a message as a dict": lambda status: {"type": "tool", "data": message(status)},
    "a serialised message in a callback's record": lambda status: {
        "output": serialised(status),
        "kwargs": {},
    },
    "a command": lambda status: {"graph": None, "update": {"messages": [serialised(status)]}, "goto": []},
    "a printed message": lambda status: f"content='down' name='fetch' tool_call_id='c7' status='{status}'",
    "blocks": lambda status: {"blocks": [{"text": "down"}], "raw_input": {}, "is_error": status == "error"},
    "Bedrock's": lambda status: {"toolUseId": "c7", "status": status, "content": [{"text": "down"}]},
    "MCP's": lambda status: {"content": [{"type": "text", "text": "down"}], "isError": status == "error"},
}


def call(attributes, **fields):
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in attributes.items()}
    return live([[span(1, TOOL | texts, **fields)]])


@pytest.mark.parametrize(("status", "ok"), [("error", False), ("success", None)])
@pytest.mark.parametrize("wrapper", RESULTS)
def test_a_result_and_its_status_come_out_of_their_wrapper(wrapper, status, ok):
    (event,) = call({"output.value": RESULTS[wrapper](status)}, status=1)
    assert (event.output, event.ok) == ("down", ok)


@pytest.mark.parametrize(
    "result", ['"Error: down"', {"result": "Error: down"}, message("success", "Error: down")]
)
def test_an_error_that_a_tool_returns_is_a_failure(result):
    (event,) = call({"output.value": result}, status=1)
    assert (event.output, event.ok) == ("Error: down", False)


@pytest.mark.parametrize(
    "value",
    [
        '{"id": 7, "content": "a draft"}',
        '{"result": 3, "unit": "kg"}',
        '{"args": ["-l"]}',
        '"a" or "b"',
        "content='x'",
    ],
)
def test_a_tools_own_data_is_left_whole(value):
    (event,) = call({"input.value": value, "output.value": value})
    assert (event.input, event.output) == (value, value)


@pytest.mark.parametrize(
    "arguments",
    [
        {"kwargs": {"path": "/a"}},
        {"args": [], "sanitize_inputs_outputs": True, "kwargs": {"path": "/a", "ctx": "<Ctx at 0x7f309e05>"}},
        {"input_str": "{'path': '/a'}", "metadata": {"langgraph_step": 4}, "inputs": {"path": "/a"}},
        {"name": "fetch", "args": {"path": "/a"}, "id": "c7", "type": "tool_call"},
        {"path": "/a", "tool_call_id": "c7"},
    ],
)
def test_arguments_come_out_of_their_wrapper(arguments):
    assert [event.input for event in call({"input.value": arguments})] == ['{"path":"/a"}']


@pytest.mark.parametrize(
    "fields",
    [
        {"events": [{"name": "exception", "attributes": pairs({"exception.type": name})}], "status": 2}
        for name in (
            "langgraph.errors.GraphInterrupt",
            "ParentCommand",
            "pydantic_ai.exceptions.CallDeferred",
        )
    ],
)
def test_a_pause_is_neither_a_failed_call_nor_a_failed_run(fields):
    root = span(99, {"openinference.span.kind": "CHAIN", "input.value": "Pay it"}, parent=0, **fields)
    events = live([[span(1, TOOL, **fields), root]])
    assert [brief(event) for event in events] == [("user", "Pay it"), ("outcome", "unknown")]


def test_a_keyboard_interrupt_is_no_pause():
    raised = [{"name": "exception", "attributes": pairs({"exception.type": "KeyboardInterrupt"})}]
    assert [event.ok for event in call({}, status=2, events=raised)] == [False]


def test_a_providers_own_tool_keeps_its_input_and_output():
    parts = [
        {"type": "server_tool_call", "id": "s1", "name": "search", "server_tool_call": {"query": "tides"}},
        {"type": "server_tool_call_response", "id": "s1", "server_tool_call_response": {"hits": 2}},
    ]
    (event,) = live([[span(1, chat([], {"role": "assistant", "parts": parts}))]])
    assert brief(event) == ("search", '{"query":"tides"}', '{"hits":2}', None)


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ({"args": {"path": "/a"}}, {"result": "down", "isError": True}),
        ({"input": {"path": "/a"}}, {"output": {"type": "error-text", "value": "down"}}),
    ],
    ids=["4", "5 and 6"],
)
def test_a_vercel_call_that_has_no_span_is_read_from_the_history(asked, answered):
    named = {"toolCallId": "c1", "toolName": "fetch"}
    history = [
        {"role": "assistant", "content": [{"type": "tool-call"} | named | asked]},
        {"role": "tool", "content": [{"type": "tool-result"} | named | answered]},
    ]
    attributes = {"ai.operationId": "ai.streamText.doStream", "ai.prompt.messages": json.dumps(history)}
    used = {"ai.response.text": "No luck.", "ai.usage.promptTokens": "9", "ai.usage.completionTokens": "3"}
    failed, said = live([[span(1, attributes | used)]])
    assert (brief(failed), failed.tokens) == (("fetch", '{"path":"/a"}', "down", False), None)
    assert (said.text, said.tokens) == ("No luck.", 12)
