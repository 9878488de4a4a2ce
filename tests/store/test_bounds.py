"""What one tenant can make Redis hold, and what retention takes away."""

import io
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from emotrace import Client, EmotraceError
from emotrace.store import keys
from emotrace.store.backend.connection import connect
from emotrace.store.subjects import count_subjects, list_earlier_subjects
from tests.support.inspection import keys_holding
from tests.support.processes import eventually
from tests.support.runs import call, note, session

SECOND = 1 / 86_400


def held(redis, pattern):
    return sum(redis.memory_usage(key, samples=0) or 0 for key in redis.scan_iter(pattern))


def test_recalls_on_ever_new_subjects_stay_within_the_tenants_bound(start):
    with start(embedder="fast", recall_megabytes=1) as server, Client(server.url) as client:
        redis, query = connect(server.redis_url), "invoices " * 800
        client.send(session("notes", note("The invoices are in billing " * 300)), wait=True)
        ids = [client.recall(f"nobody-{number}", query)["recall_id"] for number in range(200)]
        for number in range(150):
            newest = client.recall("agent", f"invoices {number}")
        assert 2**19 < held(redis, "emotrace:{default}:shown:*") + held(redis, "*:recalls") < 2**20
        assert 0 < held(redis, "*}:recall") < 2**20
        client.feedback(newest["recall_id"], [newest["hits"][0]["id"]])
        with pytest.raises(EmotraceError, match="recall again"):
            client.feedback(ids[0], [])


def test_quotas_refuse_what_is_new_and_erasure_makes_room(start):
    with start(embedder="fast", max_subjects=2, max_sessions=5) as server, Client(server.url) as client:

        def post(subject, name):
            return httpx.post(f"{server.url}/v1/events", json=session(name, call("ls", "a"), subject=subject))

        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(post, ["one"] * 12, map(str, range(12))))
        assert sorted(answer.status_code for answer in answers) == [200] * 5 + [403] * 7
        assert "quota of 5" in (error := post("one", "late").json()["error"])
        assert "EMOTRACE_MAX_SESSIONS" in error
        begun = next(str(number) for number, answer in enumerate(answers) if answer.is_success)
        assert post("one", begun).is_success
        client.send([], wait=True)
        export = httpx.get(f"{server.url}/v1/export").content
        client.forget("one", wait=True)
        assert [post(subject, "run").status_code for subject in ("two", "three", "four")] == [200, 200, 403]
        with pytest.raises(EmotraceError, match="EMOTRACE_MAX_SUBJECTS"):
            client.import_(io.BytesIO(export))
        with pytest.raises(EmotraceError, match="EMOTRACE_MAX_SUBJECTS"):
            client.set_block("four", "persona", "A gardener")
        client.forget("two", wait=True)
        assert post("four", "run").is_success


def test_at_the_quota_of_memories_a_running_session_is_still_watched(start):
    with start(embedder="fast", max_memories=2) as server, Client(server.url) as client:
        client.send(session("run", note("One"), note("Two")), wait=True)
        more = session("run", note("One"), note("Two"), note("Three"), call("ls", "a"))
        eventually(lambda: httpx.post(f"{server.url}/v1/events", json=more[:1]).status_code == 403)
        with pytest.raises(EmotraceError, match="has 2 memories"):
            client.send(more[2:3])
        client.send(more[3:], wait=True)
        assert client.episode("agent", "run")["events"] == 3


def test_retention_reaches_blocks_and_recall_records(tenant):
    tenant.send(session("diary", note("Rhubarb needs frost"), subject="rhubarb"), wait=True)
    for subject, name in (("rhubarb", None), ("rhubarb-alone", None), ("rhubarb-alone", "never-begun")):
        tenant.set_block(subject, "persona", "Grows rhubarb", session=name)
    tenant.recall("rhubarb", "frost")
    pattern = f"emotrace:{{{tenant.name}*"
    assert list(tenant.redis.scan_iter(f"{pattern}shown:*"))
    tenant.http.put("/v1/settings", json={"retention_days": SECOND}).raise_for_status()
    eventually(lambda: not list(tenant.redis.scan_iter(f"{pattern}shown:*")))
    eventually(lambda: not [key for key in keys_holding(tenant.redis, "rhubarb") if b":slot:" not in key])


def test_retention_spares_the_blocks_of_a_subject_whose_session_goes_on(tenant):
    tenant.set_block("busy", "persona", "A gardener")
    tenant.set_block("idle", "persona", "A cook")
    tenant.send(session("run", call("ls", "a"), subject="busy"), wait=True)
    tenant.redis.zadd(keys.tenant_keys(tenant.name).subjects, {"busy": 0, "idle": 0})
    tenant.http.put("/v1/settings", json={"retention_days": 1}).raise_for_status()
    eventually(lambda: not tenant.blocks("idle")["persona"])
    assert tenant.blocks("busy")["persona"] == "A gardener"


def test_the_subjects_of_an_earlier_store_are_listed(tenant):
    tenant.set_block("earlier", "persona", "A gardener")
    tenant.redis.unlink(keys.tenant_keys(tenant.name).subjects)
    tenant.redis.hdel(keys.META, "subjects-listed")
    list_earlier_subjects(tenant.redis)
    assert count_subjects(tenant.redis, tenant.name) == 1
