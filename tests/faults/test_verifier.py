"""The verifier can fail: each kind of harm is done to a copy of a sound store."""

import pytest

from emotrace import Client
from emotrace.server.serving import running
from emotrace.settings import Settings
from emotrace.store.backend.connection import connect
from emotrace.store.keys import subject_keys
from tests.faults.verifier import Verdict, verify
from tests.faults.workload import ERASED, reader_notes
from tests.support.processes import RedisServer
from tests.support.runs import rescued_run

pytestmark = pytest.mark.xdist_group("faults-embedded")

EVENTS = reader_notes() + rescued_run("run")
AGENT = subject_keys("default", "agent")


def give_feedback(client):
    recall = client.recall("reader", "invoices")
    client.feedback(recall["recall_id"], [recall["hits"][0]["id"]], wait=True)


def copy_store(source, target):
    target.flushdb()
    for key in source.scan_iter():
        target.restore(key, 0, source.dump(key))


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """A sound store, a spare, and one in which the same feedback has counted twice."""
    with RedisServer(tmp_path_factory.mktemp("verifier")) as redis:
        sound, spare, twice = (connect(f"{redis.url}/{number}") for number in (1, 2, 0))
        with running(Settings(port=0, redis=redis.url, embedder="fast")) as api, Client(api.url) as client:
            client.send(EVENTS, wait=True)
            give_feedback(client)
            copy_store(twice, sound)
            give_feedback(client)
        yield sound, spare, twice


def verdict_after(stores, harm):
    sound, spare, _ = stores
    copy_store(sound, spare)
    harm(spare)
    return verify(spare, sound, EVENTS)


def test_an_unharmed_copy_passes(stores):
    assert verdict_after(stores, lambda redis: None) == Verdict()


def test_a_lost_event_is_named(stores):
    assert verdict_after(stores, lambda redis: redis.lpop(AGENT.steps("run"))).lost == [("agent", "run.0")]


def test_an_event_counted_twice_is_named(stores):
    steps = AGENT.steps("run")
    verdict = verdict_after(stores, lambda redis: redis.rpush(steps, redis.lindex(steps, 1)))
    assert verdict.doubled == [("agent", "run.1")]


def test_a_lost_memory_shows(stores):
    verdict = verdict_after(stores, lambda redis: redis.hdel(AGENT.memories, redis.hkeys(AGENT.memories)[0]))
    assert [key for key, _ in verdict.different] == [AGENT.memories]


def test_erased_text_that_came_back_shows(stores):
    verdict = verdict_after(stores, lambda redis: redis.hset(AGENT.now("run"), "advice", ERASED))
    assert verdict.resurrected == [AGENT.now("run").encode()]


def test_feedback_counted_twice_shows_in_the_weights_and_the_memory(stores):
    sound, _, twice = stores
    different = {key for key, _ in verify(twice, sound, EVENTS).different}
    assert {"emotrace:{default}:weights", subject_keys("default", "reader").memories} <= different
