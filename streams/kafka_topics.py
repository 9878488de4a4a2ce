"""Creating Kafka's topics, and judging those that exist."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Literal, TypeVar

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource

from emotrace.errors import EmotraceError
from emotrace.settings import Settings
from emotrace.streams.kafka_access import TIMEOUT_MS, client_options, denial, group_name, reaching, topic_name
from emotrace.streams.topics import STAGE_TOPICS, TOPICS

logger = logging.getLogger(__name__)

T = TypeVar("T")

LARGEST_RECORD = 4_000_000
# Only after these is a topic left to the broker: its default shape would stay with the store for good.
_CANNOT_CREATE = (
    errors.IncompatibleBrokerVersion,
    errors.UnknownBrokerIdError,
    errors.TopicAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
)
_BAD_SHAPE = (
    errors.InvalidReplicationFactorError,
    errors.InvalidConfigurationError,
    errors.PolicyViolationError,
)
_ASK_ANOTHER = (
    errors.KafkaConnectionError,
    errors.LeaderNotAvailableError,
    errors.UnknownTopicOrPartitionError,
)

Flaw = tuple[Literal["warning", "failed"], str]


@contextmanager
def administering(settings: Settings) -> Iterator[Any]:
    with reaching(settings), closing(KafkaAdminClient(**client_options(settings))) as admin:
        yield admin


def ask_any_broker(settings: Settings, question: Callable[[Any], T]) -> T:
    """One that has just died stays listed for some seconds, and a live one may not yet know a new topic.

    A client picks a broker at random and then keeps to it, so each try has a client of its own.
    """
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while True:
        with administering(settings) as admin:
            try:
                return question(admin)
            except _ASK_ANOTHER:
                if time.monotonic() > deadline:
                    raise
        time.sleep(0.1)


def _describe_topics(admin: Any, names: list[str]) -> dict[str, Any]:
    """By name. The client gives a topic that the broker cannot describe as one with no id or partitions."""
    described = {each["name"]: each for each in admin.describe_topics(names)}
    for name, each in described.items():
        if each["error_code"]:
            raise errors.for_code(each["error_code"])(name)
    return described


def least_in_sync(replicas: int) -> int:
    """How many copies a write must reach. Of two replicas one, or a restart would stop all writes."""
    return 2 if replicas >= 3 else 1


def create_missing(admin: Any, settings: Settings) -> None:
    missing = sorted({topic_name(settings, topic) for topic in TOPICS} - set(admin.list_topics()))
    if not missing:
        return
    replicas = settings.kafka_replicas or min(3, len(admin.describe_cluster()["brokers"]))
    shape = {
        "num_partitions": settings.kafka_partitions,
        "replication_factor": replicas,
        "configs": {
            "min.insync.replicas": str(least_in_sync(replicas)),
            "cleanup.policy": "delete",
            "retention.ms": str(_retention_ms(settings)),
            # Retention deletes whole segments, so this bounds how long text outlives it.
            "segment.ms": str(min(_retention_ms(settings), 24 * 3_600_000)),
            # Idleness goes by arrival, whatever a producer's clock says.
            "message.timestamp.type": "LogAppendTime",
            "max.message.bytes": str(LARGEST_RECORD),
        },
    }
    for name in missing:
        try:
            admin.create_topics({name: shape})
        except errors.TopicAlreadyExistsError:
            pass  # Another process is creating them too.
        except _CANNOT_CREATE as error:
            logger.info("the broker did not create %s (%s); it may do so on first use", name, error)
            return
        except _BAD_SHAPE as error:
            raise EmotraceError(
                f"Kafka refused to create {name} ({type(error).__name__}); set EMOTRACE_KAFKA_REPLICAS, "
                "_PARTITIONS and _RETENTION_HOURS to what it allows, or create the topics yourself"
            ) from None
    # Asked for a topic that it has not yet heard of, a broker may try to make one of its own.
    admin.wait_for_topics(missing, timeout_ms=3 * TIMEOUT_MS)


def read_ids(admin: Any, settings: Settings) -> dict[str, str]:
    """Of the cluster, and of each topic that a stage reads. Before Kafka 2.8 a topic has none."""
    topics: dict[str, str] = {topic_name(settings, topic): topic for topic in STAGE_TOPICS.values()}
    found = {topics[name]: each.get("topic_id") for name, each in _describe_topics(admin, [*topics]).items()}
    found["cluster"] = admin.describe_cluster()["cluster_id"]
    return {name: str(id) for name, id in found.items() if id}


def check_reading(settings: Settings, stages: list[str]) -> None:
    """Raises if an ACL keeps a stage from its consumer group."""
    with administering(settings) as admin:
        for group in (group_name(settings, stage) for stage in stages):
            try:
                allowed = admin.describe_groups([group])[group].get("authorized_operations")
            except errors.GroupAuthorizationFailedError:
                allowed = ["nothing"]
            except errors.KafkaError:
                continue  # A new cluster has no coordinators yet. Access is checked before that is.
            if allowed and "READ" not in allowed:
                raise EmotraceError(denial(settings, "Read", f"the consumer group {group}"))


def find_flaws(settings: Settings) -> Iterator[tuple[str, Flaw]]:
    """Each topic's name with each setting or state that puts its records at risk."""
    names = [topic_name(settings, topic) for topic in TOPICS]

    def describe(admin: Any) -> tuple[int, dict[str, Any], dict[str, Any]]:
        resources = [ConfigResource("TOPIC", name) for name in names]
        return (
            len(admin.describe_cluster()["brokers"]),
            {name: each["partitions"] for name, each in _describe_topics(admin, names).items()},
            admin.describe_configs(resources, config_filter="all")["topic"],
        )

    brokers, partitions, described = ask_any_broker(settings, describe)
    for name in names:
        if config := {key: entry["value"] for key, entry in described[name].items()}:
            flaws = [*replica_flaws(config, partitions[name], brokers), *_record_flaws(config, settings)]
        else:
            flaws = [("warning", "the settings cannot be read; add an ACL that allows DescribeConfigs")]
        yield from ((name, flaw) for flaw in flaws)


