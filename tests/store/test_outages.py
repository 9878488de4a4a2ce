"""A server on a Redis that is a replica, full, paused, restricted or set to evict."""

import os
import signal

import httpx
import pytest

from emotrace import Client, EmotraceError
from emotrace.admin.doctor import examine
from emotrace.settings import Settings
from emotrace.store.backend.connection import connect
from tests.support.processes import RedisServer, Server, eventually
from tests.support.relay import relay_to
from tests.support.runs import note, session


def readiness(server):
    answer = httpx.get(f"{server.url}/readyz", timeout=30)
    return answer.status_code, answer.json().get("error", "")


def texts(client):
    return [memory["text"] for memory in client.memories("agent")["memories"]]


def test_after_a_failover_behind_one_address_the_old_primary_is_left(tmp_path, start):
    with (
        RedisServer(tmp_path / "old", "--repl-diskless-sync-delay", 0) as old,
        RedisServer(tmp_path / "new", "--replicaof", "127.0.0.1", old.port) as new,
        relay_to(old.port) as relay,
        start(redis=f"redis://127.0.0.1:{relay.server_address[1]}", embedder="fast") as server,
        Client(server.url) as client,
    ):
        client.send(session("before", note("Before")), wait=True)
        written = old.client.role()[1]
        eventually(lambda: (role := new.client.role())[3] == b"connected" and role[4] >= written)
        new.client.replicaof("NO", "ONE")
        old.client.replicaof("127.0.0.1", new.port)
        eventually(lambda: "is a replica" in readiness(server)[1])
        relay.target = new.port
        eventually(lambda: readiness(server)[0] == 200)
        client.send(session("after", note("After")), wait=True)
        assert texts(client) == ["Before", "After"]
        eventually(lambda: len(old.client.client_list("normal")) == 1)


def test_a_full_redis_is_not_ready_and_an_evicting_one_is_warned_of(tmp_path, start, caplog):
    with RedisServer(tmp_path, "--maxmemory-policy", "volatile-lru") as redis:
        with start(redis=redis.url, embedder="fast") as server:
            eventually(lambda: "maxmemory-policy is volatile-lru, which drops data" in caplog.text)
            assert readiness(server) == (200, "")
            redis.client.config_set("maxmemory", 1)
            assert readiness(server) == (503, "Redis is out of memory; raise its maxmemory, then try again")
            redis.client.config_set("maxmemory", 0)
            assert readiness(server) == (200, "")
        assert caplog.text.count("maxmemory-policy") == 1


@pytest.mark.parametrize("private", [False, True])
def test_a_paused_redis_gets_refusals_and_the_server_still_stops(tmp_path, private):
    with (
        RedisServer(tmp_path / "own") as own,
        Server(embedder="fast", **{"data": tmp_path / "data"} if private else {"redis": own.url}) as server,
    ):
        pid = server.redis.info("server")["process_id"]
        os.kill(pid, signal.SIGSTOP)
        # Both time out, and so fail, if they hang for as long as Redis does.
        assert readiness(server)[0] == 503
        assert server.http.get("/v1/settings", timeout=30).status_code == 503
        server.popen.terminate()
        assert server.popen.wait(45) == 0
        if private:
            with pytest.raises(ProcessLookupError):
                os.kill(pid, 0)


def test_an_acl_need_not_allow_info_and_one_that_refuses_the_keys_is_told_so(tmp_path, start, caplog):
    with RedisServer(tmp_path) as redis:
        for user, pattern in (("app", "~emotrace:*"), ("other", "~other:*")):
            redis.client.execute_command("ACL", "SETUSER", user, "on", ">pw", pattern, "+@all", "-@dangerous")
        url = redis.url.replace("//", "//app:pw@")
        with start(redis=url, embedder="fast") as server, Client(server.url) as client:
            client.send(session("run", note("Kept")), wait=True)
            assert texts(client) == ["Kept"]
            eventually(lambda: "Redis refuses INFO" in caplog.text)
        findings = examine(Settings(redis=url, embedder="fast"), False)
        assert [(f.check, f.status) for f in findings if f.status != "ok"] == [("settings", "warning")]
        with pytest.raises(EmotraceError, match="knows the user, but its ACL refuses"):
            connect(url.replace("app", "other"))
        with pytest.raises(EmotraceError, match="refused the credentials"):
            connect(url.replace("pw", "wrong"))
