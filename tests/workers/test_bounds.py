import httpx

from emotrace import Client
from emotrace.store.backend.connection import connect
from tests.support.deployments import kafka_settings
from tests.support.runs import note, rescued_run, session


def notes(name, count):
    return session(name, *(note(f"note {n}") for n in range(count)))


def test_a_backlog_past_the_bound_gets_429_and_a_wait_runs_out_with_202(start, tmp_path):
    with kafka_settings(tmp_path) as settings, start(**settings, max_backlog=25, wait_seconds=0.2) as server:
        assert httpx.get(f"{server.url}/readyz").status_code == 200
        answers = [httpx.post(f"{server.url}/v1/events?wait=true", json=notes(f"s{n}", 10)) for n in range(4)]
    assert [answer.status_code for answer in answers] == [202, 202, 202, 429]
    assert int(answers[-1].headers["Retry-After"]) >= 1


def test_the_embedded_log_and_the_ids_seen_are_trimmed(start):
    with start(ids_per_subject=5) as server, Client(server.url) as client:
        client.send(rescued_run(), wait=True)
        redis = connect(server.redis_url)
        assert [redis.xlen(f"emotrace:log:{topic}") for topic in ("events", "memories", "alerts")] == [
            0,
            0,
            0,
        ]
        assert redis.zcard("emotrace:{default/agent}:seen") == 5


def test_indexes_that_were_evicted_are_loaded_again(start):
    with start(index_megabytes=1) as server, Client(server.url) as client:
        subjects = [f"subject-{n}" for n in range(80)]
        client.send([e for name in subjects for e in session("s", note("the same"), subject=name)], wait=True)
        assert all(len(client.memories(name)["memories"]) == 1 for name in subjects * 2)
