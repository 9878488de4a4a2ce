import json
import threading
from types import SimpleNamespace

import pytest

from emotrace import Producer
from emotrace.store import keys
from tests.support.chat import chat_endpoint
from tests.support.deployments import on_kafka
from tests.support.inspection import keys_holding
from tests.support.processes import PATIENCE, Server, Worker, eventually
from tests.support.runs import note, session, stuck_run, user
from tests.support.tenants import Tenant

pytestmark = pytest.mark.xdist_group("llm")

FACT = {"text": "The user has a dog", "emotion": "joy", "importance": 0.8, "sources": [1]}


@pytest.fixture(scope="module")
def model():
    """Gives its `answers` in turn, and then has nothing to say. A function among them is called."""
    script = SimpleNamespace(answers=[], requests=[])

    def reply(request):
        script.requests.append(request)
        answer = script.answers.pop(0) if script.answers else {}
        answer = answer() if callable(answer) else answer
        return f"Here you are:\n```json\n{json.dumps(answer)}\n```" if isinstance(answer, dict) else answer

    with chat_endpoint(reply) as url:
        script.settings = {"llm_url": url, "llm_model": "scripted", "llm_key": "k3y"}
        yield script


@pytest.fixture(scope="module")
def served(model, tmp_path_factory):
    with Server(data=tmp_path_factory.mktemp("llm"), llm_seconds=5, **model.settings) as server:
        yield server


@pytest.fixture
def tenant(served, model):
    model.answers.clear()
    model.requests.clear()
    with Tenant(served) as made:
        made.update_settings(llm=True)
        yield made


def settle(tenant):
    tenant.send([], wait=True)
    eventually(lambda: not tenant.redis.exists("emotrace:llm-tasks"))
    tenant.send([], wait=True)


def facts(tenant, subject="agent"):
    return tenant.memories(subject, kind="fact")["memories"]


def test_facts_and_appraisals_are_stored_with_their_source_turns(tenant, model):
    checks = {
        "novelty": 0.9,
        "goal_relevance": 0.1,
        "coping_potential": 1,
        "norm_congruence": -1,
        "self_relevance": 0.7,
    }
    model.answers.append({"facts": [FACT], "appraisals": [{"memory": 1, **checks}]})
    tenant.send(session("s", user("We brought the puppy home today")))
    settle(tenant)
    [fact], [turn] = facts(tenant), tenant.memories("agent", kind="message")["memories"]
    assert (fact["text"], fact["importance"], fact["sources"]) == (FACT["text"], 0.8, [turn["id"]])
    assert fact["affect"]["valence"] > 0.5
    assert turn["appraisal"] == checks | {"refined": True}
    assert tenant.recall("agent", "does the user have a dog")["hits"][0]["id"] == fact["id"]
    assert (model.requests[0]["model"], model.requests[0]["authorization"]) == ("scripted", "Bearer k3y")


def test_the_model_sees_nothing_of_a_tenant_that_has_not_asked_for_it(tenant, model):
    tenant.update_settings(llm=False)
    tenant.send(session("s", user("A private matter")))
    settle(tenant)
    assert tenant.recall("agent", "a matter and another", split=True)["hits"]
    assert model.requests == []


def test_bad_entries_are_dropped_one_by_one_and_no_other_subject_is_reached(tenant, model):
    tenant.update_settings(llm=False)
    tenant.send(session("s", note("Not yours"), subject="other"), wait=True)
    tenant.update_settings(llm=True)
    [foreign] = tenant.memories("other")["memories"]
    bad = [
        FACT | {"sources": [2]},
        FACT | {"importance": 7},
        FACT | {"text": " "},
        FACT | {"sources": []},
        "dog",
    ]
    operations = [
        {"operation": "forget", "memories": [n], "subject": "other"} for n in (foreign["id"], 0, -1, 2)
    ]
    model.answers.append(
        {"facts": [*bad, FACT], "operations": [*operations, {"operation": "erase", "memories": [1]}]}
    )
    tenant.send(session("s", user("We brought the puppy home today")))
    settle(tenant)
    assert sorted(memory["kind"] for memory in tenant.memories("agent")["memories"]) == ["fact", "message"]
    assert tenant.memories("other")["memories"] == [foreign]


