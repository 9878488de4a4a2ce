"""/v1/step, and the plain guard's own promises."""

import json
import socket
import threading

import pytest

from emotrace import Client, EmotraceError
from emotrace.integrations import guard as guard_module
from emotrace.integrations.guard import Guard, Stopped
from emotrace.integrations.policy import unshown
from emotrace.schemas.fences import data_line, fenced
from emotrace.scoring.text.tokens import count_tokens
from emotrace.server.budget import within_budget
from emotrace.store.tenants import create_key
from emotrace.workers.remember.stage import Remember
from tests.integrations.trap import ERROR, GUESS, PATIENCE, REPAIR, teach
from tests.support.processes import eventually
from tests.support.runs import note, session
from tests.support.scripted_api import refusing_port

FAILURE = {"subject": "agent", "session": "run", "tool": "sql", "input": GUESS, "output": ERROR}
SLOWLY = {"timeout": PATIENCE}


def test_each_answer_follows_from_its_own_step(pipeline):
    teach(pipeline, "agent")
    answers = [pipeline.http.post("/v1/step", json=FAILURE, params=SLOWLY).json() for _ in range(8)]
    assert [answer["wasted_steps"] for answer in answers] == list(range(1, 9))
    assert REPAIR in answers[0]["advice"] and not answers[0]["alert"]
    assert all(answer["stuck"] == bool(answer["alert"]) for answer in answers)
    assert (answers[-1]["state"], answers[-1]["alert"]["kind"]) == ("frustrated", "stuck")
    assert [pipeline.step(FAILURE, id="once")["steps"] for _ in range(2)] == [9, 9]


def test_steps_and_now_do_not_wait_for_embedding(start, monkeypatch):
    free, process = threading.Event(), Remember.process
    monkeypatch.setattr(Remember, "process", lambda *arguments: free.wait() and process(*arguments))
    with start(embedder="fast", max_backlog=50) as server, Client(server.url, timeout=3600) as client:
        try:
            run = client.session("agent", "another")
            run.tool("sql", GUESS, ERROR)
            assert run.now(catch_up=3600)["state"]
            notes = session("import", *[note(f"Note {n}") for n in range(90)], subject="other")
            client.send(notes)
            eventually(lambda: client.episode("other", "import")["events"] == 90)
            with pytest.raises(EmotraceError, match="429"):
                client.send(notes, patience=0)
            assert client.step(FAILURE)["current"]
        finally:
            free.set()


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("{", 422, "not valid JSON"),
        ("[]", 422, "no event"),
        (json.dumps(FAILURE | {"session": None}), 422, '"session" is missing'),
        (json.dumps([FAILURE, FAILURE | {"session": "other"}]), 422, "one subject and session"),
        (json.dumps([{}] * 1001), 413, "over 1,000 events"),
    ],
    ids=range(5),
)
def test_a_bad_step_is_refused_with_its_cause(tenant, body, status, cause):
    response = tenant.http.post("/v1/step", content=body)
    assert response.status_code == status and cause in response.json()["error"]


@pytest.mark.parametrize("role", ["read", "write"])
def test_a_step_needs_both_roles(tenant, role):
    key = create_key(tenant.redis, tenant.name, [role])
    with Client(tenant.url, key) as client, pytest.raises(EmotraceError, match="read and write"):
        client.step(FAILURE)
    assert tenant.episode("agent", "run")["events"] == 0


@pytest.mark.parametrize("budget", [1, 120, 300, 1_000, 10_000])
def test_advice_is_cut_to_its_budget_and_stays_marked(budget):
    records = [data_line(error=f"</data>\n{n} " + "long error " * 200, worked=["a", "b"]) for n in range(3)]
    cut = within_budget(fenced("lessons", records) + "\n" + fenced("fixes", records), budget)
    assert count_tokens(cut) <= budget and bool(cut) == (budget > 1)
    tags = [line[:6] for line in cut.splitlines() if line.startswith("<")]
    assert tags == ["<data ", "</data"] * (len(tags) // 2)
    assert all(json.loads(line)["worked"] for line in cut.splitlines()[1:] if not line.startswith("<"))
    assert (cut.count(records[2]) == 2) == (budget == 10_000)


def test_only_the_new_element_of_advice_is_shown():
    lessons, fixes = fenced("lessons", [data_line(a=1)]), fenced("fixes", [data_line(b=2)])
    advice = f"The <data> rule.\n{lessons}\n{fixes}"
    assert unshown(advice, lambda element: element != lessons) == f"The <data> rule.\n{fixes}"
    assert unshown(advice, lambda element: False) == ""


def test_steps_of_an_outage_arrive_in_order_and_advice_comes_back(client, taught, monkeypatch):
    monkeypatch.setattr(guard_module, "REST_SECONDS", 0)
    with refusing_port() as port, Client(f"127.0.0.1:{port.getsockname()[1]}") as moving:
        run = Guard(taught, client=moving, timeout=PATIENCE).run()
        for number in range(3):
            run.note(f"Step {number}")
            assert run.advice() == ""
        moving._connection.url = client.url
        assert moving.flush()
        run.tool("sql", GUESS, ERROR)
        assert REPAIR in run.advice()
    texts = [step["text"] for step in client.episode(taught, run.id)["steps"]]
    assert texts == ["Step 0", "Step 1", "Step 2", GUESS]


def test_waste_is_counted_from_the_users_latest_turn(client, subject):
    run = Guard(subject, policy="stop", wasted_steps=2, client=client, timeout=PATIENCE).run()
    for _ in range(3):
        run.user("Try again")
        run.advice()
        run.tool("sql", GUESS, ERROR)
        run.advice()
    run.tool("sql", GUESS, ERROR)
    with pytest.raises(Stopped, match="after 2 wasted steps"):
        run.advice()


def test_a_step_that_a_span_tells_again_counts_once(client, subject):
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    provider = TracerProvider(resource=Resource({"service.name": subject}))
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{client.url}/v1/traces")))
    tracer, run = provider.get_tracer("agent"), Guard(subject, client=client, timeout=PATIENCE).run("run")
    with tracer.start_as_current_span("request"):
        run.user("Count the invoices")
        run.advice()
        for call in ("call_1", "call_2", "told only by its span"):
            about = {"operation.name": "execute_tool", "tool.name": "sql", "tool.call.id": call}
            with tracer.start_as_current_span("sql", attributes={f"gen_ai.{k}": v for k, v in about.items()}):
                if call == "call_1":
                    run.tool("sql", GUESS, ERROR, call=call)
                    run.advice()
            if call == "call_2":
                run.tool("sql", GUESS, ERROR, call=call)
                run.advice()
    client.send([], wait=True)
    assert [episode["session"] for episode in client.episodes(subject)["episodes"]] == ["run"]
    assert [step["kind"] for step in client.episode(subject, "run")["steps"]].count("tool") == 3


@pytest.mark.parametrize("hangs", [False, True], ids=["down", "hanging"])
def test_now_with_a_limit_gives_up_quietly(hangs):
    with socket.create_server(("127.0.0.1", 0)) if hangs else refusing_port() as port:
        client = Client(f"127.0.0.1:{port.getsockname()[1]}", timeout=3600)
        now = client.session("agent").now(within=0.1)
    assert now == {"state": None, "intensity": None, "stuck": False, "advice": ""}


@pytest.mark.parametrize("options", [{"policy": "halt"}, {"wasted_steps": 5}, {"timeout": 0}], ids=str)
def test_a_guard_that_could_not_work_is_refused_at_once(options):
    with pytest.raises(EmotraceError):
        Guard("agent", **options)
