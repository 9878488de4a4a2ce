import os
import signal
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
import yaml

from emotrace.store.backend.connection import connect
from emotrace.store.backend.folder import DataFolder
from emotrace.store.backend.writes import Writes
from tests.support.processes import Process, RedisServer, eventually, free_port

SYNCED = ("--appendonly", "yes", "--appendfsync", "always")


@contextmanager
def until_a_crash(path):
    with closing(DataFolder(str(path))) as folder:
        yield (redis := connect(folder.url))
        folder._closing.set()
        folder._watcher.join()
        os.kill(redis.info("server")["process_id"], signal.SIGKILL)
        folder._process.wait()


def commit(redis):
    writes = Writes()
    writes.add("RPUSH", "steps", "first")
    writes.add("RPUSH", "steps", "second")
    writes.commit(redis)


def tear(folder):
    [file] = folder.glob("appendonlydir/*.incr.aof")
    os.truncate(file, file.read_bytes().index(b"second"))


def test_a_commit_that_a_crash_tore_does_not_come_back_after_the_next(tmp_path):
    with until_a_crash(tmp_path) as redis:
        commit(redis)
    tear(tmp_path)
    with until_a_crash(tmp_path) as redis:
        assert not redis.exists("steps")
        commit(redis)
    with until_a_crash(tmp_path) as redis:
        assert redis.lrange("steps", 0, -1) == [b"first", b"second"]


def test_a_redis_of_your_own_is_told_to_rewrite_its_file_after_a_restart(tmp_path, start):
    with ExitStack() as stack:
        port = free_port()

        def restart():
            return stack.enter_context(RedisServer(tmp_path, *SYNCED, port=port))

        def rewritten():
            info = redis.client.info("persistence")
            return info["aof_rewrites"] and not info["aof_rewrite_in_progress"]

        redis = restart()
        with start(redis=redis.url, embedder="fast"):
            eventually(rewritten)
            commit(redis.client)
            redis.kill()
            tear(tmp_path)
            redis = restart()
            eventually(rewritten)
            commit(redis.client)
        redis.kill()
        assert restart().client.lrange("steps", 0, -1) == [b"first", b"second"]


def test_the_redis_of_compose_cuts_a_torn_commit_off_before_it_starts(tmp_path):
    if b"Valkey" in subprocess.check_output(["redis-server", "--version"]):
        pytest.skip("Compose runs Redis, and redis-server here is Valkey, whose check keeps a torn commit")
    compose = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())
    shell, flag, script, name = compose["services"]["redis"]["command"]
    command = [shell, flag, f"cd {tmp_path}\n{script.replace('$$', '$')}", name, *SYNCED]
    for expected in ([], [], [b"first", b"second"]):
        port = free_port()
        with Process([*command, "--bind", "127.0.0.1", "--port", port]) as process:
            process.await_output("Ready to accept")
            redis = connect(f"redis://127.0.0.1:{port}")
            assert redis.lrange("steps", 0, -1) == expected
            first = not redis.set("started", 1, get=True)
            commit(redis)
            process.kill()
        if first:
            tear(tmp_path)
