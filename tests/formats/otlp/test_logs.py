"""Coding agents' log events, written after each agent's documentation or source."""

import json

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from emotrace.formats.otlp.logs import convert_logs, logs_of_json
from emotrace.schemas.checking import check_event
from emotrace.schemas.events import Usage
from emotrace.schemas.stored.echoes import Echoes, is_echo
from emotrace.store.traces import note_guarded
from tests.formats.conftest import brief, damaged
from tests.formats.otlp.test_grpc import bearer, channel
from tests.formats.test_traces_route import PROTOBUF, episodes

MAKE = '{"command":"make"}'
FAULT = "no rule to make target"


def typed(fields):
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in fields.items()]


def export(records):
    logs = [
        {
            "timeUnixNano": str((1_700_000_000 + index) * 10**9),
            "body": {"stringValue": body},
            "attributes": typed(fields),
        }
        for index, (body, fields) in enumerate(records)
    ]
    resource = {"attributes": typed({"service.name": "coder"})}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": logs}]}]}


def claude_code(call):
    def event(name, **fields):
        return f"claude_code.{name}", {"event.name": name, "session.id": "s1"} | fields

    used = {"input_tokens": "10", "cache_read_tokens": "90", "output_tokens": "20", "cost_usd": 0.25}
    result = {"tool_name": "Bash", "tool_use_id": call, "success": "false", "duration_ms": "1500"}
    return [
        event("user_prompt", prompt="Build it"),
        event("api_request", model="m", **used),
        event("tool_decision", tool_name="Bash", decision="accept"),
        event("tool_result", tool_input=MAKE, error=FAULT, **result),
    ]


def gemini_cli(call):
    def event(name, **fields):
        return "A sentence for people.", {"event.name": f"gemini_cli.{name}", "session.id": "s1"} | fields

    used = {"input_token_count": 100, "cached_content_token_count": 90, "output_token_count": 15}
    result = {"function_name": "Bash", "function_args": MAKE, "success": False, "duration_ms": 1500}
    return [
        event("user_prompt", prompt="Build it"),
        event("api_response", model="m", thoughts_token_count=5, **used),
        event("tool_call", function_name="rm", success=False, decision="reject"),
        event("tool_call", error=FAULT, **result),
    ]


def codex(call):
    def event(name, **fields):
        return "", {"event.name": f"codex.{name}", "conversation.id": "s1", "model": "m"} | fields

    used = {"input_token_count": "100", "cached_token_count": 90, "output_token_count": "20"}
    result = {"tool_name": "Bash", "call_id": call, "success": "false", "duration_ms": "1500"}
    return [
        event("user_prompt", prompt="Build it"),
        event("sse_event", **{"event.kind": "response.completed"}, **used),
        event("api_request", duration_ms="900"),
        event("tool_result", arguments=MAKE, output=FAULT, **result),
    ]


AGENTS = [claude_code, gemini_cli, codex]


def looping(agent):
    return export(agent("c0") + [record for call in ("c1", "c2", "c3") for record in agent(call)[1:]])


@pytest.mark.parametrize("agent", AGENTS)
def test_a_prompt_and_a_call_with_the_usage_behind_it(agent):
    taken, echoes = convert_logs(logs_of_json(export(agent("c1"))), {}), Echoes()
    asked, call = (event for event in taken.events if not is_echo(echoes, event))
    assert [brief(asked), brief(call)] == [("user", "Build it"), ("Bash", MAKE, FAULT, False)]
    assert (call.session, call.duration, call.model, call.tokens) == ("s1", 1.5, "m", 120)
    assert (call.usage, call.cost) == (Usage(100, 20, 90), 0.25 if agent is claude_code else None)


@pytest.mark.parametrize("agent", AGENTS)
def test_json_protobuf_and_grpc_give_the_same_events(tenant, agent):
    body = ParseDict(looping(agent), ExportLogsServiceRequest()).SerializeToString()
    with channel(tenant.server.url) as opened:
        method = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
        assert opened.unary_unary(method)(body, metadata=bearer(tenant)) == b""
    (episode,) = episodes(tenant.http, "coder")
    assert (episode["failed_calls"], episode["tokens"], episode["alerts"][0]["kind"]) == (4, 480, "stuck")
    assert tenant.http.post("/v1/logs", content=body, headers=PROTOBUF).status_code == 200
    assert tenant.http.post("/v1/logs", json=looping(agent)).json() == {}
    assert episodes(tenant.http, "coder")[0]["states"] == episode["states"]


@pytest.mark.parametrize("agent", AGENTS)
def test_what_a_hook_reported_counts_once_and_under_its_subject(tenant, agent):
    def hooked(call="", **fields):
        mark = {"otel": {"origin": "guard", "call": "" if agent is gemini_cli else call}}
        return {"subject": "project", "session": "s1", "metadata": mark} | fields

    calls = [hooked(f"c{n}", kind="tool", tool="Bash", input=MAKE, output=FAULT, ok=False) for n in range(3)]
    events = [hooked(kind="user", text="Build it"), *calls]
    tenant.send(events)
    note_guarded(tenant.redis, tenant.name, map(check_event, events))
    tenant.http.post("/v1/logs", json=looping(agent)).raise_for_status()
    (episode,) = episodes(tenant.http, "project")
    assert (episode["events"], episode["tool_calls"], episode["tokens"]) == (5, 4, 480)
    assert episodes(tenant.http, "coder") == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"level": "info"}, "no log record is an event of Claude Code"),
        ({"event.name": "gen_ai.client.inference.operation.details"}, "span_only"),
        ({"event.name": "codex.tool_result", "conversation.id": "s", "tool_name": "x"}, "have no arguments"),
        ({"event.name": "codex.user_prompt"}, '"session" is missing'),
    ],
)
def test_logs_that_give_no_step_say_why(tenant, fields, cause):
    answer = tenant.http.post("/v1/logs", json=export([("text", fields)])).json()["partialSuccess"]
    assert cause in answer["errorMessage"]
    assert answer["rejectedLogRecords"] == str(int("missing" in cause))


def test_fields_of_the_wrong_type_cost_only_their_record():
    sample = export(claude_code("c1")[1::2])
    counts = {
        len(convert_logs(logs_of_json(json.loads(json.dumps(copy))), {}).events)
        for copy in damaged(sample)
        if isinstance(copy, dict)
    }
    assert counts == {0, 1, 2}
