"""Faust's consumer, changed to resume from the store's checkpoints and to pass on whole fetches.

Faust spends several asyncio tasks on every message, so each fetch from a partition crosses it as one.
The bundle says where its fetch began, so a message that Faust dropped cannot go unseen.

No other file touches what is private to Faust or aiokafka. `tests/streams/test_faust_consumer.py` names
each method that this one relies on, and fails when a release changes it.
"""

import asyncio
import time
from collections.abc import Mapping
from typing import Any, ClassVar

from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from emotrace.streams.fetches import Bundle, FetchState
from emotrace.streams.kafka import to_record
from emotrace.streams.log import LogGap

# A seek waits for the fetch in flight, which a broker holds for this long if no record comes.
_FETCH_WAIT_MS = 100
# A bundle grows by further fetches within these bounds.
_BUNDLE_BYTES = 1024 * 1024
_MOST_FETCHES = 32
_FOLLOWING_SECONDS = 0.05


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
        client = self._ensure_consumer()._client
        update = client.force_metadata_update

        # aiokafka calls this whenever a connection breaks or a broker is no longer the leader.
        def doubt_and_update() -> Any:
            CheckpointConsumer.reader.doubt()
            return update()

        client.force_metadata_update = doubt_and_update
        self._report_fetches(self._ensure_consumer()._fetcher)

    def _report_fetches(self, fetcher: Any) -> None:
        fetch = fetcher._proc_fetch_request

        async def fetch_and_report(assignment: Any, node: int, request: Any) -> Any:
            sent = time.monotonic()
            has_records = await fetch(assignment, node, request)
            partitions = [partition for _, asked in request.topics for partition, *_ in asked]
            CheckpointConsumer.reader.note_fetch(partitions, sent, time.monotonic())
            return has_records

        fetcher._proc_fetch_request = fetch_and_report

    async def raise_group_error(self) -> None:
        """After an error aiokafka leaves the group alone until someone has seen it, and Faust never looks."""

        async def look() -> Exception | None:
            try:
                self._ensure_consumer()._coordinator.check_errors()
            except Exception as error:
                return error
            return None

        if error := await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(look(), self.thread_loop)):
            raise error

    async def leave_group(self) -> None:
        # A stage may be stopped before it has joined.
        if self._consumer and (coordinator := self._consumer._coordinator):
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coordinator.close(), self.thread_loop))


class CheckpointConsumer(Consumer):
    # Faust makes the consumer, so it cannot be handed this. A process runs one app.
    reader: ClassVar[FetchState]
    _thread: _ConsumerThread

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def raise_group_error(self) -> None:
        await self._thread.raise_group_error()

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
        try:
            return await self._fetch_bundles(active_partitions, timeout)
        except Exception as error:
            # Faust would stop fetching and leave the rest of the app running.
            await self.reader.fail(error)

    async def _fetch_bundles(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        """Fetch on while more is waiting, since a commit and a session's saving are paid once a batch."""
        bundles = await self._fetch(active_partitions, timeout)
        for _ in range(_MOST_FETCHES):
            behind = any(bundle.end < bundle.highwater for bundle in bundles.values())
            if not behind or any(
                bundle.size > _BUNDLE_BYTES or bundle.doubtful for bundle in bundles.values()
            ):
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
                doubtful = reader.take_doubt(tp.partition)
                bundles[tp] = Bundle(epoch, start, list(map(to_record, records)), end, highwater, doubtful)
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
