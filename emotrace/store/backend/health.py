"""Whether Redis can be written to, and whether it is set up to keep what it is given."""

from collections.abc import Iterator
from typing import Any, Literal

from redis import Redis, RedisError, ResponseError
from redis.exceptions import NoPermissionError, OutOfMemoryError, ReadOnlyError

from emotrace.store.backend.cluster import Cluster, Shard, as_cluster, primaries
from emotrace.store.backend.slots import slot_key

_NEARLY_FULL = 0.9
# It writes nothing, but Redis refuses a script with this first line wherever it would refuse a write.
_AS_A_WRITE = "#!lua\nreturn 1"

# What was checked, how bad it is, and the way out.
Flaw = tuple[str, Literal["warning", "failed"], str]


def check_writable(redis: Redis) -> None:
    """Raises what a write would, on any shard."""
    if cluster := as_cluster(redis):
        for shard in cluster.shards():
            redis.eval(_AS_A_WRITE, 1, slot_key(shard.slot, "applied"))
    else:
        redis.eval(_AS_A_WRITE, 0)


def reach_primaries(cluster: Cluster) -> list[Shard]:
    """Hear from each, so that the client's epoch shows every failover and restart so far."""
    shards = cluster.shards()
    with cluster.pipeline() as pipeline:
        for shard in shards:
            pipeline.hlen(slot_key(shard.slot, "applied"))
        pipeline.execute()
    return shards


def explain(error: RedisError) -> str:
    if isinstance(error, OutOfMemoryError):
        return "Redis is out of memory; raise its maxmemory, then try again"
    if isinstance(error, ReadOnlyError):
        return "Redis is a replica and takes no writes; try again, or point --redis at the primary"
    if isinstance(error, NoPermissionError):
        return (
            "Redis's ACL refuses a command; let emotrace's user run +@all -@dangerous on the keys emotrace:*"
        )
    return f"Redis does not answer ({type(error).__name__}); try again"


def describe(redis: Redis) -> str:
    nodes = primaries(redis)
    version = f"version {hello(nodes[0])[b'version'].decode()}"
    return f"{version}, a cluster of {len(nodes)} primaries" if as_cluster(redis) else version


def hello(redis: Redis) -> dict[bytes, Any]:
    """What the server says of itself. Unlike INFO, no ACL can refuse it."""
    answer: Any = redis.execute_command("HELLO", 2)  # type: ignore[no-untyped-call]
    return dict(zip(answer[::2], answer[1::2], strict=True))


def flaws(redis: Redis, holds_log: bool) -> list[Flaw]:
    """Each once, whichever primaries have it."""
    return list(dict.fromkeys(flaw for node in primaries(redis) for flaw in _flaws(node, holds_log)))


def _flaws(node: Redis, holds_log: bool) -> Iterator[Flaw]:
    try:
        info: Any = node.info()
    except ResponseError:
        yield (
            "settings",
            "warning",
            "Redis refuses INFO, so eviction and restarts go unseen; allow it with +info",
        )
        return
    if (policy := info["maxmemory_policy"]) != "noeviction":
        yield "eviction", "failed", f"maxmemory-policy is {policy}, which drops data; set it to noeviction"
    if info["maxmemory"] and info["used_memory"] > _NEARLY_FULL * info["maxmemory"]:
        yield "memory", "warning", f"over {_NEARLY_FULL:.0%} of maxmemory ({info['maxmemory_human']}) is used"
    if not info["aof_enabled"]:
        way_out = "appendonly is off, so a crash loses what the log no longer holds; set it to yes"
        yield "persistence", "failed" if holds_log else "warning", way_out
    elif holds_log and _setting(node, "appendfsync") != "always":
        way_out = "the log is in Redis, so a power cut may lose accepted events; set appendfsync to always"
        yield "persistence", "warning", way_out


def _setting(node: Redis, name: str) -> str | None:
    try:
        found: Any = node.config_get(name)
    except ResponseError:  # Hosted servers turn CONFIG off.
        return None
    return str(found[name])
