"""Jaeger's and Langfuse's exports, in each of their forms."""

import json

import pytest

from emotrace.schemas.events import Usage
from tests.formats.conftest import damaged

STEPS = [
    ("user", "Get it"),
    ("fetch", '{"path":"/a"}', "503", False),
    ("agent", "Down."),
    ("outcome", "unknown"),
]


def observation(number, kind, parent="o9", **fields):
    times = {
        "startTime": f"2026-01-05T10:00:0{number % 9}.000Z",
        "endTime": f"2026-01-05T10:00:0{number}.500Z",
    }
    return {"id": f"o{number}", "traceId": "t", "type": kind, "parentObservationId": parent} | times | fields


ASKED = [{"role": "user", "content": "Get it"}]
USED = {"usageDetails": {"input": 10, "input_cached_tokens": 90, "output": 5, "total": 105}, "model": "m"}
OBSERVATIONS = [
    observation(1, "GENERATION", input={"messages": ASKED}, costDetails={"total": 0.25}, **USED),
    observation(
        2,
        "TOOL",
        name="fetch",
        input={"args": [], "kwargs": {"path": "/a"}},
        level="ERROR",
        statusMessage="503",
    ),
    observation(3, "GENERATION", input=ASKED, output="Down."),
    observation(9, "SPAN", parent=None, name="desk"),
]
TRACE = {"id": "t", "name": "desk", "sessionId": "s", "input": "Get it"}
AS_TEXT = [each | {"input": json.dumps(each.get("input", ""))} for each in OBSERVATIONS]
LANGFUSE = {
    "the UI's download": {"trace": TRACE, "observations": AS_TEXT},
    "the API's trace": TRACE | {"observations": OBSERVATIONS},
    "steps that hang on the trace": TRACE
    | {"observations": [each | {"parentObservationId": None} for each in OBSERVATIONS[:-1]]},
    "a page of observations": {"data": OBSERVATIONS[::-1], "meta": {"page": 1}},
    "a table's export": OBSERVATIONS,
    "a line for each": "\n".join(map(json.dumps, OBSERVATIONS)),
}


@pytest.mark.parametrize("form", LANGFUSE)
def test_langfuse(read, form):
    run = read(LANGFUSE[form])
    assert (run.steps, run.errors, len(run.sessions)) == (STEPS, [], 1)
    assert (run.events[1].usage, run.events[1].cost, run.events[1].model) == (Usage(100, 5, 90), 0.25, "m")


def jaeger_span(id, tags, parent="", logs=()):
    def typed(fields):
        return [{"key": key, "type": "string", "value": value} for key, value in fields.items()]

    references = [{"refType": "CHILD_OF", "traceID": "ab", "spanID": parent}] * bool(parent)
    times = {"startTime": 1_770_000_000_000_000 + bool(parent), "duration": 1000 if parent else 9000}
    where = {"traceID": "ab", "spanID": id, "references": references, "processID": "p1"}
    return where | times | {"tags": typed(tags), "logs": [{"fields": typed(log)} for log in logs]}


FETCH = {"gen_ai.tool.name": "fetch", "gen_ai.tool.call.arguments": '{"path":"/a"}', "error": True}
JAEGER = {
    "traceID": "ab",
    "spans": [
        jaeger_span(
            "1", {"openinference.span.kind": "AGENT", "input.value": "Get it", "output.value": "Down."}
        ),
        jaeger_span("2", FETCH, "1", [{"event": "exception", "exception.message": "503"}]),
    ],
    "processes": {"p1": {"serviceName": "desk"}},
}


@pytest.mark.parametrize("export", [{"data": [JAEGER], "errors": None}, JAEGER, [JAEGER]])
def test_jaeger(read, export):
    run = read(export)
    assert (run.steps, run.errors, run.events[0].subject) == (STEPS, [], "desk")


@pytest.mark.parametrize("export", [JAEGER, LANGFUSE["the API's trace"]])
def test_fields_of_the_wrong_type_never_stop_the_reading(read, export):
    assert STEPS[2] in read("\n".join(map(json.dumps, [*damaged(export), export]))).steps
