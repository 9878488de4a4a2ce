"""Stores that can be made to fail: a primary with a replica and a Sentinel, and a Redis Cluster."""

import os
import signal
import time
from contextlib import suppress

from redis import RedisError

from emotrace.store.backend.slots import slot_of
from tests.store.clusters import RedisCluster
from tests.support.processes import RedisServer, eventually

_OPTIONS = ("--appendonly", "yes", "--auto-aof-rewrite-percentage", "0", "--repl-diskless-sync-delay", "0")
_MOVED_SLOTS = 15


class ReplicatedRedis:
    def __init__(self, folder, stack):
        self._stack = stack
        self.primary = self._start(folder / "one")
        self.replica = self._start(folder / "two", "--replicaof", "127.0.0.1", self.primary.port)
        self.await_replica()
        # It fails over when told to. Left to its timers, it would take a busy machine for a dead primary.
        watch = folder / "sentinel.conf"
        watch.write_text(
            f"sentinel monitor store 127.0.0.1 {self.primary.port} 1\n"
            "sentinel down-after-milliseconds store 600000\n"
        )
        self.sentinel = stack.enter_context(RedisServer(folder, "--sentinel", config=watch))
        self.url = f"redis+sentinel://127.0.0.1:{self.sentinel.port}/store"

    @property
    def client(self):
        return self.primary.client

    def strike(self, rng):
        """One fault, mended. Returns its name."""
        self.await_replica()
        if rng.random() < 0.25:
            self.primary.kill()
            self.restart()
            return "kill_redis"
        self.cut_replication()
        behind = _await_writes(self.primary)
        if rng.random() < 0.3:
            self._replace_paused()
            return "replace_paused_redis"
        self.primary.kill()
        self.fail_over()
        return "fail_over_redis" + "_losing_writes" * behind

    def await_replica(self):
        def ready():
            servers = [server.client.info() for server in (self.primary, self.replica)]
            rewriting = any(s["aof_rewrite_in_progress"] or s["aof_rewrite_scheduled"] for s in servers)
            return servers[1].get("master_link_status") == "up" and not rewriting

        eventually(ready)

    def await_rewrite(self):
        """The one that emotrace orders from each new primary."""
        eventually(lambda: self.primary.client.info()["aof_rewrites"])
        self.await_replica()

    def written(self):
        """The size of the primary's append-only file."""
        return self._file().stat().st_size

    def restart(self, cut_to=None):
        """After a kill. Cutting the file loses the last writes, as a power cut does."""
        if cut_to is not None:
            os.truncate(self._file(), cut_to)
        self.primary = self._start(self.primary.folder, port=self.primary.port)
        self.await_rewrite()

    def cut_replication(self):
        self.replica.client.config_set("masteruser", "nobody", "masterauth", "wrong")
        self.replica.client.client_kill_filter(_type="master")

    def fail_over(self):
        """After a kill. The old primary comes back as the replica."""
        self._promote()
        old, self.primary = self.primary, self.replica
        self.replica = self._start(old.folder, "--replicaof", "127.0.0.1", self.primary.port, port=old.port)

    def _replace_paused(self):
        """The old primary wakes, and takes writes until Sentinel has made it the replica."""
        self.primary.signal(signal.SIGSTOP)
        self._promote()
        self.primary, self.replica = self.replica, self.primary
        self.replica.signal(signal.SIGCONT)
        self.await_replica()

    def _promote(self):
        def promoted():
            with suppress(RedisError):
                if self.sentinel.client.sentinel_master("store")["port"] == self.replica.port:
                    return True
                self.sentinel.client.sentinel_failover("store")
            return False

        eventually(promoted, pause=0.2)
        # It may be a replica again some day.
        self.replica.client.config_set("masteruser", "", "masterauth", "")

    def _start(self, folder, *options, port=None):
        return self._stack.enter_context(RedisServer(folder, *_OPTIONS, *options, port=port))

    def _file(self):
        files = (self.primary.folder / "appendonlydir").glob("*.incr.aof")
        return max(files, key=lambda path: int(path.name.split(".")[2]))


class ClusteredRedis:
    """Three shards, each with a replica."""

    def __init__(self, folder, stack):
        self._cluster = stack.enter_context(RedisCluster(folder / "cluster"))
        self.url, self.client = self._cluster.url, self._cluster.client

    def await_replica(self):
        for primary in self._cluster.primaries():
            self._cluster.await_replica(primary)

    def strike(self, rng):
        self.await_replica()
        source, target = rng.sample(self._cluster.primaries(), 2)
        how = rng.choice(["reshard", "reshard", "take_over", "elect", "pause"])
        if how == "reshard":
            held = sorted({slot_of(key) for key in source.client.scan_iter(count=5_000)})
            for slot in rng.sample(held, min(len(held), _MOVED_SLOTS)):
                self._cluster.move_slot(slot, target, midway=lambda: time.sleep(0.2))
            return held and "reshard_cluster"
        self._cluster.cut_replication(source)
        behind = _await_writes(source)
        if how == "take_over":
            self._cluster.fail_over(source)
        else:
            self._cluster.await_election(source, paused=how == "pause")
        return "replace_paused_shard" if how == "pause" else "fail_over_shard" + "_losing_writes" * behind


def _await_writes(server):
    """Whether it took some in the next few seconds."""

    def changes():
        return server.client.info("persistence")["rdb_changes_since_last_save"]

    before = changes()
    with suppress(AssertionError):
        eventually(lambda: changes() > before + 20, 10, pause=0.2)
    return changes() > before


STORES = {"sentinel": ReplicatedRedis, "cluster": ClusteredRedis}
