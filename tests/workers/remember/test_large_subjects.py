"""An erasure in a large subject reads only what is near, and a busy subject's texts go to idle workers."""

import threading
from contextlib import contextmanager

import pytest

from emotrace import Client
from emotrace.store.memories import SubjectMemories
from emotrace.store.queues.embedding_jobs import EmbeddingJobs
from emotrace.workers.remember import subject as subject_module
from emotrace.workers.remember.sharing import SharedEmbedding
from tests.support.processes import RedisServer, eventually
from tests.support.runs import note, session

EMOTIONS = ("happy", "furious", "calm", "sad", "excited")
TEXTS = [f"Text {number} " * 30 for number in range(8)]


def diary(subject):
    def entry(n):
        verb = "love" if n % 5 in (0, 4) else "hate"
        return note(f"I {verb} topic {n % 7}", emotion=EMOTIONS[n % 5], time=1_700_000_000 + 600 * n)

    return [
        e
        for s in range(60)
        for e in session(f"s{s}", *map(entry, range(10 * s, 10 * s + 10)), subject=subject)
    ]


def stored(client, subject):
    fields = ("id", "text", "mood", "emotion", "narrative", "contradicts", "links")
    memories = client.memories(subject, limit=1_000)["memories"]
    return [{name: each.get(name) for name in fields} for each in memories], client.subject(subject)["mood"]


@pytest.mark.parametrize("erased", ["s0", "s31", "s59"])
def test_an_erasure_that_reads_what_is_near_leaves_what_reading_all_would(start, monkeypatch, erased):
    with start(embedder="fast") as server, Client(server.url) as client:
        client.send(diary("whole") + diary("near"), wait=True)
        client.forget("whole", session=erased, wait=True)
        monkeypatch.setattr(subject_module, "_SMALL", 50)
        monkeypatch.setattr(SubjectMemories, "load_all", lambda _: pytest.fail("it read the whole subject"))
        client.forget("near", session=erased, wait=True)
        (near, mood), (whole, expected) = stored(client, "near"), stored(client, "whole")
    assert len(near) == 590
    assert near == whole
    assert mood == pytest.approx(expected)


@contextmanager
def helper(redis, embed):
    stopping, jobs = threading.Event(), EmbeddingJobs(redis, "model")
    thread = threading.Thread(target=SharedEmbedding(jobs, embed).help_others, args=(stopping,))
    thread.start()
    try:
        eventually(lambda: redis.keys("*idle"))
        yield
    finally:
        stopping.set()
        thread.join()


@pytest.mark.parametrize("works", [True, False])
def test_an_idle_worker_embeds_half_and_what_it_fails_at_is_done_by_the_owner(tmp_path, works):
    own = []

    def embed(texts):
        return [text.encode() for text in texts]

    with RedisServer(tmp_path) as server, helper(server.client, embed if works else lambda _: 1 / 0):
        owner = SharedEmbedding(EmbeddingJobs(server.client, "model"), lambda t: own.extend(t) or embed(t))
        assert owner.rows_of(TEXTS) == embed(TEXTS)
    assert len(own) == (4 if works else 8)
