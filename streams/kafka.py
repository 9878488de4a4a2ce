"""The log on Kafka, through kafka-python: appending, and reading offsets and single records."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import zip_longest
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition, errors

from emotrace.settings import Settings
from emotrace.streams.kafka_access import TIMEOUT_MS, check_handshake, client_options, reaching, topic_name
from emotrace.streams.kafka_topics import LARGEST_RECORD, ask_any_broker, create_missing, read_ids
from emotrace.streams.log import Offsets, Parcel, Record
from emotrace.streams.packing import HEADER
from emotrace.streams.topics import STAGE_TOPICS, TOPICS, Partitions, Topic

_OFFSETS_MS = 3_000


def to_record(fetched: Any) -> Record:
    """From kafka-python's or aiokafka's."""
    form = next((value for name, value in fetched.headers if name == HEADER), b"")
    return Record(fetched.offset, fetched.timestamp / 1000, form, fetched.value or b"")


class KafkaLog:
    def __init__(self, settings: Settings, partitions: Partitions | None = None) -> None:
        """Creates missing topics, unless the caller has done so and gives their `partitions`."""
        self.name = f"kafka:{settings.kafka_prefix}"
        self._settings = settings
        self._options = client_options(settings)
        self._reader: Any = None
        self._reading = threading.Lock()
        if settings.kafka_tls or settings.kafka_sasl_mechanism:
            check_handshake(settings)
        with reaching(self._settings):
            self._producer = KafkaProducer(
                **self._options,
                acks="all",
                # The stages drop repeats themselves, and a failed send then leaves no state to repair.
                enable_idempotence=False,
                compression_type="zstd",
                max_block_ms=TIMEOUT_MS,
                delivery_timeout_ms=TIMEOUT_MS,
                max_request_size=LARGEST_RECORD,
                metrics_enabled=False,
            )
            try:
                self.partitions = partitions or self._ensure_topics()
            except BaseException:
                self.close()
                raise

    def append(self, parcels: Sequence[Parcel]) -> Offsets:
        queues: dict[tuple[Topic, int], list[Parcel]] = defaultdict(list)
        for parcel in parcels:
            queues[parcel.topic, parcel.partition].append(parcel)
        ends: Offsets = {}
        # One record in flight for each partition, so that none can land after a lost predecessor.
        with reaching(self._settings):
            for wave in zip_longest(*queues.values()):
                sends = [(parcel, self._send(parcel)) for parcel in wave if parcel]
                for parcel, send in sends:
                    ends[parcel.topic, parcel.partition] = send.get(TIMEOUT_MS / 1000 + 2).offset + 1
        return ends

    def starts(self) -> Offsets:
        return self._offsets("beginning_offsets")

    def ends(self) -> Offsets:
        return self._offsets("end_offsets")

    def ids(self) -> dict[str, str]:
        """Of the "cluster" and of the stages' topics."""
        return ask_any_broker(self._settings, lambda admin: read_ids(admin, self._settings))

    def read_one(self, topic: Topic, partition: int, offset: int) -> tuple[int, Record | None]:
        """The partition's first offset, and the record at `offset` if it holds one."""
        place, deadline = self._place(topic, partition), time.monotonic() + 2 * TIMEOUT_MS / 1000
        with self._consumer() as reader:
            reader.assign([place])
            try:
                while time.monotonic() < deadline:
                    first = _ask_leaders(reader.beginning_offsets, [place], TIMEOUT_MS)[place]
                    if not first <= offset < _ask_leaders(reader.end_offsets, [place], TIMEOUT_MS)[place]:
                        return first, None
                    reader.seek(place, offset)
                    with suppress(errors.OffsetOutOfRangeError):
                        fetched = reader.poll(_OFFSETS_MS, max_records=1).get(place)
                        if fetched and fetched[0].offset == offset:
                            return first, to_record(fetched[0])
                        if reader.position(place) > offset:
                            return first, None
                raise errors.KafkaTimeoutError
            finally:
                reader.unsubscribe()

    def first_after(self, topic: Topic, partition: int, arrived: float) -> int | None:
        """The offset of the first record that was appended later than `arrived`."""
        place = self._place(topic, partition)
        with self._consumer() as reader:
            found = _ask_leaders(reader.offsets_for_times, {place: round(arrived * 1000) + 1}, TIMEOUT_MS)
        return found[place].offset if found[place] else None

    def release(self, topic: Topic, partition: int, offset: int) -> list[tuple[Any, ...]]:
        """Nothing: the topic's retention frees its records."""
        return []

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self._producer.close(timeout=1)
        with self._reading:
            if self._reader:
                self._reader.close()

    def _send(self, parcel: Parcel) -> Any:
        return self._producer.send(
            topic_name(self._settings, parcel.topic),
            parcel.value,
            partition=parcel.partition,
            headers=[(HEADER, parcel.form)],
        )

    def _place(self, topic: Topic, partition: int) -> Any:
        return TopicPartition(topic_name(self._settings, topic), partition)

    def _offsets(self, method: str) -> Offsets:
        places = {
            self._place(topic, partition): (topic, partition)
            for topic in STAGE_TOPICS.values()
            for partition in range(self.partitions[topic])
        }
        with self._consumer() as reader:
            found = _ask_leaders(getattr(reader, method), list(places), _OFFSETS_MS)
        return {places[place]: offset for place, offset in found.items()}

    @contextmanager
    def _consumer(self) -> Iterator[Any]:
        with reaching(self._settings):
            # While the broker is away, callers must not queue up for a timeout each.
            if not self._reading.acquire(timeout=_OFFSETS_MS / 1000):
                raise errors.KafkaTimeoutError
            try:
                self._reader = self._reader or KafkaConsumer(
                    **self._options,
                    allow_auto_create_topics=False,
                    auto_offset_reset="none",
                    fetch_max_wait_ms=10,
                    # A fetch gives its first batch whatever this says, and we want no more.
                    max_partition_fetch_bytes=1,
                    # When a partition's leader has moved, it asks the old one until its metadata expires.
                    metadata_max_age_ms=_OFFSETS_MS // 2,
                    metrics_enabled=False,
                )
                yield self._reader
            finally:
                self._reading.release()

    def _ensure_topics(self) -> Partitions:
        ask_any_broker(self._settings, lambda admin: create_missing(admin, self._settings))
        return {t: len(self._producer.partitions_for(topic_name(self._settings, t))) for t in TOPICS}


def _ask_leaders(ask: Callable[..., Any], places: Any, timeout_ms: int) -> Any:
    deadline = time.monotonic() + timeout_ms / 1000
    while time.monotonic() < deadline:
        # It raises this when only some partitions have a leader: in an election, or on new topics.
        with suppress(KeyError):
            return ask(places, timeout_ms=timeout_ms)
        time.sleep(0.1)
    raise errors.LeaderNotAvailableError
