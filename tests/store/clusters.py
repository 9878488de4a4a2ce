"""A real Redis Cluster on loopback that can be made to fail, and the servers that the suite runs on.

EMOTRACE_TEST_REDIS names them: `cluster`, `valkey`, or `valkey,cluster`.
"""

import os
import shutil
import signal
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from redis import RedisError

from emotrace.store.backend.connection import connect
from emotrace.store.backend.slots import SLOTS, slot_of
from tests.support import processes

CHOSEN = set(filter(None, os.environ.get("EMOTRACE_TEST_REDIS", "").split(",")))
assert not CHOSEN - {"cluster", "valkey"}, "EMOTRACE_TEST_REDIS is cluster, valkey or valkey,cluster"

_NEVER_MS = 600_000
_ELECTION_MS = 4_000


class RedisCluster:
    """It fails over when told to. Left to its timers, it would take a busy machine for a dead primary."""

    def __init__(self, folder, shards=3, replicas=1, options=()):
        self._folder, self._stack = Path(folder), ExitStack()
        self._options = (
            *("--cluster-enabled", "yes", "--cluster-node-timeout", _NEVER_MS),
            *("--cluster-allow-replica-migration", "no", "--repl-diskless-sync-delay", 0, *options),
        )
        try:
            self.nodes = [self._start(self._folder / f"node-{n}") for n in range(shards * (1 + replicas))]
            self._form(shards)
            self.url = self.nodes[0].url
            self.client = self._stack.enter_context(connect(self.url))
        except BaseException:
            self._stack.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for node in self.nodes:
            node.kill()
        self._stack.close()

    def primaries(self):
        return [node for node in self.nodes if _is_up(node) and node.client.role()[0] == b"master"]

    def replica_of(self, primary):
        roles = ((node, node.client.role()) for node in self.nodes if _is_up(node))
        return next(node for node, role in roles if role[0] == b"slave" and role[2] == primary.port)

    def primary_of(self, key):
        """The node that serves a key, or a slot."""
        slot = key if isinstance(key, int) else slot_of(key)
        return next(n for n in self.primaries() if any(first <= slot <= last for first, last in _slots(n)))

    def cut_replication(self, primary):
        """From now on its replica gets nothing, so a failover loses what is written."""
        self.await_replica(primary)
        replica = self.replica_of(primary).client
        replica.config_set("masteruser", "nobody", "masterauth", "wrong")
        replica.client_kill_filter(_type="master")

    def await_replica(self, primary):
        replica, written = self.replica_of(primary).client, primary.client.role()[1]
        processes.eventually(lambda: (role := replica.role())[3] == b"connected" and role[4] >= written)

    def fail_over(self, primary):
        """Kill it and promote its replica, which is returned. It comes back as that one's replica."""
        replica = self.replica_of(primary)
        primary.kill()
        replica.client.config_set("masteruser", "", "masterauth", "")
        _cluster(replica, "FAILOVER", "TAKEOVER")
        self._await_agreement()
        self.restart(primary)
        self._await_exchange(primary, replica)
        return replica

    def await_election(self, primary, paused):
        """Kill or pause it, until the cluster's own timers have promoted its replica."""
        replica = self.replica_of(primary)
        self._set_timeout(_ELECTION_MS)
        primary.signal(signal.SIGSTOP if paused else signal.SIGKILL)
        replica.client.config_set("masteruser", "", "masterauth", "")
        processes.eventually(lambda: replica.client.role()[0] == b"master", pause=0.2)
        primary.signal(signal.SIGCONT) if paused else self.restart(primary)
        self._await_exchange(primary, replica)
        self._set_timeout(_NEVER_MS)

    def _set_timeout(self, milliseconds):
        for node in self.nodes:
            node.client.config_set("cluster-node-timeout", milliseconds)

    def _await_exchange(self, old, new):
        processes.eventually(lambda: old.port in [node.port for node in self._replicas()])
        self.await_replica(new)
        self._await_agreement()

    def restart(self, node):
        node.kill()
        self.nodes[self.nodes.index(node)] = started = self._start(node.folder, node.port, node.bus)
        return started

    def move_slot(self, slot, target, midway=lambda: None):
        """As `redis-cli --cluster reshard` does. `midway` is called when one key has moved."""
        if (source := self.primary_of(slot)) is target:
            return
        _cluster(target, "SETSLOT", slot, "IMPORTING", source.id)
        _cluster(source, "SETSLOT", slot, "MIGRATING", target.id)
        count = 1
        while keys := _cluster(source, "GETKEYSINSLOT", slot, count):
            source.client.migrate("127.0.0.1", target.port, keys, 0, 60_000)
            if count == 1:
                midway()
            count = 100
        for node in dict.fromkeys([target, source, *self.primaries()]):
            _cluster(node, "SETSLOT", slot, "NODE", target.id)

    def reshard(self):
        """Move each slot that holds anything to the next primary."""
        primaries = self.primaries()
        held = [{slot_of(key) for key in node.client.scan_iter(count=5_000)} for node in primaries]
        for slots, target in zip(held, primaries[1:] + primaries[:1], strict=True):
            for slot in sorted(slots):
                self.move_slot(slot, target)

    def _replicas(self):
        return [node for node in self.nodes if _is_up(node) and node.client.role()[0] == b"slave"]

    def _start(self, folder, port=None, bus=None):
        bus = bus or processes.free_port()
        node = processes.RedisServer(folder, *self._options, "--cluster-port", bus, port=port)
        self._stack.enter_context(node)
        node.bus, node.id = bus, _cluster(node, "MYID").decode()
        return node

    def _form(self, shards):
        for index, node in enumerate(self.nodes):
            _cluster(node, "SET-CONFIG-EPOCH", index + 1)
            if index < shards:
                _cluster(node, "ADDSLOTSRANGE", SLOTS * index // shards, SLOTS * (index + 1) // shards - 1)
        for index, node in enumerate(self.nodes):
            for other in self.nodes[:index]:
                _cluster(node, "MEET", "127.0.0.1", other.port, other.bus)
        for index, node in enumerate(self.nodes[shards:]):
            processes.eventually(lambda: _follow(node, self.nodes[index % shards]))  # noqa: B023
        self._await_agreement()
        for primary in self.nodes[:shards] if len(self.nodes) > shards else ():
            self.await_replica(primary)

    def _await_agreement(self):
        def view(node):
            rows = (line.split() for line in _cluster(node, "NODES").decode().splitlines())
            return frozenset((row[0], row[3], *row[8:]) for row in rows)

        def agreed():
            up = list(filter(_is_up, self.nodes))
            serving = all(b"cluster_state:ok" in _cluster(node, "INFO") for node in up)
            return serving and len(set(map(view, up))) == 1

        processes.eventually(agreed)


@contextmanager
def chosen_program():
    """Whatever starts `redis-server` meanwhile, the product's private one included, starts the chosen one."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        if "valkey" in CHOSEN:
            program = shutil.which("valkey-server")
            assert program, "put valkey-server on PATH; conda-forge has it"
            Path(folder, "redis-server").symlink_to(program)
            patch.setenv("PATH", folder, prepend=os.pathsep)
        yield


def chosen_redis(folder):
    """An empty Redis, or cluster, with a `url`."""
    if "cluster" in CHOSEN:
        return RedisCluster(folder, replicas=0, options=("--appendonly", "yes"))
    return processes.RedisServer(folder)


@contextmanager
def chosen_store(folder):
    """Settings for an embedded server's empty store."""
    if "cluster" in CHOSEN:
        with chosen_redis(folder) as cluster:
            yield {"redis": cluster.url}
    else:
        yield {"data": str(folder)}


def _cluster(node, *arguments):
    return node.client.execute_command("CLUSTER", *arguments)


def _is_up(node):
    return node.popen.poll() is None


def _slots(node):
    own = next(line for line in _cluster(node, "NODES").decode().splitlines() if "myself" in line)
    ranges = (part.split("-") for part in own.split()[8:] if not part.startswith("["))
    return [(int(ends[0]), int(ends[-1])) for ends in ranges]


def _follow(replica, primary):
    with suppress(RedisError):
        return _cluster(replica, "REPLICATE", primary.id)
    return False
