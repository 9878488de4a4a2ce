"""Runs one partition of a stage so that each entry has its effect once.

It reads ahead, and does a batch whenever it is given a turn: compute, send the outputs and await the log,
then commit the writes with the checkpoint.
"""

import logging
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat

import msgspec
from msgspec.structs import replace
from redis import ReadOnlyError, RedisError

from emotrace import metrics
from emotrace.errors import EmotraceError, Unavailable
from emotrace.schemas.stored.items import Erase, Tick
from emotrace.schemas.stored.runtime import Checkpoint
from emotrace.store.backend.checkpoints import checkpoint_field, erase_journal, read_checkpoint, read_epoch
from emotrace.store.backend.cluster import as_cluster
from emotrace.store.backend.health import check_writable
from emotrace.store.backend.waiting import read_all_lanes, read_marks, write_waiting
from emotrace.streams.log import Log, Record
from emotrace.streams.packing import Pack, pack_items
from emotrace.streams.topics import STAGE_TOPICS
from emotrace.workers.runtime.backlog import Backlog
from emotrace.workers.runtime.dead_letters import set_aside
from emotrace.workers.runtime.entries import Received, read_record
from emotrace.workers.runtime.repeats import Repeats
from emotrace.workers.runtime.stage import Effects, Entry, Refused, Resources, Stage

logger = logging.getLogger(__name__)

_TRIES = 3
# Requests that wait, and the bound on the backlog, learn what has been read only from a commit.
_REPORT_SECONDS = 0.1
# Live work waits for the batch in hand, so a batch is cut to what the stage lately did in this time.
_TURN_SECONDS = 0.2
_FEWEST_ENTRIES = 100


class Behind(Exception):
    """Redis holds less than was committed or read, so the log must be read again from its checkpoint."""


class _Moved(Exception):
    """Someone else has committed, or something that the batch read has changed."""


