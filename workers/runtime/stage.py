"""What a stage is: a function from a batch and stored state to writes and outputs, on any transport."""

import threading
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import ClassVar

from msgspec import Struct
from prometheus_client import Counter as Metric
from redis import Redis, RedisError

from emotrace.errors import Unavailable
from emotrace.models.embedder import Embedder
from emotrace.models.llm import LanguageModel
from emotrace.models.loading import load_embedder
from emotrace.recall.index.cache import Indexes
from emotrace.schemas.events import Event
from emotrace.schemas.stored.items import AlertNotice, Item
from emotrace.settings import Settings
from emotrace.store.backend.writes import Writes
from emotrace.store.meta import check_embedder
from emotrace.streams.log import Parcel
from emotrace.streams.packing import NOTICES, Mark, Pack, pack_items, pack_json
from emotrace.streams.topics import Partitions, Topic, partition_of
from emotrace.workers.runtime.embedding import Vectorizer

_SWEEP_SECONDS = 30


class Resources:
    """What the stages of one process share. The model is loaded only where it is used."""

    def __init__(self, settings: Settings, redis: Redis, partitions: Partitions) -> None:
        self.settings, self.redis, self.partitions = settings, redis, partitions
        self.stopping = threading.Event()

    @cached_property
    def embedder(self) -> Embedder:
        return load_embedder(self.settings.embedder, self.settings.embedder_threads)

    def check_embedder(self) -> None:
        """Load the model, and refuse a store whose vectors are another's."""
        check_embedder(self.redis, self.embedder.name)

    @cached_property
    def language_model(self) -> LanguageModel | None:
        return LanguageModel(self.settings) if self.settings.llm_url else None

    @cached_property
    def vectorizer(self) -> Vectorizer:
        return Vectorizer(self.embedder)

    @cached_property
    def indexes(self) -> Indexes:
        return Indexes(self.redis, self.embedder.dimensions, self.settings.index_megabytes * 2**20)

    def sweep_indexes(self) -> None:
        """Until the process stops."""
        while not self.stopping.wait(_SWEEP_SECONDS):
            with suppress(RedisError, Unavailable):
                self.indexes.sweep()


class Refused(Struct, gc=False):
    """Input that is not an event or an item; `raw` is what could be read of it."""

    reason: str
    raw: object = None


class Entry(Struct, gc=False):
    """The `index`th thing in the record at `offset`, and where it came from if a stage sent it."""

    item: Event | Item | AlertNotice | Refused
    arrived: float
    offset: int
    index: int
    source: str = ""
    mark: Mark | None = None
    # An event from a foreign producer: not yet masked, and perhaps on the wrong partition.
    foreign: bool = False


class Effects:
    """All that a batch does. None of it happens until the runner sends and commits it."""

    def __init__(self, partitions: Partitions) -> None:
        self.writes = Writes()
        self.counts: Counter[tuple[Metric, str]] = Counter()
        self._partitions = partitions
        self._items: dict[tuple[Topic, int], list[tuple[Mark, Item]]] = defaultdict(list)
        self._notices: dict[tuple[Topic, int], list[object]] = defaultdict(list)

    def send(self, cause: Entry, topic: Topic, key: tuple[str, ...], item: Item) -> None:
        """Send an item to a later stage, which takes it once however often it is sent."""
        queue = self._items[topic, partition_of(self._partitions[topic], *key)]
        follows = queue and queue[-1][0][:2] == (cause.offset, cause.index)
        queue.append(((cause.offset, cause.index, queue[-1][0][2] + 1 if follows else 0), item))

    def notices(self, topic: Topic, partition: int) -> list[object] | None:
        """Where to add JSON for outside readers, or None if this transport does not keep the topic."""
        count = self._partitions.get(topic)
        return self._notices[topic, partition % count] if count else None

    def publish(self, topic: Topic, key: tuple[str, ...], notice: object) -> None:
        self._notices[topic, partition_of(self._partitions[topic], *key)].append(notice)

    def parcels(self, sender: Pack) -> list[Parcel]:
        parcels = []
        for (topic, partition), queue in self._items.items():
            marks, items = zip(*queue, strict=True)
            parcels += pack_items(topic, partition, items, sender, marks)
        for (topic, partition), notices in self._notices.items():
            parcels += pack_json(topic, partition, NOTICES, notices)
        return parcels


class Stage(ABC):
    """One partition of one stage. It may cache what it has committed: after any failure it is made anew.

    The same entries must give the same effects however they are cut into batches. Those of one session
    come in order; see `lanes.py`.
    """

    name: ClassVar[str]
    batch_size: ClassVar[int]
    # Items that get a batch to themselves, so that all before them can be read from Redis.
    alone: ClassVar[tuple[type, ...]] = ()

    def __init__(self, resources: Resources, partition: int) -> None:
        self.resources, self.redis, self.partition = resources, resources.redis, partition

    def prepare(self, entries: Sequence[Entry]) -> int:
        """Do one turn's worth of their slow work. Returns how many of the first are ready for `process`."""
        return len(entries)

    @abstractmethod
    def process(self, entries: Sequence[Entry], effects: Effects) -> None:
        """Raise `Unavailable` to have the batch tried again; any other error blames an entry."""

    def due(self, now: float) -> list[Item]:
        """Items to log on this partition because time has passed. Stages know no other clock."""
        return []
