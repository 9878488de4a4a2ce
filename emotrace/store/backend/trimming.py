"""Dropping from a cluster's journal the commits that no failover can take back."""

import time

from redis import ResponseError

from emotrace.store.backend import copies
from emotrace.store.backend.cluster import Cluster, Shard
from emotrace.store.backend.copies import HOME, Commit
from emotrace.store.backend.health import reach_primaries
from emotrace.store.backend.journal import journal_of, number_of, read_marks
from emotrace.store.backend.slots import slot_key

# Far longer than Redis leaves its append-only file unsynced.
KEPT_SECONDS = 30.0
# While a replica has not confirmed its copy, commits are kept up to these bounds.
_UNCONFIRMED_SECONDS = 600
_MOST_BYTES = 256 * 2**20
_CONFIRM_MILLISECONDS = 250

# WAIT covers the connection's last write. A full node must take this one, or its journal would never shrink.
_WRITE = "#!lua flags=allow-oom\nreturn redis.call('INCR', KEYS[1])"


def trim_journal(cluster: Cluster, seconds: float) -> None:
    """Drop the bodies, which hold users' text, of whole commits that are older than this."""
    journal = journal_of(cluster)
    epoch = journal.make_whole(cluster)
    done = {field: number_of(mark) for field, mark in read_marks(cluster, {HOME})[HOME].items()}
    found = copies.read_copies(cluster)
    held = {id for copy in found.values() for id in copy.with_bodies}
    whole = [c for c in copies.in_order(found) if c.header.number <= done.get(c.header.field, 0)]
    with_bodies = [commit for commit in whole if commit.id in held]
    if not _older(with_bodies, seconds):
        return
    confirmed = all(_confirmed(cluster, shard) for shard in reach_primaries(cluster))
    if cluster.epoch == epoch:
        bodies = _older(with_bodies, seconds if confirmed else _UNCONFIRMED_SECONDS)
        emptied = [commit for commit in whole if commit.id in bodies or commit.id not in held]
        copies.drop(cluster, found, bodies, {commit.id for commit in emptied} - _witnesses(cluster, emptied))


def _older(commits: list[Commit], seconds: float) -> set[str]:
    """Those past this age, or past the bound on bytes."""
    size, now, older = 0, time.time(), set()
    for commit in reversed(commits):
        size += commit.header.size
        if not seconds or commit.time < now - seconds or size > _MOST_BYTES:
            older.add(commit.id)
    return older


def _confirmed(cluster: Cluster, shard: Shard) -> bool:
    if not shard.replicas:
        return True
    with cluster.direct(cluster.primary_of(shard.slot)).pipeline(transaction=False) as pipeline:
        pipeline.eval(_WRITE, 1, slot_key(shard.slot, "confirmed"))
        pipeline.wait(shard.replicas, _CONFIRM_MILLISECONDS)
        try:
            return bool(pipeline.execute()[1] >= shard.replicas)
        except ResponseError:
            return False


def _witnesses(cluster: Cluster, commits: list[Commit]) -> set[str]:
    """The last of each writer and of each shard. Their headers stay, so that a deeper loss is noticed."""
    nodes = {slot: cluster.primary_of(slot).name for slot in {s for c in commits for s in c.header.slots}}
    last = {name: c.id for c in commits for name in (c.header.field, *map(nodes.get, c.header.slots))}
    return set(last.values())