class Runner:
    def __init__(self, kind: type[Stage], resources: Resources, log: Log, partition: int) -> None:
        self._kind, self._resources, self._log, self._partition = kind, resources, log, partition
        self._topic = STAGE_TOPICS[kind.name]
        self._field = checkpoint_field(self._topic, partition)
        self._ticked, self._density, self._retired = 0, 1, False
        self._most_entries = _FEWEST_ENTRIES
        self._load()
        # The next record that it wants, and since when the checkpoint has not said so.
        self.position, self._unreported = self.offset, time.monotonic()
        # How many entries the checkpoint left waiting must be among those held, or None if none were freed.
        self._expected: int | None = None

    @property
    def offset(self) -> int:
        """All before this record is committed."""
        return self._checkpoint.offset

    @property
    def held_bytes(self) -> int:
        return self._backlog.size

    @property
    def _wanted(self) -> bool:
        return not self._retired and not self._resources.stopping.is_set()

    def retire(self) -> None:
        """From any thread: do nothing after the batch in hand."""
        self._retired = True

    def take(self, start: int, records: Sequence[Record], end: int | None = None) -> None:
        """Take in all that the log holds from `start` to `end`.

        `end` is past the last record where the offsets between hold no data.
        """
        if start > self.position:
            raise Behind(f"{self._field} needs offset {self.position}, but was read from {start}")
        if self.position == self._checkpoint.head:
            self._unreported = time.monotonic()
        generation, entries = self._checkpoint.generation, 0
        for record in records:
            if record.offset >= self.position:
                received = read_record(self._topic, self._partition, record, generation)
                entries += len(received.entries)
                self._hold(received)
        self._density = max(1, entries // max(1, len(records)))
        self.position = max(self.position, end or records[-1].offset + 1)

    def has_newcomer(self, bulk: bool) -> bool:
        return self._backlog.has_newcomer(bulk)

    def take_turn(self, bulk: bool) -> bool:
        """Do one batch. False if it has none of that kind, is retired, or must first read on."""
        return self._persist(lambda: self._take_turn(bulk))

    def report(self) -> None:
        """Commit how far it has read, if no batch has done so of late."""
        unreported = self.position > self._checkpoint.head
        if self._backlog.count:
            due = unreported and time.monotonic() > self._unreported + _REPORT_SECONDS
        else:
            due = self.position > self.offset
        if due:
            self._persist(self._commit_reading)

    def check_current(self) -> None:
        if read_checkpoint(self._resources.redis, self._field)[1] != self._stored:
            raise Behind(f"another process has moved {self._field}")

    def chores(self) -> None:
        """Notice writes that Redis has lost, and log what time has made due."""
        try:
            stored, _ = read_checkpoint(self._resources.redis, self._field)
            self._check_kept(stored, self._checkpoint)
            if stored.offset >= self._ticked and (items := self._stage.due(time.time())):
                ends = self._log.append(pack_items(self._topic, self._partition, items))
                self._ticked = ends[self._topic, self._partition]
        except (RedisError, Unavailable) as error:
            logger.warning("%s: %s", self._kind.name, error)

    def _wait_out(self, error: Exception, pause: float) -> None:
        logger.warning("%s will try again: %s", self._kind.name, error)
        metrics.RETRIES.labels(self._kind.name).inc()
        self._resources.stopping.wait(pause)

    def _check_kept(self, stored: Checkpoint, committed: Checkpoint) -> None:
        for found, made in ((stored.offset, committed.offset), (stored.head, committed.head)):
            if found < made:
                raise Behind(f"{self._field} is at {found} in Redis, but {made} was committed")

    def _load(self) -> None:
        redis, stored = self._resources.redis, None
        self._epoch = read_epoch(redis)
        checkpoint, latest = read_checkpoint(redis, self._field)
        while stored != latest:
            lanes, marks, stored = read_all_lanes(redis, self._field), read_marks(redis, self._field), latest
            checkpoint, latest = read_checkpoint(redis, self._field)
        self._checkpoint, self._stored = checkpoint, latest
        self._backlog = Backlog(self._kind, self._topic, lanes)
        self._repeats = Repeats(checkpoint.marks, marks)
        self._stage = self._kind(self._resources, self._partition)

    def _reload(self) -> None:
        """Go by what Redis holds now, with the records that are still in hand."""
        # Or a batch that a replica refuses would send its outputs again at every try.
        check_writable(self._resources.redis)
        committed, records = self._checkpoint, self._backlog.records
        self._load()
        self._check_kept(self._checkpoint, committed)
        for record in records:
            if record.offset >= self.offset:
                self._hold(record)
        self.position, self._expected = max(self.position, self.offset), self._checkpoint.waiting

    def _hold(self, record: Received) -> None:
        checkpoint, entries = self._checkpoint, record.entries
        if record.offset < checkpoint.head:
            entries = list(filter(self._backlog.waited, entries))
        elif record.offset == checkpoint.offset:
            entries = entries[checkpoint.entry :]
        self._backlog.add(record, entries)

    def _persist(self, action: Callable[[], bool]) -> bool:
        """Try until it is committed. It must first have read as far as the checkpoint had."""
        stale, pauses = False, _pauses()
        while self._wanted:
            try:
                if stale:
                    self._reload()
                return self._has_read_enough() and action()
            except _Moved:
                metrics.RETRIES.labels(self._kind.name).inc()
            except (RedisError, Unavailable) as error:
                self._wait_out(error, next(pauses))
            stale = True
        return False

    def _has_read_enough(self) -> bool:
        if self.position < (head := self._checkpoint.head):
            return False
        if self._expected is not None:
            if sum(r.waiting for r in self._backlog.records if r.offset < head) < self._expected:
                raise Behind(f"Redis has lost commits of {self._field}")
            self._expected = None
        return True

    def _commit_reading(self) -> bool:
        self._commit(Effects(self._log.partitions), [])
        return True

    def _take_turn(self, bulk: bool) -> bool:
        if not (batch := self._backlog.choose(bulk, self._most_entries)):
            return False
        began = time.monotonic()
        if not (batch := batch[: self._prepare(batch)]):
            self._backlog.finish(0)
            return True
        self._run(batch, bulk)
        metrics.BATCH_SECONDS.labels(self._kind.name).observe(time.monotonic() - began)
        metrics.DELAY_SECONDS.labels(self._kind.name).observe(max(0, time.time() - batch[0].arrived))
        return True

    def _prepare(self, batch: list[Entry]) -> int:
        try:
            return self._stage.prepare(batch)
        except (RedisError, EmotraceError):
            raise
        except Exception:
            return len(batch)  # `process` meets it again, and the entry at fault is found.

    def _run(self, batch: list[Entry], bulk: bool) -> None:
        """Commit the batch. If the stage raises, halve it until the entry at fault stands alone."""
        fresh = self._repeats.fresh(batch)
        for tries_left in reversed(range(_TRIES)):
            effects = Effects(self._log.partitions)
            try:
                if fresh and isinstance(refused := fresh[0].item, Refused):
                    set_aside(self._kind.name, self._partition, fresh[0], refused.reason, effects)
                elif fresh:
                    self._process(fresh, effects)
                break
            except (RedisError, EmotraceError):
                raise
            except Exception as error:
                self._check_reads()
                self._stage = self._kind(self._resources, self._partition)
                metrics.RETRIES.labels(self._kind.name).inc()
                if len(batch) > 1:
                    self._run(batch[: len(batch) // 2], bulk)
                    return self._run(batch[len(batch) // 2 :], bulk)
                if not tries_left:
                    effects = self._give_up(batch[0], error)
        self._backlog.finish(len(batch))
        if _erases(batch[0]) and as_cluster(self._resources.redis):
            # Those who wait for the erasure see it done only once the journal is clean too.
            self._commit(effects, fresh, bulk, settled=False)
            erase_journal(self._resources.redis)
            effects, fresh = Effects(self._log.partitions), []
        return self._commit(effects, fresh, bulk)

    def _process(self, entries: list[Entry], effects: Effects) -> None:
        began = time.perf_counter()
        self._stage.process(entries, effects)
        fitting = int(len(entries) * _TURN_SECONDS / (time.perf_counter() - began + 1e-6))
        self._most_entries = max(_FEWEST_ENTRIES, min(fitting, 4 * len(entries)))

    def _give_up(self, entry: Entry, error: Exception) -> Effects:
        if isinstance(entry.item, Erase | Tick):
            raise error  # These must never be skipped.
        # An exception's message may quote users' text, so it goes where erasure can reach it.
        logger.error(
            "%s set aside entry %d of %s offset %d after %s; see `emotrace dead-letters`",
            self._kind.name, entry.index, self._field, entry.offset, type(error).__name__,
        )  # fmt: skip
        effects = Effects(self._log.partitions)
        set_aside(self._kind.name, self._partition, entry, f"{type(error).__name__}: {error}", effects)
        return effects

    def _check_reads(self) -> None:
        """After a failover, the batch may have read from a server that lacked earlier writes."""
        if read_epoch(self._resources.redis) != self._epoch:
            raise _Moved

    def _commit(self, effects: Effects, taken: list[Entry], bulk: bool = False, settled: bool = True) -> None:
        redis, backlog = self._resources.redis, self._backlog
        self._check_reads()
        passed = backlog.settle() if settled else []
        marks = self._repeats.take(taken, passed)
        offset = backlog.records[len(passed)].offset if len(passed) < len(backlog.records) else self.position
        checkpoint = replace(
            self._checkpoint,
            offset=offset,
            entry=0,
            read=self.position if self.position > offset else 0,
            waiting=backlog.count,
            marks=dict(self._repeats.floors),
            taken=self._checkpoint.taken + sum(entry.mark is not None for entry in taken),
        )
        source = f"{self._field}.{checkpoint.generation}" if checkpoint.generation else self._field
        if parcels := effects.parcels(Pack(source, [], offset, bulk)):
            # A deposed worker may have read its successor's state, and must not send what came of that.
            if read_checkpoint(redis, self._field)[1] != self._stored:
                raise _Moved
            ends = self._log.append(parcels)
            read = {checkpoint_field(*at): end for at, end in ends.items() if at[0] in STAGE_TOPICS.values()}
            checkpoint.sent = checkpoint.sent | read
            checkpoint.drafted += sum(parcel.count for parcel in parcels if parcel.topic == "memories")
        write_waiting(effects.writes, self._field, backlog.changes(), marks)
        effects.writes.commands += self._log.release(self._topic, self._partition, checkpoint.offset)
        checkpoint.density, checkpoint.commit = self._density, secrets.token_hex(4)
        stored = msgspec.json.encode(checkpoint)
        if not self._write(effects, stored):
            raise _Moved
        self._checkpoint, self._stored = checkpoint, stored
        backlog.release(len(passed))
        for (metric, label), count in effects.counts.items():
            metric.labels(label).inc(count)

    def _write(self, effects: Effects, checkpoint: bytes) -> bool:
        """Waits for a Redis that is full or away. To begin the batch again would send its outputs again."""
        pauses = _pauses()
        while True:
            try:
                return effects.writes.commit(self._resources.redis, self._field, self._stored, checkpoint)
            except RedisError as error:
                if not self._wanted or isinstance(error, ReadOnlyError):
                    raise
                self._wait_out(error, next(pauses))


def _erases(entry: Entry) -> bool:
    """At a caller's request. What retention erases leaves the journal in its own time."""
    return isinstance(entry.item, Erase) and entry.item.idle_before is None


def _pauses() -> Iterator[float]:
    return chain((0.05, 0.1, 0.2, 0.5, 1.0), repeat(2.0))
