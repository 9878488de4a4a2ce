"""A program that knows nothing of emotrace: a loop of failing calls, traced with the OpenTelemetry SDK."""

import contextlib
import json

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor


def work(session, batched, exporter=OTLPSpanExporter):
    provider = TracerProvider()
    provider.add_span_processor((BatchSpanProcessor if batched else SimpleSpanProcessor)(exporter()))
    tracer = provider.get_tracer("agent")

    def span(operation, attributes):
        attributes = {f"gen_ai.{key}": value for key, value in attributes.items()}
        return tracer.start_as_current_span(
            operation, attributes=attributes | {"gen_ai.operation.name": operation}
        )

    history = [{"role": "user", "parts": [{"type": "text", "content": "Deploy the site"}]}]
    with span("invoke_agent", {"conversation.id": session}):
        for _ in range(5):
            call = {"type": "tool_call", "id": "call_0", "name": "deploy", "arguments": {"to": "prod"}}
            reply = {"role": "assistant", "parts": [call]}
            talk = {"input.messages": json.dumps(history), "output.messages": json.dumps([reply])}
            with span("chat", talk | {"conversation.id": session}):
                pass
            # As the conventions have it, a tool span names no conversation.
            tool = {"tool.name": "deploy", "tool.call.id": "call_0", "tool.call.arguments": '{"to":"prod"}'}
            with contextlib.suppress(PermissionError), span("execute_tool", tool):
                raise PermissionError("no right to prod")
            result = {"type": "tool_call_response", "id": "call_0", "response": "no right to prod"}
            history += [reply, {"role": "tool", "parts": [result]}]
    provider.shutdown()
