"""What real frameworks sent, and other tools' exports, against their true counts."""

import gzip
import json

import pytest

from emotrace.formats.otlp.spans import spans_of_json
from tests.formats.spans import request
from tests.formats.test_traces_route import episodes
from tests.shared import shared_file
from tests.support.processes import emotrace

CAPTURES = [
    f"{name}.otlp.jsonl.gz"
    for name in (
        *("adk", "adk-legacy", "adk-no-content", "crewai", "langgraph-openinference", "langgraph-traceloop"),
        *("langgraph-returned-errors", "llama-index", "openai-agents", "strands", "vercel-6"),
    )
]
EXPORTS = ["control-flow-errors.json", "parallel-subagents.json", "vercel-ai-spans.json"]
OTHERS = ["jaeger-export.json", "langfuse-export.json"]


def folder_of(name):
    return "frameworks" if name in CAPTURES else "reported"


def path_of(name):
    return shared_file(f"formats/{folder_of(name)}/{name}")


def check(name, sessions):
    expected = json.loads(shared_file(f"formats/{folder_of(name)}/expected.json").read_text())[name]
    expected.pop("versions", None)
    found = {
        key: sum(session[key] for session in sessions) for key in ("tool_calls", "failed_calls", "tokens")
    }
    found["runs"] = len(sessions)
    found["stuck"] = any(alert["kind"] == "stuck" for session in sessions for alert in session["alerts"])
    assert {key: found[key] for key in expected} == expected


def requests_of(name):
    data = path_of(name).read_bytes()
    return [json.loads(line) for line in (gzip.decompress(data) if name in CAPTURES else data).splitlines()]


def span_by_span(requests):
    parts = [
        (int(span["endTimeUnixNano"]), batch["resource"], span)
        for export in requests
        for batch in export["resourceSpans"]
        for scope in batch["scopeSpans"]
        for span in scope["spans"]
    ]
    for _, resource, span in sorted(parts, key=lambda part: part[0]):
        yield {"resourceSpans": [request([span])["resourceSpans"][0] | {"resource": resource}]}


def sent(tenant, requests):
    for export in requests:
        assert tenant.traces(export).get("partialSuccess", {}).get("rejectedSpans", "0") == "0"
    return episodes(tenant.http, next(spans_of_json(export)).resource["service.name"])


@pytest.mark.parametrize("name", CAPTURES + EXPORTS + OTHERS)
def test_through_analyze(name):
    lines = emotrace("analyze", "--json", path_of(name)).stdout.splitlines()
    check(name, [json.loads(line) for line in lines])


@pytest.mark.parametrize("name", CAPTURES + EXPORTS)
def test_through_a_live_server_with_every_request_retried(tenant, name):
    check(name, sent(tenant, (export for export in requests_of(name) for _ in range(2))))


@pytest.mark.parametrize("name", CAPTURES)
def test_through_a_live_server_span_by_span(tenant, name):
    check(name, sent(tenant, span_by_span(requests_of(name))))


@pytest.mark.parametrize("name", CAPTURES)
def test_a_run_opens_with_the_request_and_ends_once(read, name):
    events = read(path_of(name)).events
    kinds = [event.kind for event in events]
    assert (kinds[0], kinds[-1], kinds.count("user"), kinds.count("outcome")) == ("user", "outcome", 1, 1)
    paid = [event for event in events if event.tokens]
    assert {(event.model, event.usage.input + event.usage.output - event.tokens) for event in paid} == {
        ("gpt-4o-mini", 0)
    }
    assert len(paid) == 7
