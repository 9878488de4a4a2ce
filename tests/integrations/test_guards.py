"""Every guard, in its real framework."""

import socket

import pytest

from emotrace import Client
from emotrace.integrations.guard import Guard, Stopped
from tests.integrations import frameworks
from tests.integrations.trap import ERROR, GAVE_UP, MOST_STEPS, PATIENCE, REPAIR, RESCUED, Model, sql
from tests.support.runs import GOAL
from tests.support.scripted_api import refusing_port

each_agent = pytest.mark.parametrize("agent", frameworks.AGENTS)


def steps(client, subject, session="run"):
    assert client.flush(wait=True)
    return client.episode(subject, session)["steps"]


@each_agent
def test_agent_escapes_by_the_advice_and_each_step_counts_once(agent, make_guard, client, taught):
    model, guard = Model(), make_guard()
    assert agent(guard, model, "run") == RESCUED
    recorded = steps(client, taught)
    assert recorded[0]["text"] == GOAL
    assert [step["kind"] for step in recorded].count("user") == 1
    failures = [True] * (len(model.queries) - 1) + [False]
    assert [step["failed"] for step in recorded if step["kind"] == "tool"] == failures
    assert guard.run("run").last["tokens"] == frameworks.TOKENS * len(model.queries)
    # The advice stays in the prompt, and is there once.
    assert model.prompts[-1].count("<data name") >= model.prompts[-2].count("<data name") > 0
    assert REPAIR in model.prompts[-2]


@each_agent
def test_agent_does_not_escape_when_the_advice_is_withheld(agent, make_guard, client, taught):
    model = Model()
    assert agent(make_guard(policy="observe"), model, "run") == GAVE_UP
    assert "<data" not in model.prompts[-1]
    assert sum(step["failed"] for step in steps(client, taught)) == MOST_STEPS


@each_agent
def test_advice_that_is_ignored_is_not_repeated(agent, make_guard):
    model = Model(quoted="nothing that advice holds")
    assert agent(make_guard(), model, "run") == GAVE_UP
    after_briefing = model.prompts[-1].count("<data name") - model.prompts[0].count("<data name")
    assert after_briefing in (1, 2)  # the lessons, and the fixes


@each_agent
@pytest.mark.parametrize("limit", [{"wasted_steps": 3}, {"wasted_tokens": 3 * frameworks.TOKENS}], ids=str)
def test_policy_stops_the_run_with_the_reason(agent, limit, client, subject):
    model, guard = Model(), Guard(subject, policy="stop", client=client, timeout=PATIENCE, **limit)
    with pytest.raises(Stopped, match=r"after (3 wasted steps|330 wasted tokens)"):
        agent(guard, model, "run")
    assert len(model.queries) == 3
    assert client.flush(wait=True) and client.episode(subject, "run")["outcome"] == "failure"


@each_agent
@pytest.mark.parametrize("hangs", [False, True], ids=["down", "hanging"])
def test_agent_goes_on_without_a_server(agent, hangs, caplog):
    with socket.create_server(("127.0.0.1", 0)) if hangs else refusing_port() as port:
        client = Client(f"http://127.0.0.1:{port.getsockname()[1]}", timeout=3600)
        assert agent(Guard("agent", client=client, timeout=0.1), Model(), "run") == GAVE_UP
        assert caplog.text.count("going on without advice") == 1
        assert client.counts["pending"] >= MOST_STEPS + 1
        client.close(0)


def test_exception_in_an_openai_agents_tool_is_a_failed_step(client, subject):
    def raising(query: str) -> str:
        raise OSError(ERROR)

    frameworks.openai_agents(Guard(subject, client=client, policy="observe"), Model(), "run", raising)
    assert sum(step["failed"] for step in steps(client, subject)) == MOST_STEPS


def test_retry_in_a_pydantic_ai_tool_is_a_failed_step_that_gets_advice(make_guard):
    from pydantic_ai import ModelRetry

    def retrying(query: str) -> str:
        if query != REPAIR:
            raise ModelRetry(ERROR)
        return sql(query)

    assert frameworks.pydantic_ai(make_guard(), Model(), "run", retrying) == RESCUED


def test_pydantic_ai_with_its_own_tracing_counts_each_step_once(make_guard, client, taught):
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from pydantic_ai import Agent, InstrumentationSettings

    provider = TracerProvider(resource=Resource({"service.name": taught}))
    provider.add_span_processor(
        BatchSpanProcessor(OTLPSpanExporter(f"{client.url}/v1/traces", timeout=PATIENCE))
    )
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    try:
        assert frameworks.pydantic_ai(make_guard(), Model(), "run") == RESCUED
    finally:
        Agent.instrument_all(False)
    assert client.flush()
    provider.shutdown()
    client.send([], wait=True)
    # Only the trace tells of the end.
    assert [step["kind"] for step in steps(client, taught)] == ["user", "tool", "tool", "agent", "outcome"]
    assert len(client.episodes(taught)["episodes"]) == 3


def test_exception_that_ends_a_run_is_reported_and_raised(client, subject):
    from langchain.agents import create_agent

    from emotrace.integrations.langchain import EmotraceMiddleware

    def sql(query: str) -> str:
        """Run a query."""
        raise OSError("the disk is full")

    guard = Guard(subject, client=client, timeout=PATIENCE)
    agent = create_agent(frameworks.chat_model(Model()), [sql], middleware=[EmotraceMiddleware(guard)])
    with pytest.raises(OSError, match="disk"):
        agent.invoke({"messages": GOAL}, {"metadata": {"session_id": "langchain"}})
    with pytest.raises(OSError, match="disk"):
        frameworks.pydantic_ai(guard, Model(), "pydantic-ai", sql)
    for session in ("langchain", "pydantic-ai"):
        assert [step["output"] for step in steps(client, subject, session)[1:]] == [
            "OSError: the disk is full"
        ]
