import gzip
import json

import httpx
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from emotrace.admin.senders import sender_warnings
from tests.formats import sdk_agent
from tests.formats.spans import protobuf, request, run, span
from tests.shared import shared_file

PROTOBUF = {"Content-Type": "application/x-protobuf"}
JSON = {"Content-Type": "application/json"}
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "fetch"}


def episodes(http, subject):
    http.post("/v1/events?wait=true", json=[]).raise_for_status()
    listed = http.get("/v1/episodes", params={"subject": subject}).json()["episodes"]
    return [
        http.get("/v1/episode", params={"subject": subject, "session": one["session"]}).json()
        for one in listed
    ]


@pytest.mark.parametrize(("batched", "compression"), [(False, "none"), (True, "gzip")])
def test_one_variable_connects_the_real_sdk(server, subject, monkeypatch, batched, compression):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", compression)
    monkeypatch.setenv("OTEL_SERVICE_NAME", subject)
    sdk_agent.work("deploy-1", batched)
    (episode,) = episodes(server.http, subject)
    assert (episode["session"], episode["events"], episode["outcome"]) == ("deploy-1", 7, "unknown")
    assert "no right to prod" in next(
        alert["evidence"] for alert in episode["alerts"] if alert["kind"] == "stuck"
    )


def test_the_exporters_header_variable_carries_the_key(tenant, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", tenant.server.url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"Authorization=Bearer%20{tenant.key}")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "bot")
    sdk_agent.work("deploy-1", batched=True)
    assert [episode["events"] for episode in episodes(tenant.http, "bot")] == [7]


@pytest.mark.parametrize(
    ("name", "events"),
    [
        ("genai_content", 9),
        ("genai_no_content", 9),
        ("openinference_agent", 9),
        ("openinference_llm_only", 8),
    ],
)
def test_public_samples_sent_span_by_span_then_whole_give_the_files_events(tenant, read, name, events):
    path = shared_file(f"formats/otlp_{name}.pb")
    for part in ExportTraceServiceRequest.FromString(path.read_bytes()).resource_spans:
        body = ExportTraceServiceRequest(resource_spans=[part]).SerializeToString()
        tenant.http.post("/v1/traces", content=body, headers=PROTOBUF).raise_for_status()
    (episode,) = episodes(tenant.http, "unknown_service:python")
    assert episode["events"] == events
    assert [state["event"] for state in episode["states"]] == read(path).ids
    tenant.http.post("/v1/traces", content=path.read_bytes(), headers=PROTOBUF).raise_for_status()
    assert episodes(tenant.http, "unknown_service:python")[0]["states"] == episode["states"]


def test_gzipped_json_is_answered_in_json(tenant):
    body = gzip.compress(json.dumps(request(run())).encode())
    answer = tenant.http.post(
        "/v1/traces?wait=true", content=body, headers=JSON | {"Content-Encoding": "gzip"}
    )
    assert (answer.status_code, answer.json()) == (200, {})
    assert tenant.http.get("/v1/episode?subject=bot&session=run").json()["events"] == 6


def test_a_bad_span_is_a_partial_success_in_either_encoding(tenant):
    spans = [span(1, TOOL), span(2, TOOL, trace="00" * 16), span(3, TOOL | {"gen_ai.tool.name": "x" * 600})]
    in_json = tenant.http.post("/v1/traces", json=request(spans))
    in_protobuf = tenant.http.post("/v1/traces", content=protobuf(spans), headers=PROTOBUF)
    partial = ExportTraceServiceResponse.FromString(in_protobuf.content).partial_success
    assert (in_protobuf.status_code, in_protobuf.headers["content-type"]) == (200, "application/x-protobuf")
    assert partial.rejected_spans == 2
    assert "no trace id" in partial.error_message
    assert in_json.json() == {"partialSuccess": {"rejectedSpans": "2", "errorMessage": partial.error_message}}
    assert [episode["events"] for episode in episodes(tenant.http, "bot")] == [1]


def test_content_that_is_off_earns_a_warning(tenant):
    warning = tenant.http.post("/v1/traces", json=request([span(1, TOOL)])).json()["partialSuccess"]
    assert warning["rejectedSpans"] == "0"
    assert "blind: reasoning_loops" in warning["errorMessage"]


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"\xff\xff", PROTOBUF, 400, "not valid OTLP protobuf"),
        (b"plain", PROTOBUF | {"Content-Encoding": "gzip"}, 400, "not compressed"),
        (b"{", JSON, 400, "not valid JSON"),
        (b'{"resourceLogs": []}', JSON, 400, "resourceSpans"),
        (b"{}", {"Content-Type": "text/plain"}, 415, "application/x-protobuf"),
    ],
)
def test_a_refusal_is_a_status_in_the_requests_encoding(server, body, headers, status, cause):
    answer = server.http.post("/v1/traces", content=body, headers=headers)
    binary = headers["Content-Type"] == PROTOBUF["Content-Type"]
    assert answer.status_code == status
    assert cause in (Status.FromString(answer.content).message if binary else answer.json()["message"])


def test_a_missing_key_is_refused_in_protobuf(tenant):
    answer = tenant.server.http.post("/v1/traces", content=protobuf(run()), headers=PROTOBUF)
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")
    assert "needs an API key" in Status.FromString(answer.content).message


def test_a_wait_that_runs_out_is_still_200(start):
    with start(wait_seconds=1e-6) as running:
        answer = httpx.post(f"{running.url}/v1/traces?wait=true", json=request(run()))
    assert answer.status_code == 200
    assert "not yet processed" in answer.json()["partialSuccess"]["errorMessage"]


def test_spans_that_give_no_step_are_named_in_the_reply_the_log_and_doctor(tenant):
    def warnings():
        return [warning for warning in sender_warnings(tenant.redis) if "no span follows" in warning]

    tenant.redis.delete("emotrace:{otlp}:senders")
    web = request([span(1, {"http.method": "GET", "emotrace.subject": tenant.name}, trace="cd" * 16)])
    for _ in range(2):
        assert "not instrumented" in tenant.traces(web)["partialSuccess"]["errorMessage"]
    assert tenant.server.output.count(f"OTLP from '{tenant.name}': no span follows") == 1
    assert [warning[:14] for warning in warnings()] == ["from 1 service"]
    # A service that also sends an agent's spans has nothing to mend.
    step = TOOL | {"emotrace.subject": tenant.name, "gen_ai.tool.call.arguments": "/a"}
    assert tenant.traces(request([span(2, step)])) == {}
    assert warnings() == []


@pytest.mark.parametrize(
    ("operation", "cause"), [("invoke_agent", "no span of a tool call"), ("chat", "CONTENT=span_only")]
)
def test_a_run_that_ends_without_a_step_earns_its_likely_cause(tenant, operation, cause):
    answer = tenant.traces(request([span(1, {"gen_ai.operation.name": operation}, parent=0)]))
    assert cause in answer["partialSuccess"]["errorMessage"]


def test_other_spans_of_a_trace_that_gave_steps_earn_no_warning(tenant):
    tenant.traces(request(run()[:2]))
    assert tenant.traces(request([span(7, {"http.method": "GET"})])) == {}


@pytest.mark.parametrize(("body", "headers"), [(b"", PROTOBUF), (b"{}", JSON)])
def test_an_empty_export_succeeds(server, body, headers):
    answer = server.http.post("/v1/traces", content=body, headers=headers)
    assert (answer.status_code, answer.content) == (200, body)
