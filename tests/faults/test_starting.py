"""Starting while something is away."""

from contextlib import closing

from emotrace.settings import Settings
from emotrace.streams.kafka import KafkaLog
from emotrace.streams.kafka_topics import find_flaws
from tests.faults.brokers import KafkaCluster
from tests.support.processes import RedisServer, emotrace, free_port


def test_the_log_opens_while_a_dead_broker_is_still_listed(tmp_path):
    with KafkaCluster(tmp_path) as cluster:
        settings = Settings(kafka=cluster.hosts)
        with closing(KafkaLog(settings)) as log:
            ids = log.ids()
        cluster.await_in_sync()
        cluster.nodes[(cluster.controller() + 1) % 3].kill()
        # Each has two chances in three of asking a live one first.
        for _ in range(10):
            with closing(KafkaLog(settings)) as log:
                assert log.ids() == ids
            assert [flaw for _, flaw in find_flaws(settings) if flaw[0] != "warning"] == []


def test_a_worker_that_cannot_reach_redis_says_that_and_no_more():
    away = f"127.0.0.1:{free_port()}"
    done = emotrace("worker", "--kafka", away, "--redis", f"redis://{away}")
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert line.startswith(f"emotrace: cannot reach Redis at {away}")


def test_a_redis_that_fails_after_its_first_answers_gives_one_line(tmp_path):
    with RedisServer(tmp_path) as server:
        server.client.execute_command("ACL", "SETUSER", "default", "-@hash")
        done = emotrace("serve", "--port", "0", "--redis", server.url)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert line.startswith("emotrace: Redis went away or refused a command (")
