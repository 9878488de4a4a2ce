import time
import uuid

import pytest

from emotrace.schemas.stored.edits import Edit
from emotrace.schemas.stored.items import Restore, Revise
from emotrace.store.queues.dead_letters import subject_letters
from emotrace.workers.runtime.dead_letters import set_aside
from emotrace.workers.runtime.stage import Effects, Entry
from tests.support.inspection import keys_holding
from tests.support.runs import GOAL, call, failing, note, outcome, rescued_run, session, stuck_run, user


@pytest.fixture
def marker():
    return f"marker{uuid.uuid4().hex[:10]}"


def use(tenant, subject, marker):
    """Leave advice, a cached result, recall records and feedback behind."""
    tenant.send(stuck_run(subject=subject), wait=True)
    assert marker in tenant.now(subject, "stuck")["advice"]
    recall = tenant.recall(subject, f"invoices {marker}", kind=["message", "note", "fix", "episode"])
    tenant.feedback(recall["recall_id"], [hit["id"] for hit in recall["hits"][:2]], wait=True)
    tenant.recall(subject, f"invoices {marker}", kind="fix")
    assert keys_holding(tenant.redis, marker)


def test_erasing_a_subject_leaves_no_trace_and_it_can_be_used_again(pipeline, marker):
    runs = [event for n in range(6) for event in rescued_run(f"{marker}-{n}", table=marker, subject=marker)]
    pipeline.send(runs + rescued_run(subject="other"), wait=True)
    use(pipeline, marker, marker)
    others = pipeline.memories("other"), pipeline.episode("other", "rescued")
    pipeline.forget(marker, wait=True)
    assert pipeline.recall(marker, marker)["hits"] == []
    assert keys_holding(pipeline.redis, marker) == []
    assert (pipeline.memories("other"), pipeline.episode("other", "rescued")) == others
    pipeline.send(runs[:1], wait=True)
    assert [hit["text"] for hit in pipeline.recall(marker, GOAL)["hits"]] == [GOAL]


def test_an_erasure_catches_what_is_still_on_its_way_and_spares_what_follows(pipeline, marker):
    pipeline.send([event for n in range(20) for event in session(f"s{n}", note(f"{marker} number {n}"))])
    pipeline.forget("agent")
    pipeline.send([event for n in range(20) for event in session(f"s{n}", note("afterwards"))], wait=True)
    assert [memory["text"] for memory in pipeline.memories("agent")["memories"]] == ["afterwards"] * 20
    assert keys_holding(pipeline.redis, marker) == []


def test_erasing_a_session_withdraws_the_advice_that_quoted_it(pipeline, marker):
    pipeline.send(rescued_run(marker, table=marker), wait=True)
    use(pipeline, "agent", marker)
    pipeline.forget("agent", session=marker, wait=True)
    assert keys_holding(pipeline.redis, marker) == []
    assert pipeline.now("agent", "stuck")["stuck"]
    assert [memory["session"] for memory in pipeline.memories("agent")["memories"]] == ["stuck"]


def test_erasing_a_message_takes_its_text_out_of_the_fix_and_episode_that_quoted_it(pipeline, marker):
    steps = (*failing(), call("SELECT count(*) FROM billing_invoice", "17"), note("Done"), outcome("success"))
    pipeline.send(session("past", user(f"{GOAL} for {marker}"), *steps), wait=True)
    use(pipeline, "agent", marker)
    before = pipeline.memories("agent", session="past")["memories"]
    message = next(memory for memory in before if memory["kind"] == "message")
    pipeline.forget("agent", memory=message["id"], wait=True)
    assert keys_holding(pipeline.redis, marker) == []
    after = pipeline.memories("agent", session="past")["memories"]
    assert {memory["id"] for memory in after} == {memory["id"] for memory in before} - {message["id"]}
    assert pipeline.episode("agent", "past")["events"] == len(steps) + 1


def test_erasing_a_fix_takes_the_tool_steps_text_with_it(pipeline, marker):
    pipeline.send(rescued_run(table=marker), wait=True)
    use(pipeline, "agent", marker)
    [fix] = pipeline.memories("agent", kind="fix")["memories"]
    pipeline.forget("agent", memory=fix["id"], wait=True)
    assert keys_holding(pipeline.redis, marker) == []
    assert len(pipeline.memories("agent", session="rescued", kind="note")["memories"]) == 2


@pytest.mark.parametrize("query", ["sesion=diary", "session=", "memory="])
def test_a_mistyped_scope_erases_nothing(tenant, query):
    tenant.send(session("diary", note("Keep me")), wait=True)
    assert tenant.http.delete(f"/v1/subjects/agent?wait=true&{query}").status_code == 422
    assert len(tenant.memories("agent")["memories"]) == 1


@pytest.mark.parametrize("scope", ["memory", "session"])
def test_erasure_reaches_dead_letters_that_are_of_no_one_session(tenant, marker, scope):
    tenant.send(session("secret", note(marker)) + session("other", note("Keep me")), wait=True)
    secret, other = (
        tenant.memories("agent", session=name)["memories"][0]["id"] for name in ("secret", "other")
    )
    items = [
        Revise(tenant.name, "agent", "caller", {secret: 0}, edits=[Edit("1", "update", [secret], marker)]),
        Restore(tenant.name, "agent", "memory", "", marker.encode()),
        Revise(tenant.name, "agent", "caller", {other: 0}, edits=[Edit("2", "update", [other], "Kept")]),
    ]
    effects = Effects({})
    for index, item in enumerate(items):
        set_aside("remember", 0, Entry(item, time.time(), 0, index), "it failed", effects)
    effects.writes.commit(tenant.redis)
    tenant.forget("agent", wait=True, **{scope: secret if scope == "memory" else "secret"})
    assert keys_holding(tenant.redis, marker) == []
    assert [letter.index for letter in subject_letters(tenant.redis, tenant.name, "agent")] == [2]
    tenant.forget("agent", wait=True)
