"""The client of a Redis Cluster, made to answer as that of one primary does."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct
from redis import ConnectionError, Redis, RedisCluster, ResponseError
from redis.cluster import ClusterNode
from redis.exceptions import RedisClusterException, RedisClusterUnreachableError, SlotNotCoveredError

# Each primary's address, and which run of its process answers there.
Epoch = frozenset[tuple[str, str]]


class Shard(Struct):
    # Any one of its slots.
    slot: int
    # Those that are away count too: one may come back and be promoted.
    replicas: int


class Cluster(RedisCluster):
    def __init__(self, url: str, **options: Any) -> None:
        self._runs: dict[str, str] = {}
        with _as_redis_errors():
            # The node in the URL stays among those asked for the layout, for when all addresses change.
            super().__init__(
                url=url, redis_connect_func=self._note_run, dynamic_startup_nodes=False, **options
            )

    @property
    def epoch(self) -> Epoch:
        """Changes before any answer is read from a shard that may have lost writes."""
        return frozenset((node.name, self._runs.get(node.name, "")) for node in self.primaries())

    def primaries(self) -> list[ClusterNode]:
        return list(self.get_primaries())  # type: ignore[no-untyped-call]

    def primary_of(self, slot: int) -> ClusterNode:
        with _as_redis_errors():
            return self.nodes_manager.get_node_from_slot(slot)

    def direct(self, node: ClusterNode) -> Redis:
        return self.get_redis_connection(node)

    def shards(self) -> list[Shard]:
        """As the cluster sees them now."""
        found: Any = self.cluster_nodes()
        masters = [node["master_id"] for node in found.values()]
        return [
            Shard(int(node["slots"][0][0]), masters.count(node["node_id"]))
            for node in found.values()
            if node["slots"]
        ]

    def execute_command(self, *args: Any, **options: Any) -> Any:
        with _as_redis_errors():
            return super().execute_command(*args, **options)  # type: ignore[no-untyped-call]

    def pipeline(self, transaction: Any = None, shard_hint: Any = None) -> Any:
        """Never a transaction, which fails while its slot moves. A node gets its commands together."""
        pipeline = super().pipeline()  # type: ignore[no-untyped-call]
        pipeline.execute = _as_redis_errors()(pipeline.execute)
        return pipeline

    def _note_run(self, connection: Any) -> None:
        try:
            connection.send_command("INFO", "server")
            run = connection.read_response().partition(b"run_id:")[2][:40].decode()
        except ResponseError:
            run = ""
        # Where INFO does not say, any new connection may have reached a restarted node.
        self._runs[f"{connection.host}:{connection.port}"] = run or secrets.token_hex(8)


@contextmanager
def _as_redis_errors() -> Iterator[None]:
    """The library's errors for a cluster that is away are no `RedisError`, which is what callers wait out."""
    try:
        yield
    except (RedisClusterUnreachableError, SlotNotCoveredError) as error:
        raise ConnectionError(str(error)) from error
    except RedisClusterException as error:
        if error.__cause__ or "slots are not covered" in str(error):
            raise ConnectionError(str(error)) from error
        raise


def as_cluster(redis: object) -> Cluster | None:
    return redis if isinstance(redis, Cluster) else None


def primaries(redis: Redis) -> list[Redis]:
    """For commands that are about a server and no key."""
    cluster = as_cluster(redis)
    return [cluster.direct(node) for node in cluster.primaries()] if cluster else [redis]
