import json
from contextlib import closing

import confluent_kafka
import pytest

import emotrace
from emotrace.errors import Unavailable
from emotrace.settings import Settings
from emotrace.streams.kafka import KafkaLog
from tests.support import processes
from tests.support.inspection import keys_holding
from tests.support.processes import eventually
from tests.support.runs import call, note, rescued_run, session
from tests.support.tenants import Tenant

pytestmark = pytest.mark.xdist_group("kafka")


@pytest.fixture
def tenant(kafka):
    with Tenant(kafka) as made:
        yield made


def produce(tenant, values, partition, compression="none"):
    """As a program that knows nothing of emotrace would."""
    settings = tenant.server.settings
    producer = confluent_kafka.Producer(
        {"bootstrap.servers": settings["kafka"], "compression.type": compression}
    )
    for value in values:
        data = value if isinstance(value, bytes | None) else json.dumps(value).encode()
        producer.produce(f"{settings['kafka_prefix']}.events", data, partition=partition)
    assert producer.flush(60) == 0
    tenant.send([], wait=True)


def read_topic(tenant, topic, until):
    settings, found = tenant.server.settings, []
    consumer = confluent_kafka.Consumer({"bootstrap.servers": settings["kafka"], "group.id": tenant.name})
    consumer.assign(
        [confluent_kafka.TopicPartition(f"{settings['kafka_prefix']}.{topic}", p, 0) for p in range(4)]
    )

    def enough():
        found.extend(each for record in consumer.consume(100, 0.1) for each in json.loads(record.value()))
        return until(found)

    eventually(enough)
    consumer.close()
    return found


def test_a_foreign_producer_may_use_any_partition_and_codec(tenant):
    tenant.send(rescued_run("by-http"), wait=True)
    expected = [state["state"] for state in tenant.episode("agent", "by-http")["states"]]
    for partition, codec in enumerate(("gzip", "snappy", "lz4", "zstd")):
        run = [event | {"tenant": tenant.name, "id": None} for event in rescued_run(codec)]
        produce(tenant, [*run[:4], run[4:]], partition, codec)
        assert [state["state"] for state in tenant.episode("agent", codec)["states"]] == expected


def test_our_producer_packs_and_the_states_and_alerts_reach_their_topics(tenant, monkeypatch):
    monkeypatch.setenv("EMOTRACE_KAFKA_PREFIX", tenant.server.settings["kafka_prefix"])
    run = [event | {"tenant": tenant.name} for event in rescued_run()]
    with emotrace.Producer(tenant.server.settings["kafka"]) as producer:
        answer = producer.send([{"subject": "agent"}, *run])
    assert (answer["accepted"], [reject["index"] for reject in answer["rejected"]]) == (len(run), [0])

    def own(notices):
        return [notice for notice in notices if notice["tenant"] == tenant.name]

    states = own(read_topic(tenant, "states", lambda found: len(own(found)) >= len(run)))
    assert [state["event"] for state in states] == [event["id"] for event in run]
    alert = own(read_topic(tenant, "alerts", own))[0]
    assert (alert["kind"], alert["status"], alert["session"]) == ("stuck", "raised", "rescued")


def test_bad_records_become_dead_letters_and_the_rest_go_on(tenant):
    good = [event | {"tenant": tenant.name} for event in session("mixed", note("first"), note("second"))]
    bad = {"tenant": tenant.name, "subject": "agent", "session": "mixed", "kind": "shout", "text": "quokka"}
    produce(tenant, [b"\xff{", None, [good[0], bad, 7], good[1]], partition=1)
    assert tenant.episode("agent", "mixed")["events"] == 2
    letters = read_topic(tenant, "dead-letters", lambda found: any(each["event"] == bad for each in found))
    assert any('"kind" must be one of' in each["reason"] and each["index"] == 1 for each in letters)
    assert "not valid JSON" in processes.emotrace("dead-letters", **tenant.server.settings).stdout
    tenant.forget("agent", wait=True)
    assert keys_holding(tenant.redis, "quokka") == []


def test_a_foreign_producers_credentials_never_reach_redis(tenant):
    leak = session(
        "leak", call("connect password=wombat4711", "ok"), note("Authorization: Bearer wombat4711abcdef")
    )
    produce(tenant, [[event | {"tenant": tenant.name} for event in leak]], partition=2)
    assert tenant.episode("agent", "leak")["events"] == 2
    assert keys_holding(tenant.redis, "wombat4711") == []


def test_offsets_are_read_through_the_election_of_one_partitions_leader(kafka, monkeypatch):
    with closing(KafkaLog(Settings(**kafka.settings))) as log:
        starts, cluster = log.starts(), log._reader._fetcher._manager.cluster
        leader, answers = cluster.leader_for_partition, [-1, None]
        monkeypatch.setattr(
            cluster, "leader_for_partition", lambda p: answers.pop() if answers else leader(p)
        )
        assert log.starts() == starts
        monkeypatch.setattr(cluster, "leader_for_partition", lambda p: leader(p) if p.partition else -1)
        monkeypatch.setattr("emotrace.streams.kafka._OFFSETS_MS", 300)
        with pytest.raises(Unavailable):
            log.ends()
