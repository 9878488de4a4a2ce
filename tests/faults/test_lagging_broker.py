"""A broker that answers clients, and has not heard of the newest topics."""

import threading
from contextlib import ExitStack, closing

import pytest
from confluent_kafka.admin import NewTopic

from emotrace.errors import Unavailable
from emotrace.settings import Settings
from emotrace.streams.kafka import KafkaLog
from emotrace.streams.kafka_topics import find_flaws
from emotrace.streams.topics import STAGE_TOPICS, TOPICS
from tests.support.broker import Broker, new_cluster_id, node_settings
from tests.support.deployments import admin
from tests.support.processes import PATIENCE, eventually, free_port
from tests.support.relay import relay_to

pytestmark = pytest.mark.xdist_group("lagging-broker")

# Each asks the lagging broker first with one chance in two.
TRIES = 15
FETCH = b"\0\1"


def stop_fetches(relay):
    """A broker fetches the controller's news. Its heartbeats and forwarded requests still get through."""
    stopped = threading.Event()

    def drops(request):
        if is_fetch := request[4:6] == FETCH:
            stopped.set()
        return is_fetch

    relay.drops = drops
    assert stopped.wait(PATIENCE)


def read_ids(**settings):
    with closing(KafkaLog(Settings(**settings), dict.fromkeys(TOPICS, 1))) as log:
        return log.ids()


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """Of a broker that has the topics. Beside it is one that the controller's news no longer reaches."""
    folder, cluster_id = tmp_path_factory.mktemp("brokers"), new_cluster_id()
    ports = free_port(), free_port()
    # A broker that missed a heartbeat on a busy machine would not be listed until it had caught up.
    first = node_settings(0, [ports]) | {"broker.session.timeout.ms": 3_600_000}
    with ExitStack() as stack:
        relay = stack.enter_context(relay_to(ports[1]))
        second = first | {
            "node.id": 1,
            "process.roles": "broker",
            "listeners": f"PLAINTEXT://127.0.0.1:{free_port()}",
            "controller.quorum.voters": f"0@127.0.0.1:{relay.server_address[1]}",
        }
        brokers = []
        for settings in (first, second):
            brokers.append(stack.enter_context(Broker(folder / str(len(brokers)), settings, cluster_id)))
            stack.callback(brokers[-1].kill)
            brokers[-1].await_start()
        client = admin(brokers[0].hosts)
        eventually(lambda: len(client.list_topics(timeout=PATIENCE).brokers) == 2)
        stop_fetches(relay)
        topics = [NewTopic(f"emotrace.{topic}", 1, replica_assignment=[[0]]) for topic in TOPICS]
        for creation in client.create_topics(topics).values():
            creation.result(PATIENCE)
        yield brokers[0].hosts


def test_no_id_is_left_out(hosts):
    for _ in range(TRIES):
        assert set(read_ids(kafka=hosts)) == {"cluster", *STAGE_TOPICS.values()}


def test_every_topic_is_judged_by_its_settings(hosts):
    for _ in range(TRIES):
        flaws = find_flaws(Settings(kafka=hosts))
        assert len([name for name, (_, detail) in flaws if "replicas are 1 on 2" in detail]) == len(TOPICS)


def test_topics_that_no_broker_has_are_an_error_and_not_topics_without_ids(hosts):
    with pytest.raises(Unavailable, match="UnknownTopicOrPartition"):
        read_ids(kafka=hosts, kafka_prefix="absent")