def replica_flaws(config: dict[str, str], partitions: list[dict[str, Any]], brokers: int) -> Iterator[Flaw]:
    replicas = min(len(each["replica_nodes"]) for each in partitions)
    in_sync, needed = min(len(each["isr_nodes"]) for each in partitions), int(config["min.insync.replicas"])
    if replicas < min(3, brokers):
        yield "warning", f"replicas are {replicas} on {brokers} brokers; reassign to {min(3, brokers)}"
    if needed < least_in_sync(replicas):
        yield "warning", f"min.insync.replicas is {needed}, so one broker's loss may lose events; set it to 2"
    elif needed > max(1, replicas - 1):
        way_out = f"so one broker's restart stops writes; set it to {least_in_sync(replicas)}"
        yield "warning", f"min.insync.replicas is {needed} of {replicas} replicas, {way_out}"
    if in_sync < replicas:
        state = f"a partition has {in_sync} of {replicas} replicas in sync; bring its brokers back"
        yield "failed" if in_sync < needed else "warning", state
    if config.get("unclean.leader.election.enable") == "true":
        yield "warning", "unclean.leader.election.enable lets an election drop events; set it to false"


def _record_flaws(config: dict[str, str], settings: Settings) -> Iterator[Flaw]:
    if "compact" in config.get("cleanup.policy", ""):
        yield "failed", "cleanup.policy compacts, which refuses records without keys; set it to delete"
    if config.get("message.timestamp.type", "LogAppendTime") != "LogAppendTime":
        yield "warning", "idleness goes by producers' clocks; set message.timestamp.type to LogAppendTime"
    if int(size := config.get("max.message.bytes", LARGEST_RECORD)) < LARGEST_RECORD:
        yield (
            "warning",
            f"max.message.bytes is {size}, which refuses large events; set it to {LARGEST_RECORD}",
        )
    if int(size := config.get("retention.bytes", -1)) >= 0:
        yield "warning", f"retention.bytes is {size}, so a backlog may be deleted unread; set it to -1"
    wanted = _retention_ms(settings)
    if (kept := int(config.get("retention.ms", wanted))) != wanted:
        risk = "a backlog is deleted sooner" if 0 <= kept < wanted else "erased text stays in the log longer"
        way_out = f"set it to {wanted}, or change EMOTRACE_KAFKA_RETENTION_HOURS"
        yield "warning", f"retention.ms is {kept}, so {risk} than configured; {way_out}"


def _retention_ms(settings: Settings) -> int:
    return int(settings.kafka_retention_hours * 3_600_000)
