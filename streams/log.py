"""What the stages need of a log, whichever transport carries it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Struct

from emotrace.errors import EmotraceError
from emotrace.streams.topics import Partitions, Topic

# The next offset of each (topic, partition).
Offsets = dict[tuple[Topic, int], int]

SKIP_GAPS = "or accept the loss with `emotrace doctor --skip-gaps`"


class Parcel(Struct, gc=False):
    """A record to append. `form` says how `value` is encoded; see `packing.py`."""

    topic: Topic
    partition: int
    form: bytes
    value: bytes
    count: int
    # Of events: how many of an append to its partition are each tenant's and subject's. It is not sent.
    owners: Counter[tuple[str, ...]] | None = None


class Record(Struct, gc=False):
    offset: int
    arrived: float
    form: bytes
    value: bytes


class LogGap(EmotraceError):
    """The log does not hold the records that come next. Going on would lose them in silence."""

    def __init__(self, topic: str, partition: int, checkpoint: int, first: int, end: int) -> None:
        cause = (
            "retention has deleted records that were never processed"
            if checkpoint < first
            else ("the log was emptied or replaced")
        )
        super().__init__(
            f"{topic} partition {partition} holds offsets {first} to {end}, but the checkpoint is "
            f"{checkpoint}: {cause}. Restore the log, {SKIP_GAPS}"
        )


class Log(Protocol):
    # Recorded in the store, whose checkpoints mean nothing in another log.
    name: str
    # A topic that is absent here is not kept by this transport.
    partitions: Partitions

    def append(self, parcels: Sequence[Parcel]) -> Offsets:
        """Returns once all are durable. If it raises, each partition has the first few of its own."""

    def starts(self) -> Offsets:
        """The first offset that is still held, for each partition that a stage reads."""

    def ends(self) -> Offsets:
        """The next offset to be written, for each partition that a stage reads."""

    def release(self, topic: Topic, partition: int, offset: int) -> list[tuple[Any, ...]]:
        """Redis commands, for the stage's commit, that free the records before `offset`."""

    def close(self) -> None: ...
