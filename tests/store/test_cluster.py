"""The product on a real cluster, judged against the same traffic on one primary."""

import shutil
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx
import pytest

from emotrace import Client, EmotraceError
from emotrace.store import keys
from emotrace.store.backend import copies
from emotrace.store.backend.connection import connect
from emotrace.store.backend.slots import order_key
from tests.faults.verifier import Verdict, verify
from tests.faults.workload import Round, Traffic, generated_runs, reader_notes
from tests.store.test_version_1 import EXPECTED, FIXTURE, assert_whole
from tests.support.processes import PATIENCE, RedisServer, emotrace

pytestmark = pytest.mark.xdist_group("cluster")


@contextmanager
def deployed(start, **settings):
    with start(embedder="fast", **settings) as server, httpx.Client(timeout=PATIENCE + 30) as http:
        yield SimpleNamespace(url=server.url, http=http, redis_url=server.redis_url)
        assert not server.failure.done(), server.failure.exception()


def test_nothing_is_lost_or_doubled_through_failovers_and_a_resharding(cluster, start):
    rounds = [Round(name, generated_runs(name, 6)) for name in ("checkpoints", "log", "resharding")]
    with ExitStack() as stack:
        reference, tried = (stack.enter_context(deployed(start, redis=url)) for url in ("", cluster.url))
        for deployment in (reference, tried):
            Traffic(deployment, rounds[0]).prime()
        for round, slot in zip(rounds, (copies.HOME, "emotrace:log:memories", None), strict=True):
            Traffic(reference, round).finish()
            traffic = Traffic(tried, round)
            if slot:
                cluster.cut_replication(primary := cluster.primary_of(slot))
                traffic.begin()
                traffic.settle()
                traffic.proceed()
                cluster.fail_over(primary)
            else:
                traffic.begin()
                traffic.proceed()
                cluster.reshard()
            traffic.finish()
        # An erasure that came while a replica was cut off left the journal as it was.
        for deployment in (reference, tried):
            deployment.http.delete(f"{deployment.url}/v1/subjects/nobody?wait=true").raise_for_status()
        accepted = [event for round in rounds for event in round.kept] + reader_notes()
        assert verify(connect(cluster.url), connect(reference.redis_url), accepted) == Verdict()


def test_a_store_of_version_1_is_copied_to_a_cluster_and_back(cluster, start, tmp_path):
    shutil.copytree(FIXTURE / "store", tmp_path / "old")
    assert emotrace("copy-store", "--data", tmp_path / "old", "--to", cluster.url).returncode == 0
    with start(redis=cluster.url, idle_seconds=1e10) as server, Client(server.url, EXPECTED["key"]) as client:
        client.send([], wait=True)
        assert [memory["text"] for memory in client.memories("late")["memories"]] == ["A draft", "An event"]
    with RedisServer(tmp_path / "single") as single:
        assert emotrace("copy-store", "--redis", cluster.url, "--to", single.url).returncode == 0
        assert "already has keys" in emotrace("copy-store", "--redis", single.url, "--to", cluster.url).stderr
        for url in (cluster.url, single.url):
            with start(redis=url, idle_seconds=1e10) as server, Client(server.url, EXPECTED["key"]) as client:
                assert_whole(client)


def test_a_cluster_is_not_ready_while_one_shard_is_full_and_its_acl_need_not_allow_info(cluster, start):
    for node in cluster.nodes:
        node.client.execute_command(
            "ACL", "SETUSER", "app", "on", ">pw", "~emotrace:*", "+@all", "-@dangerous"
        )
    with deployed(start, redis=cluster.url.replace("//", "//app:pw@")) as server:
        Traffic(server, Round("acl", [])).prime()
        full = cluster.primaries()[-1].client
        full.config_set("maxmemory", 1)
        try:
            assert "out of memory" in server.http.get(f"{server.url}/readyz").json()["error"]
        finally:
            full.config_set("maxmemory", 0)
    with pytest.raises(EmotraceError, match="only database 0"):
        connect(f"{cluster.url}/3")


def test_keys_that_another_tool_brought_over_are_adopted(cluster, start):
    cluster.client.zadd(f"{keys.DEAD_LETTERS}:order", {"letter": 7})
    with start(redis=cluster.url, embedder="fast"):
        redis = connect(cluster.url)
        assert redis.zrange(order_key(redis, keys.DEAD_LETTERS), 0, -1, withscores=True) == [(b"letter", 7)]
        assert not redis.exists(f"{keys.DEAD_LETTERS}:order")
