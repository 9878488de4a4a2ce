"""Faust's consumer, changed to resume from the store's checkpoints and to pass on whole fetches.

Faust spends several asyncio tasks on every message, so each fetch from a partition crosses it as one.
The bundle says where its fetch began, so a message that Faust dropped cannot go unseen.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ClassVar, NoReturn, Protocol

from aiokafka.errors import KafkaError
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer
from faust.types import TP
from faust.types.tuples import ConsumerMessage
from msgspec import Struct

from emotrace.streams.log import LogGap, Record
from emotrace.streams.packing import HEADER

# Some brokers hold an empty fetch for all of this time, even if a record comes meanwhile.
_FETCH_WAIT_MS = 100
# Some brokers refuse a member whose SyncGroup comes after the leader's, so the leader goes last.
_LEADER_PAUSE_SECONDS = 0.3
# A bundle grows by further fetches within these bounds. Some brokers give one record to a fetch.
_BUNDLE_BYTES = 1024 * 1024
_MOST_FETCHES = 32
_FOLLOWING_SECONDS = 0.05


class Handler(Protocol):
    """Called on one thread, off the event loop. Whatever it raises ends the process."""

    def resume(self, partitions: list[int]) -> dict[int, int]:
        """Take over just these partitions, and return their checkpoints."""

    def retire(self) -> None:
        """Give up all partitions after the batch in hand. This alone is called on the event loop."""

    def handle(self, partition: int, start: int, records: list[Record], end: int) -> None:
        """`records` are all the data that the log holds from offset `start` to before `end`."""

    def chores(self) -> None: ...


class Bundle(Struct):
    epoch: int
    start: int
    records: list[Record]
    end: int
    # Where the partition ended at the time.
    highwater: int

    @property
    def size(self) -> int:
        return sum(len(record.value) for record in self.records)

    def joined(self, later: "Bundle") -> "Bundle":
        """With the next of its partition. After a seek, that one alone counts."""
        if later.epoch != self.epoch:
            return later
        return Bundle(self.epoch, self.start, self.records + later.records, later.end, later.highwater)


class FetchState:
    """What the consumer and the agent share."""

    def __init__(self, handler: Handler) -> None:
        self.handler = handler
        self.positions: dict[int, int] = {}
        # Rises at each rebalance and seek. What was fetched before is fetched again, and so is ignored.
        self.epoch = 0
        self.seeking = asyncio.Lock()
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._thread = ThreadPoolExecutor(1, "stage")

    def let_go(self) -> int:
        """Drop all that is fetched or in hand, so that a rebalance waits for one batch and not a backlog."""
        self.handler.retire()
        self.positions = {}
        self.epoch += 1
        return self.epoch

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            if not self.ended.done():
                return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)
        except Exception as error:
            await self.fail(error)
        return await self.fail(None)

    async def fail(self, error: Exception | None) -> NoReturn:
        """End the app and wait for that. Faust must see no exception: it would acknowledge the message."""
        self.end(error)
        while True:
            await asyncio.sleep(3_600)

    def end(self, error: Exception | None = None) -> None:
        if self.ended.done():
            return
        if error:
            self.ended.set_exception(error)
        else:
            self.ended.set_result(None)

    async def finish_batch(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, lambda: None)


class _ConsumerThread(AIOKafkaConsumerThread):
    """Sets what Faust has no settings for."""

    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms = _FETCH_WAIT_MS
        consumer._isolation_level = "read_committed"
        return consumer

    async def _fetch_records(self, consumer: Any, *arguments: Any, **options: Any) -> Any:
        """Each partition's records, its position (which a transaction's marker also moves) and its end."""
        fetched: Any = await super()._fetch_records(consumer, *arguments, **options)
        assignment = consumer._subscription.subscription.assignment
        states = {tp: assignment.state_value(tp) for tp in (assignment.tps if assignment else ())}
        return {
            tp: (fetched.get(tp, []), state.position, state.highwater or 0)
            for tp, state in states.items()
            if state.has_valid_position
        }

    async def on_start(self) -> None:
        await super().on_start()
        coordinator = self._ensure_consumer()._coordinator
        assign = coordinator._perform_assignment

        async def assign_after_the_others(*arguments: Any) -> Any:
            await asyncio.sleep(_LEADER_PAUSE_SECONDS)
            return await assign(*arguments)

        coordinator._perform_assignment = assign_after_the_others

    async def clear_group_error(self) -> None:
        """After an error aiokafka leaves the group alone until someone has seen it, and Faust never looks."""
        with suppress(KafkaError):
            await self.call_thread(self._ensure_consumer()._coordinator.check_errors)

    async def leave_group(self) -> None:
        leaving = self._ensure_consumer()._coordinator.close()
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(leaving, self.thread_loop))


class CheckpointConsumer(Consumer):
    # Faust makes the consumer, so it cannot be handed this. A process runs one app.
    reader: ClassVar[FetchState]
    _thread: _ConsumerThread

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def clear_group_error(self) -> None:
        await self._thread.clear_group_error()

    async def leave_group(self) -> None:
        """In place of `stop`, which joins a thread and so blocks for as long as the broker is away."""
        await self.commit()
        await self._thread.leave_group()

    def on_buffer_full(self, tp: TP) -> None:
        """A full queue holds up fetching by itself. Faust would also leave the partition out for a second."""

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        self.reader.let_go()
        await super().on_partitions_revoked(revoked)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        reader = self.reader
        async with reader.seeking:
            epoch = reader.let_go()
            places = {tp.partition: tp for tp in self.assignment()}
            checkpoints = await reader.call(reader.handler.resume, sorted(places))
            offsets = {places[partition]: offset for partition, offset in checkpoints.items()}
            await self._check_held(offsets)
            await self.seek_wait(offsets)
            if epoch == reader.epoch:
                reader.positions = checkpoints
                reader.epoch += 1
            return offsets

    async def _check_held(self, offsets: Mapping[TP, int]) -> None:
        firsts, ends = await self.earliest_offsets(*offsets), await self.highwaters(*offsets)
        for tp, offset in offsets.items():
            if not firsts[tp] <= offset <= ends[tp]:
                await self.reader.fail(LogGap(tp.topic, tp.partition, offset, firsts[tp], ends[tp]))

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        """Fetch on while more is waiting, since a commit and a session's saving are paid once a batch."""
        bundles = await self._fetch(active_partitions, timeout)
        for _ in range(_MOST_FETCHES):
            behind = any(bundle.end < bundle.highwater for bundle in bundles.values())
            if not behind or any(bundle.size > _BUNDLE_BYTES for bundle in bundles.values()):
                break
            if not (following := await self._fetch(active_partitions, _FOLLOWING_SECONDS)):
                break
            for tp, later in following.items():
                bundles[tp] = bundles[tp].joined(later) if tp in bundles else later
        # Handed one from before a seek, Faust would drop the records that are fetched again as already read.
        return {tp: [bundle] for tp, bundle in bundles.items() if bundle.epoch == self.reader.epoch}

    async def _fetch(self, active_partitions: set[TP] | None, timeout: float) -> dict[TP, Bundle]:
        reader = self.reader
        epoch = reader.epoch
        fetched = await super()._getmany(active_partitions, timeout)
        if epoch != reader.epoch or reader.seeking.locked():
            # A seek may have crossed this fetch, and it is not known which side of it the records came from.
            if any(records for records, *_ in fetched.values()):
                await self.perform_seek()
            return {}
        bundles = {}
        for tp, (records, end, highwater) in fetched.items():
            if (start := reader.positions.get(tp.partition)) is not None and (records or end != start):
                reader.positions[tp.partition] = end
                bundles[tp] = Bundle(epoch, start, [_record(record) for record in records], end, highwater)
        for tp, bundle in bundles.items():
            if not bundle.records or bundle.records[0].offset != bundle.start:
                # Transaction markers leave harmless holes; retention and truncation do not.
                await self._check_held({TP(*tp): bundle.start})
        return bundles

    def _to_message(self, tp: TP, record: Any) -> ConsumerMessage:
        return ConsumerMessage(
            tp.topic,
            tp.partition,
            record.end - 1,
            time.time(),
            timestamp_type=0,
            headers={"bundle": record},
            key=None,
            value=b"",
            checksum=None,
            tp=tp,
            generation_id=self.app.consumer_generation_id,
        )

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """A bundle stands for every offset that it spans."""

    def _new_offset(self, tp: TP) -> int | None:
        """Kafka's committed offset serves only outside lag monitors. Bundles are acknowledged in order."""
        self._acked_index[tp].clear()
        acknowledged = self._acked.pop(tp, None)
        return acknowledged[-1] + 1 if acknowledged else None


def _record(fetched: Any) -> Record:
    form = next((value for name, value in fetched.headers if name == HEADER), b"")
    return Record(fetched.offset, fetched.timestamp / 1000, form, fetched.value or b"")
