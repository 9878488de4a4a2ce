"""The product as users run it, on either transport."""

import os
import uuid
from contextlib import ExitStack, contextmanager

from confluent_kafka import OFFSET_END, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from emotrace.streams.topics import TOPICS
from tests.store.clusters import chosen_redis
from tests.support.broker import shared_broker
from tests.support.processes import PATIENCE, Server, Worker


def admin(hosts):
    """Keep a reference to it until its requests are answered."""
    return AdminClient({"bootstrap.servers": hosts, "log_level": 0})


def pad(settings, count):
    """Append that many records with no events to each partition of the events topic."""
    producer = Producer({"bootstrap.servers": settings["kafka"], "log_level": 0})
    for partition in list(range(settings["kafka_partitions"])) * count:
        producer.produce(f"{settings['kafka_prefix']}.events", b"[]", partition=partition)
    assert not producer.flush(PATIENCE)


def delete_records(hosts, topic, partition):
    """All that the partition holds, as retention would."""
    client = admin(hosts)
    [deletion] = client.delete_records([TopicPartition(topic, partition, OFFSET_END)]).values()
    deletion.result(PATIENCE)


@contextmanager
def empty_topics(hosts=None):
    """Settings for topics that are deleted afterwards: on EMOTRACE_TEST_KAFKA, or the test run's broker."""
    hosts = hosts or os.environ.get("EMOTRACE_TEST_KAFKA") or shared_broker().hosts
    prefix = f"test-{uuid.uuid4().hex[:8]}"
    try:
        yield {"kafka": hosts, "kafka_prefix": prefix, "kafka_partitions": 4}
    finally:
        client = admin(hosts)
        for deletion in client.delete_topics([f"{prefix}.{topic}" for topic in TOPICS]).values():
            deletion.exception(PATIENCE)


@contextmanager
def kafka_settings(folder):
    """Settings for an empty Redis and empty topics."""
    with empty_topics() as topics, chosen_redis(folder) as redis:
        yield topics | {"redis": redis.url}


@contextmanager
def on_kafka(folder, workers=2, **settings):
    """A server, with its `settings` and its `workers`."""
    with ExitStack() as stack:
        settings |= stack.enter_context(kafka_settings(folder))
        started = [stack.enter_context(Worker(**settings)) for _ in range(workers)]
        server = stack.enter_context(Server(**settings))
        server.settings, server.workers = settings, started
        yield server
