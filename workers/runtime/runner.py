"""Runs one partition of a stage so that each entry has its effect once.

For each batch: compute, send the outputs and await the log, then commit the writes with the checkpoint.
"""

import logging
import secrets
import time
from collections.abc import Iterator, Sequence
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
from emotrace.streams.log import Log, Record
from emotrace.streams.packing import pack_items
from emotrace.streams.topics import STAGE_TOPICS
from emotrace.workers.runtime.dead_letters import set_aside
from emotrace.workers.runtime.entries import read_entries
from emotrace.workers.runtime.stage import Effects, Entry, Refused, Resources, Stage

logger = logging.getLogger(__name__)

_TRIES = 3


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
        self._reload()

    @property
    def offset(self) -> int:
        return self._checkpoint.offset

    @property
    def _wanted(self) -> bool:
        return not self._retired and not self._resources.stopping.is_set()

    def retire(self) -> None:
        """From any thread: do nothing after the batch in hand."""
        self._retired = True

    def handle(self, start: int, records: Sequence[Record], end: int | None = None) -> None:
        """Process all that the log holds from `start` to `end`, unless retired or stopping.

        `end` is past the last record where the offsets between hold no data.
        """
        generation = self._checkpoint.generation
        entries = [e for r in records for e in read_entries(self._topic, self._partition, r, generation)]
        self._density = max(1, len(entries) // max(1, len(records)))
        end, stale, pauses = end or records[-1].offset + 1, self.offset < start, _pauses()
        while self._wanted:
            try:
                if stale:
                    # Or a batch that a replica refuses would send its outputs again at every try.
                    check_writable(self._resources.redis)
                    self._reload()
                if self.offset < start:
                    raise Behind(f"{self._field} is at {self.offset} in Redis, but was read from {start}")
                return self._drain(entries, end)
            except _Moved:
                metrics.RETRIES.labels(self._kind.name).inc()
            except (RedisError, Unavailable) as error:
                self._wait_out(error, next(pauses))
            stale = True
        return None

    def check_current(self) -> None:
        if read_checkpoint(self._resources.redis, self._field)[1] != self._stored:
            raise Behind(f"another process has moved {self._field}")

    def chores(self) -> None:
        """Notice writes that Redis has lost, and log what time has made due."""
        try:
            stored, _ = read_checkpoint(self._resources.redis, self._field)
            if stored.offset < self.offset:
                raise Behind(f"{self._field} is at {stored.offset} in Redis, but {self.offset} was committed")
            if stored.offset >= self._ticked and (items := self._stage.due(time.time())):
                ends = self._log.append(pack_items(self._topic, self._partition, items))
                self._ticked = ends[self._topic, self._partition]
        except (RedisError, Unavailable) as error:
            logger.warning("%s: %s", self._kind.name, error)

    def _wait_out(self, error: Exception, pause: float) -> None:
        logger.warning("%s will try again: %s", self._kind.name, error)
        metrics.RETRIES.labels(self._kind.name).inc()
        self._resources.stopping.wait(pause)

    def _reload(self) -> None:
        self._epoch = read_epoch(self._resources.redis)
        self._checkpoint, self._stored = read_checkpoint(self._resources.redis, self._field)
        self._stage = self._kind(self._resources, self._partition)

    def _drain(self, entries: list[Entry], end: int) -> None:
        done = (self._checkpoint.offset, self._checkpoint.entry)
        first = next((i for i, e in enumerate(entries) if (e.offset, e.index) >= done), len(entries))
        while self.offset < end and self._wanted:
            last = self._cut(entries, first)
            after = (entries[last].offset, entries[last].index) if last < len(entries) else (end, 0)
            if first < last and _erases(order := entries[first]) and as_cluster(self._resources.redis):
                # Those who wait for the erasure see the offset move only once the journal is clean too.
                self._run([order], (order.offset, order.index + 1))
                erase_journal(self._resources.redis)
                first = last
            self._run(entries[first:last], after)
            first = last

    def _cut(self, entries: list[Entry], first: int) -> int:
        """Where the batch that begins at `first` ends."""
        alone, limit = (Refused, *self._kind.alone), min(len(entries), first + self._kind.batch_size)
        for index in range(first, limit):
            if type(entries[index].item) in alone:
                return max(index, first + 1)
        return limit

    def _run(self, batch: list[Entry], after: tuple[int, int]) -> None:
        """Commit the batch. If the stage raises, halve it until the entry at fault stands alone."""
        began = time.monotonic()
        checkpoint, fresh = self._advance(batch, after)
        for tries_left in reversed(range(_TRIES)):
            effects = Effects(self._log.partitions)
            try:
                if fresh and isinstance(refused := fresh[0].item, Refused):
                    set_aside(self._kind.name, self._partition, fresh[0], refused.reason, effects)
                elif fresh:
                    self._stage.process(fresh, effects)
                break
            except (RedisError, EmotraceError):
                raise
            except Exception as error:
                self._check_reads()
                self._stage = self._kind(self._resources, self._partition)
                metrics.RETRIES.labels(self._kind.name).inc()
                if len(batch) > 1:
                    middle = len(batch) // 2
                    self._run(batch[:middle], (batch[middle].offset, batch[middle].index))
                    return self._run(batch[middle:], after)
                if not tries_left:
                    effects = self._give_up(batch[0], error)
        self._commit(effects, checkpoint)
        if batch:
            metrics.BATCH_SECONDS.labels(self._kind.name).observe(time.monotonic() - began)
            metrics.DELAY_SECONDS.labels(self._kind.name).observe(max(0, time.time() - batch[0].arrived))
        return None

    def _advance(self, batch: list[Entry], after: tuple[int, int]) -> tuple[Checkpoint, list[Entry]]:
        """The checkpoint after the batch, and those of its entries that have not been taken before."""
        marks, taken, fresh = dict(self._checkpoint.marks), self._checkpoint.taken, []
        for entry in batch:
            if entry.mark is not None:
                if entry.mark <= marks.get(entry.source, (-1, 0, 0)):
                    continue
                marks[entry.source] = entry.mark
                taken += 1
            fresh.append(entry)
        return replace(self._checkpoint, offset=after[0], entry=after[1], marks=marks, taken=taken), fresh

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

    def _commit(self, effects: Effects, checkpoint: Checkpoint) -> None:
        redis = self._resources.redis
        self._check_reads()
        source = f"{self._field}.{checkpoint.generation}" if checkpoint.generation else self._field
        if parcels := effects.parcels(source):
            # A deposed worker may have read its successor's state, and must not send what came of that.
            if read_checkpoint(redis, self._field)[1] != self._stored:
                raise _Moved
            ends = self._log.append(parcels)
            read = {checkpoint_field(*at): end for at, end in ends.items() if at[0] in STAGE_TOPICS.values()}
            checkpoint.sent = checkpoint.sent | read
            checkpoint.drafted += sum(parcel.count for parcel in parcels if parcel.topic == "memories")
        effects.writes.commands += self._log.release(self._topic, self._partition, checkpoint.offset)
        checkpoint.density, checkpoint.commit = self._density, secrets.token_hex(4)
        stored = msgspec.json.encode(checkpoint)
        if not self._write(effects, stored):
            raise _Moved
        self._checkpoint, self._stored = checkpoint, stored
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
