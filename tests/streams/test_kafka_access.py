"""SASL, TLS and ACLs, on the test broker's secured listener."""

import pytest
import trustme
from confluent_kafka import admin as acl

from emotrace import Client
from emotrace.admin.doctor import examine
from emotrace.errors import EmotraceError, Unavailable
from emotrace.settings import Settings
from emotrace.streams.kafka import KafkaLog
from tests.support.broker import PASSWORDS, shared_broker
from tests.support.deployments import admin, empty_topics
from tests.support.processes import PATIENCE, RedisServer, Worker, eventually
from tests.support.runs import smooth_run

pytestmark = pytest.mark.xdist_group("kafka-topics")


@pytest.fixture
def guest(tmp_path):
    """The settings of a user whom no ACL allows anything yet."""
    broker = shared_broker()
    with empty_topics(broker.hosts) as topics, RedisServer(tmp_path) as redis:
        yield topics | {
            "kafka": broker.secure_hosts,
            "kafka_tls": True,
            "kafka_ca_file": broker.ca_file,
            "kafka_sasl_mechanism": "PLAIN",
            "kafka_username": "guest",
            "kafka_password": PASSWORDS["guest"],
            "redis": redis.url,
            "embedder": "fast",
        }


def rule(settings, resource, operations, permission="ALLOW"):
    client, place = admin(shared_broker().hosts), (settings["kafka_prefix"], "PREFIXED", "User:guest", "*")
    for operation in operations.split():
        binding = (resource, *place, operation, permission)
        [creation] = client.create_acls([acl.AclBinding(*binding)]).values()
        creation.result(PATIENCE)
        eventually(lambda b=binding: client.describe_acls(acl.AclBindingFilter(*b)).result(PATIENCE))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kafka_password": "wrong-secret"}, 'refused the password of "guest"'),
        ({"kafka_sasl_mechanism": "SCRAM-SHA-512"}, 'refused the password of "guest"'),
        ({"kafka_sasl_mechanism": "SCRAM-SHA-256"}, "does not take SCRAM-SHA-256"),
        ({"kafka_ca_file": ""}, "certificate that cannot be trusted"),
    ],
)
def test_a_refused_connection_is_named_and_is_no_timeout(guest, change, cause):
    with pytest.raises(EmotraceError, match=cause) as raised:
        KafkaLog(Settings(**guest | change))
    assert not isinstance(raised.value, Unavailable)
    assert "secret" not in str(raised.value)


def test_doctor_names_a_wrong_authority(guest, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    found = examine(Settings(**guest | {"kafka_ca_file": str(tmp_path / "other.pem")}), False)
    [broker] = [each for each in found if each.check == "broker"]
    assert (broker.status, "EMOTRACE_KAFKA_CA_FILE" in broker.detail) == ("failed", True)


def test_denied_topics_are_named(guest):
    with pytest.raises(EmotraceError, match=f"denies the user guest the topics {guest['kafka_prefix']}"):
        KafkaLog(Settings(**guest))


def test_a_worker_whose_group_is_denied_says_so_and_is_never_ready(guest):
    rule(guest, "TOPIC", "CREATE READ WRITE")
    with Worker("detect", **guest) as worker:
        assert worker.popen.wait(PATIENCE) == 1
        assert f"the consumer group {guest['kafka_prefix']}.detect; add an ACL" in worker.output
        assert "probes at" not in worker.output
    statuses = {each.check: each.status for each in examine(Settings(**guest), False)}
    assert (statuses["groups"], statuses["settings"]) == ("failed", "warning")


@pytest.mark.parametrize(("resource", "named"), [("GROUP", "consumer group"), ("TOPIC", "topic")])
def test_the_documented_acls_suffice_and_a_worker_that_loses_one_stops(guest, start, resource, named):
    rule(guest, "TOPIC", "CREATE READ WRITE")
    rule(guest, "GROUP", "READ")
    with Worker("detect", **guest) as worker, start(**guest) as server, Client(server.url) as client:
        client.send(smooth_run("run"))
        eventually(lambda: client.episode("agent", "run")["events"] == len(smooth_run("run")))
        rule(guest, resource, "READ", "DENY")
        assert worker.popen.wait(PATIENCE) == 1
        assert f"denies the user guest the {named} {guest['kafka_prefix']}." in worker.output
