from contextlib import closing

import pytest
from confluent_kafka.admin import ConfigResource, NewTopic

from emotrace.admin.doctor import examine
from emotrace.errors import EmotraceError
from emotrace.settings import Settings
from emotrace.streams.kafka import KafkaLog
from emotrace.streams.kafka_topics import replica_flaws
from emotrace.streams.topics import TOPICS
from tests.support.deployments import admin, empty_topics, kafka_settings
from tests.support.processes import PATIENCE, eventually

pytestmark = pytest.mark.xdist_group("kafka-topics")


def settings_findings(settings):
    found = examine(Settings(**settings, embedder="fast"), False)
    return [(each.status, each.detail) for each in found if each.check == "settings"]


def test_missing_topics_are_created_as_the_settings_say():
    with empty_topics() as topics, closing(KafkaLog(Settings(**topics, kafka_retention_hours=2))) as log:
        assert log.partitions == dict.fromkeys(TOPICS, 4)
        client = admin(topics["kafka"])
        [answer] = client.describe_configs(
            [ConfigResource("topic", f"{topics['kafka_prefix']}.events")]
        ).values()
        own = {name: entry.value for name, entry in answer.result(PATIENCE).items() if entry.source == 1}
    assert own["min.insync.replicas"] in ("1", "2")
    assert (own["retention.ms"], own["message.timestamp.type"]) == ("7200000", "LogAppendTime")


def test_more_replicas_than_brokers_is_refused_with_the_setting_to_change():
    with empty_topics() as topics, pytest.raises(EmotraceError, match="set EMOTRACE_KAFKA_REPLICAS"):
        KafkaLog(Settings(**topics, kafka_replicas=99))


def test_doctor_finds_nothing_in_topics_that_emotrace_made(tmp_path):
    with kafka_settings(tmp_path) as settings:
        assert [status for status, _ in settings_findings(settings)] == ["ok"]


def test_doctor_names_each_unsafe_setting_of_a_topic_made_by_hand(tmp_path):
    unsafe = {
        "cleanup.policy": "compact",
        "max.message.bytes": "1000",
        "message.timestamp.type": "CreateTime",
        "min.insync.replicas": "2",
        "retention.bytes": "1000",
        "retention.ms": "1000",
        "unclean.leader.election.enable": "true",
    }
    with kafka_settings(tmp_path) as settings:
        client, name = admin(settings["kafka"]), f"{settings['kafka_prefix']}.states"
        client.create_topics([NewTopic(name, 4, 1, config=unsafe)])[name].result(PATIENCE)
        eventually(lambda: name in client.list_topics(timeout=PATIENCE).topics)
        found = settings_findings(settings)
    assert all(detail.startswith(f"{name}: ") for _, detail in found)
    statuses = {key: status for key in unsafe for status, detail in found if key in detail}
    assert statuses == dict.fromkeys(unsafe, "warning") | {"cleanup.policy": "failed"}


@pytest.mark.parametrize(
    ("replicas", "in_sync", "needed", "expected"),
    [
        (3, 3, 2, []),
        (3, 3, 1, [("warning", "set it to 2")]),
        (3, 3, 3, [("warning", "restart stops writes")]),
        (3, 2, 2, [("warning", "2 of 3 replicas in sync")]),
        (3, 1, 2, [("failed", "1 of 3 replicas in sync")]),
        (1, 1, 1, [("warning", "reassign to 3")]),
    ],
)
def test_replication_on_three_brokers_is_judged(replicas, in_sync, needed, expected):
    partitions = [{"replica_nodes": range(replicas), "isr_nodes": range(in_sync)}]
    flaws = list(replica_flaws({"min.insync.replicas": str(needed)}, partitions, 3))
    assert [status for status, _ in flaws] == [status for status, _ in expected]
    assert all(words in detail for (_, detail), (_, words) in zip(flaws, expected, strict=True))
