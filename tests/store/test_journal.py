"""Commits on a real cluster. Each one appends to lists, so a piece that is lost, doubled or late shows."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from redis import ConnectionError, RedisError

from emotrace.store.backend import copies, pieces, trimming
from emotrace.store.backend.checkpoints import check_shards, read_checkpoint, read_checkpoints, read_epoch
from emotrace.store.backend.connection import connect
from emotrace.store.backend.journal import LostWrites
from emotrace.store.backend.slots import slot_key, slot_of
from emotrace.store.backend.writes import Writes
from tests.support.inspection import keys_holding
from tests.support.processes import eventually

pytestmark = pytest.mark.xdist_group("cluster")

LISTS = [f"emotrace:{{t/{number}}}:list" for number in range(12)]


class Writer:
    """One process's hold on one partition."""

    def __init__(self, cluster, field="events:0"):
        self.redis, self.field = connect(cluster.url), field
        self.resume()

    def resume(self):
        checkpoint, self.stored = read_checkpoint(self.redis, self.field)
        return checkpoint.offset

    def commit(self, offset, value=None, writes=None):
        writes, checkpoint = writes or Writes(), b'{"offset":%d}' % offset
        for key in LISTS:
            writes.add("RPUSH", key, value or offset)
        if done := writes.commit(self.redis, self.field, self.stored, checkpoint):
            self.stored = checkpoint
        return done


def patiently(call):
    """As a runner does, while a client learns the cluster's new layout."""

    def tried():
        try:
            return [call()]
        except RedisError:
            return None

    return eventually(tried)[0]


def held(cluster):
    """What every list holds; or, if they differ, each version."""
    found = {b" ".join(patiently(lambda: cluster.client.lrange(key, 0, -1))).decode() for key in LISTS}  # noqa: B023
    return found.pop() if len(found) == 1 else found


def shard(cluster, role):
    home, mirror = (cluster.primary_of(slot) for slot in (copies.HOME, copies.mirror(connect(cluster.url))))
    [other] = set(cluster.primaries()) - {home, mirror}
    return {"checkpoints": home, "mirror": mirror, "data": other}[role]


def test_a_commit_cut_off_between_slots_is_finished_by_the_next_worker(cluster, monkeypatch):
    crashing, run = Writer(cluster), pieces.run_pieces
    assert crashing.commit(1)

    def half(client, field, arguments):
        run(client, field, dict(list(arguments.items())[::2]))
        raise ConnectionError

    with monkeypatch.context() as patch, pytest.raises(ConnectionError):
        patch.setattr(pieces, "run_pieces", half)
        crashing.commit(5)
    assert held(cluster) == {"1", "1 5"}
    assert read_checkpoints(cluster.client)["events:0"].offset == 1
    successor = Writer(cluster)
    assert (successor.resume(), held(cluster)) == (5, "1 5")
    assert not crashing.commit(3)
    assert successor.commit(6)
    assert held(cluster) == "1 5 6"


@pytest.mark.parametrize("role", ["data", "checkpoints", "mirror"])
def test_writes_that_one_shard_lost_are_made_again_in_their_order(cluster, role):
    first, second = Writer(cluster), Writer(cluster, "memories:0")
    assert first.commit(1)
    deposed, primary = Writer(cluster), shard(cluster, role)
    cluster.cut_replication(primary)
    assert second.commit(1, "a") and first.commit(4) and second.commit(2, "b")
    trimming.trim_journal(first.redis, 0)
    epoch = read_epoch(first.redis)
    cluster.fail_over(primary)
    assert held(cluster) == {"1", "1 a 4 b"}
    # It cuts its batch otherwise, and where the checkpoints were lost it even expects the right one.
    assert not patiently(lambda: deposed.commit(3))
    assert patiently(first.resume) == 4
    assert patiently(lambda: first.resume() == 5 or first.commit(5))
    assert held(cluster) == "1 a 4 b 5"
    assert read_epoch(first.redis) != epoch


def test_a_worker_that_slept_through_a_failover_of_the_checkpoints_is_refused(cluster, monkeypatch):
    sleeper, primary, claim, successor = Writer(cluster), shard(cluster, "checkpoints"), copies.claim, []
    cluster.cut_replication(primary)

    def claim_and_sleep(*arguments):
        commit = claim(*arguments)
        monkeypatch.undo()
        cluster.fail_over(primary)
        successor.append(Writer(cluster))
        assert successor[0].commit(2)
        return commit

    monkeypatch.setattr(copies, "claim", claim_and_sleep)
    assert not sleeper.commit(7)
    assert (patiently(sleeper.resume), held(cluster)) == (2, "2")


def test_a_loss_beyond_the_journal_stops_all_until_it_is_accepted(cluster):
    writer = Writer(cluster)
    assert writer.commit(1, "secret")
    trimming.trim_journal(writer.redis, 3600)
    assert len(keys_holding(writer.redis, "secret")) == len(LISTS) + 2
    eventually(
        lambda: trimming.trim_journal(writer.redis, 0) or len(keys_holding(writer.redis, "secret")) == 12
    )
    shard(cluster, "data").client.flushall()
    with pytest.raises(LostWrites, match="doctor --skip-gaps"):
        Writer(cluster)
    assert check_shards(connect(cluster.url), accept=True) == "events:0"
    assert Writer(cluster).commit(2)


def test_shards_that_are_ahead_of_both_copies_are_noticed(cluster):
    assert Writer(cluster).commit(1)
    for role in ("checkpoints", "mirror"):
        shard(cluster, role).client.flushall()
    with pytest.raises(LostWrites):
        Writer(cluster).commit(2)


@pytest.mark.parametrize("moved", ["data", "checkpoints"])
def test_a_slot_that_is_half_moved_takes_its_piece_whole_and_once(cluster, moved):
    writer, slot = Writer(cluster), slot_of(LISTS[0]) if moved == "data" else copies.HOME
    assert writer.commit(1)
    target = next(node for node in cluster.primaries() if node is not cluster.primary_of(slot))

    def midway():
        with pytest.raises(RedisError):
            writer.commit(2)

    cluster.move_slot(slot, target, midway)
    assert writer.resume() == 2 or writer.commit(2)
    assert held(cluster) == "1 2"


def test_rivals_for_one_partition_commit_each_offset_once(cluster):
    def compete(writer):
        while (offset := writer.resume()) < 30:
            writer.commit(offset + 1)
            if offset % 7 == 0:
                trimming.trim_journal(writer.redis, 0)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(compete, [Writer(cluster) for _ in range(3)]))
    assert held(cluster) == " ".join(map(str, range(1, 31)))


def test_a_guard_that_has_moved_refuses_the_whole_commit(cluster):
    writes = Writes()
    writes.only_if("emotrace:{t/0}:memories", "fix", b"as it was read")
    assert not Writer(cluster).commit(1, writes=writes)
    assert held(cluster) == ""


def test_a_full_shard_takes_its_pieces_once_it_has_room(cluster):
    writer, full = Writer(cluster), shard(cluster, "data").client
    full.config_set("maxmemory", 1)
    try:
        with pytest.raises(RedisError, match="maxmemory"):
            writer.commit(1)
    finally:
        full.config_set("maxmemory", 0)
    assert (writer.resume(), held(cluster)) == (1, "1")


def test_the_keys_of_slots_keep_their_names():
    assert (
        slot_key(0, "applied")
        == f"emotrace:slot:{{{next(n for n in count() if slot_of(str(n)) == 0)}}}:applied"
    )
