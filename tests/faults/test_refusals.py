"""Where going on would do harm in silence, emotrace stops and says why."""

import time
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import pytest
from confluent_kafka.admin import NewTopic

from emotrace import Client
from emotrace.errors import EmotraceError
from emotrace.store.backend import folder
from emotrace.store.backend.connection import connect
from emotrace.store.keys import subject_keys
from emotrace.streams.continuity import KEY
from tests.faults.rig import paused
from tests.support.deployments import admin, kafka_settings, pad
from tests.support.processes import PATIENCE, Worker, eventually
from tests.support.runs import smooth_run


def test_a_batch_that_redis_wrote_in_part_stops_the_server(start):
    with start(embedder="fast") as server, Client(server.url) as client:
        connect(server.redis_url).set(subject_keys("default", "agent").steps("run"), "another program's")
        client.send(smooth_run("run"))
        with pytest.raises(EmotraceError, match=r"only part of a batch of events:0 \(WRONGTYPE"):
            server.failure.result(PATIENCE)


def test_a_topic_replaced_in_a_pause_too_short_for_a_rebalance_stops_the_worker(tmp_path):
    """The worker gets no error from Kafka: its next fetch finds records at the offset that it asks for."""
    with kafka_settings(tmp_path) as settings, Worker("detect", **settings, embedder="fast") as worker:
        topic, client = f"{settings['kafka_prefix']}.events", admin(settings["kafka"])
        worker.await_output("detect has partitions")
        pad(settings, 1)
        eventually(lambda: connect(settings["redis"]).hexists(KEY, "events:0"))
        with paused(worker):
            time.sleep(1.5)  # The broker answers the fetch in flight before the topic goes.
            client.delete_topics([topic])[topic].result(PATIENCE)
            eventually(lambda: topic not in client.list_topics(timeout=PATIENCE).topics)
            client.create_topics([NewTopic(topic, settings["kafka_partitions"])])[topic].result(PATIENCE)
            eventually(lambda: topic in client.list_topics(timeout=PATIENCE).topics)
            pad(settings, 2)
        assert worker.popen.wait(PATIENCE) == 1
        assert "the log was replaced: the events topic has the id" in worker.output


def test_no_second_redis_starts_beside_one_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_SILENT_SECONDS", 0)
    with closing(folder.DataFolder(str(tmp_path))) as first:
        # As after a crash, when the folder's lock is free; and someone has cleaned the socket away.
        (tmp_path / "lock").unlink()
        socket = Path(unquote(first.url.removeprefix("unix://")))
        socket.rename(aside := socket.with_suffix(".aside"))
        try:
            with pytest.raises(EmotraceError, match="a Redis still has"):
                folder.DataFolder(str(tmp_path))
        finally:
            aside.rename(socket)
