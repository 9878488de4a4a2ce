"""Three Kafka nodes, each a broker and a controller, that can be made to fail."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaError

from tests.support.broker import START_SECONDS, Broker, new_cluster_id, node_settings
from tests.support.processes import eventually, free_port

_SETTINGS = {
    "min.insync.replicas": 2,
    "auto.leader.rebalance.enable": "false",
    # At the defaults, a busy machine has elections with no fault.
    "controller.quorum.fetch.timeout.ms": 5_000,
    "controller.quorum.election.timeout.ms": 2_000,
}


class KafkaCluster:
    def __init__(self, folder):
        ports, cluster_id = [(free_port(), free_port()) for _ in range(3)], new_cluster_id()

        def start(number):
            return Broker(folder / f"broker-{number}", node_settings(number, ports) | _SETTINGS, cluster_id)

        with ThreadPoolExecutor(3) as pool:
            self.nodes = list(pool.map(start, range(3)))
        self.hosts = ",".join(node.hosts for node in self.nodes)

    def __enter__(self):
        try:
            for node in self.nodes:
                node.await_start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for node in self.nodes:
            node.kill()
            node.stop()

    def restart(self, number):
        """After it has ended. Returns once it is in sync again."""
        old = self.nodes[number]
        old.stop()
        self.nodes[number] = Broker(old.folder, old.settings)
        self.nodes[number].await_start()
        self.await_in_sync()

    def await_in_sync(self):
        def in_sync(admin):
            partitions = [each for topic in admin.describe_topics() for each in topic["partitions"]]
            return all(len(each["isr_nodes"]) == 3 for each in partitions)

        for node in self.nodes:
            assert node.popen.poll() is None, node.output[-3_000:]
        eventually(lambda: self._ask(in_sync), START_SECONDS, pause=0.5)

    def controller(self):
        """The number of the node that leads the quorum."""

        def leader(admin):
            found = admin.describe_metadata_quorum()["topics"][0]["partitions"][0]
            return not found["error"] and found["leader_id"] >= 0 and [found["leader_id"]]

        return eventually(lambda: self._ask(leader), pause=0.5)[0]

    def move_leaders(self, topic):
        """Hand each partition to another replica in sync. Returns whether any was seen to move."""

        def move(admin):
            def partitions():
                return {
                    each["partition_index"]: each for each in admin.describe_topics([topic])[0]["partitions"]
                }

            before = partitions()
            orders = {
                TopicPartition(topic, index): sorted(
                    each["replica_nodes"], key=lambda n: (n not in each["isr_nodes"], n == each["leader_id"])
                )
                for index, each in before.items()
            }
            admin.alter_partition_reassignments(orders)
            admin.elect_leaders(0, {topic: list(before)}, raise_errors=False)

            def moved():
                return any(
                    each["leader_id"] == orders[TopicPartition(topic, index)][0] != before[index]["leader_id"]
                    for index, each in partitions().items()
                )

            with suppress(AssertionError):
                return eventually(moved, 5, pause=0.2)

        return bool(self._ask(move))

    def _ask(self, question):
        """None if the cluster does not answer."""
        with (
            suppress(KafkaError),
            closing(KafkaAdminClient(bootstrap_servers=self.hosts, request_timeout_ms=10_000)) as admin,
        ):
            return question(admin)
