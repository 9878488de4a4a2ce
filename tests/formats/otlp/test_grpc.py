"""OTLP over gRPC, from the real exporter and gRPC's own client."""

import grpc
import pytest
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from emotrace.schemas import limits
from tests.formats import sdk_agent
from tests.formats.spans import protobuf, run, span
from tests.formats.test_traces_route import TOOL, episodes

TRACES = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"


def channel(url):
    return grpc.insecure_channel(url.removeprefix("http://"), [("grpc.enable_http_proxy", 0)])


def bearer(tenant):
    return [("authorization", f"Bearer {tenant.key}")]


@pytest.mark.parametrize("compression", ["gzip", None])
def test_the_default_exporter_reaches_the_http_port(tenant, monkeypatch, compression):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", tenant.server.url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"authorization=Bearer%20{tenant.key}")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "bot")
    if compression:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", compression)
    sdk_agent.work("deploy-1", batched=False, exporter=OTLPSpanExporter)
    (episode,) = episodes(tenant.http, "bot")
    assert (episode["events"], episode["alerts"][0]["kind"]) == (7, "stuck")


def test_large_calls_share_a_connection(tenant):
    content = {"gen_ai.tool.call.arguments": "a", "gen_ai.tool.call.result": "word " * 1_200_000}
    with channel(tenant.server.url) as opened:
        export = opened.unary_unary(TRACES)
        bodies = [protobuf([span(number, TOOL | content)]) for number in (1, 2, 3)]
        calls = [export.future(body, metadata=bearer(tenant)) for body in bodies]
        assert [call.result() for call in calls] == [b""] * 3
    assert [episode["events"] for episode in episodes(tenant.http, "bot")] == [3]


def test_a_warning_comes_back_as_a_partial_success(tenant):
    with channel(tenant.server.url) as opened:
        answer = opened.unary_unary(TRACES)(protobuf([span(1, {"a": "b"})]), metadata=bearer(tenant))
    assert "no span follows" in ExportTraceServiceResponse.FromString(answer).partial_success.error_message


@pytest.mark.parametrize(
    ("method", "body", "keyed", "code", "cause"),
    [
        (TRACES, lambda: protobuf(run()), False, "UNAUTHENTICATED", "needs an API key"),
        (TRACES, lambda: b"\xff\xff", True, "INVALID_ARGUMENT", "not valid OTLP protobuf"),
        (TRACES, lambda: bytes(limits.BODY_BYTES + 1), True, "RESOURCE_EXHAUSTED", "send it in parts"),
        ("/metrics.v1.MetricsService/Export", bytes, True, "UNIMPLEMENTED", "OTEL_METRICS_EXPORTER=none"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_connection_usable(tenant, method, body, keyed, code, cause):
    with channel(tenant.server.url) as opened:
        with pytest.raises(grpc.RpcError) as refusal:
            opened.unary_unary(method)(body(), metadata=bearer(tenant) if keyed else [], timeout=60)
        assert (refusal.value.code().name, cause in refusal.value.details()) == (code, True)
        assert opened.unary_unary(TRACES)(b"", metadata=bearer(tenant), timeout=60) == b""


def test_with_no_keys_only_calls_for_localhost_are_served(server):
    options = [("grpc.enable_http_proxy", 0), ("grpc.default_authority", "elsewhere.example")]
    with (
        grpc.insecure_channel(server.url.removeprefix("http://"), options) as opened,
        pytest.raises(grpc.RpcError) as refusal,
    ):
        opened.unary_unary(TRACES)(b"", timeout=60)
    assert refusal.value.code().name == "PERMISSION_DENIED"