def test_time_outs_429s_and_bad_json_lose_nothing_and_hold_up_nothing(tenant, model):
    released = threading.Event()
    model.answers += [
        429,
        '{"facts": [{"text": ',
        {"number": 1},
        lambda: released.wait(PATIENCE) and {},
        {"facts": [FACT]},
    ]
    tenant.send(stuck_run(), wait=True)
    assert tenant.now("agent", "stuck")["stuck"]
    assert tenant.recall("agent", "invoices")["hits"]
    settle(tenant)
    released.set()
    assert (len(model.requests), len(facts(tenant))) == (5, 1)


def test_a_refused_request_is_logged_with_its_cause_and_not_sent_again(tenant, model, served):
    model.answers[:] = [400]
    tenant.send(session("refused", user("I have a dog")), wait=True)
    served.await_output("status 400: .*scripted error 400.*stay as they are")
    eventually(lambda: not served.redis.exists(keys.LLM_TASKS))
    assert len(model.requests) == 1


def test_what_the_model_replaces_can_be_restored(tenant, model):
    update = {"operation": "update", "memories": [2], "text": "The user has two dogs"}
    model.answers += [{"facts": [FACT]}, {"operations": [update]}]
    for name, text in (("may", "We brought the puppy home"), ("june", "We got a second dog")):
        tenant.send(session(name, user(text)))
        settle(tenant)
    [revision] = tenant.revisions("agent")["revisions"]
    assert (facts(tenant)[0]["text"], revision["author"]) == (update["text"], "model")
    tenant.restore("agent", revision["revision"])
    assert facts(tenant)[0]["text"] == FACT["text"]


def test_a_reflection_becomes_a_fact_with_several_sources(tenant, model):
    tenant.send(session("s", note("Slept badly before the review"), note("Slept badly before the audit")))
    settle(tenant)
    model.answers.append({"facts": [{"text": "Being assessed costs sleep", "sources": [1, 2]}]})
    tenant.reflect("agent")
    settle(tenant)
    assert [len(fact["sources"]) for fact in facts(tenant)] == [2]


def test_an_answer_about_what_was_erased_meanwhile_is_dropped(tenant, model):
    def erase_and_answer():
        tenant.forget("agent", wait=True)
        return {"facts": [FACT | {"text": f"heron of {tenant.name}"}]}

    model.answers.append(erase_and_answer)
    tenant.send(session("s", user("I saw a heron")))
    eventually(lambda: model.requests)
    tenant.send(session("t", user("Something else"), subject="later"))
    eventually(lambda: len(model.requests) == 2)
    settle(tenant)
    assert keys_holding(tenant.redis, f"heron of {tenant.name}") == []


def test_a_split_query_finds_each_part_and_falls_back_to_the_whole(tenant, model):
    notes = [note(f"The boiler service, visit {n}") for n in range(4)]
    tenant.send(session("s", *notes, note("Passport number noted")))
    settle(tenant)
    model.answers += [500, {"queries": ["boiler service", "passport"]}]
    whole, split = (
        tenant.recall("agent", "boiler service visit, and the other", k=2, split=True) for _ in "12"
    )
    assert ["Passport" in hit["text"] for hit in whole["hits"] + split["hits"]] == [False, False, False, True]


def test_a_replay_applies_the_logged_answer_without_the_model(model, tmp_path, monkeypatch):
    model.answers[:] = [{"facts": [FACT], "operations": [{"operation": "promote", "memories": [1]}]}]
    with on_kafka(tmp_path, workers=1, **model.settings) as server, Tenant(server, "replayed") as tenant:
        tenant.update_settings(llm=True)
        monkeypatch.setenv("EMOTRACE_KAFKA_PREFIX", server.settings["kafka_prefix"])
        with Producer(server.settings["kafka"]) as producer:
            producer.send(session("s", user("We brought the puppy home today", tenant=tenant.name)))
        settle(tenant)
        before = tenant.memories("agent")["memories"]
        assert sorted(memory["importance"] for memory in before) == [0.75, 0.8]
        server.workers[0].stop()
        server.redis.delete("emotrace:checkpoints", *server.redis.keys("emotrace:{replayed/*"))
        with Worker(**server.settings | {"llm_url": ""}):
            tenant.send([], wait=True)
        assert tenant.memories("agent")["memories"] == before
