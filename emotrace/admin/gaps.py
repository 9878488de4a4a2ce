"""Checkpoints that no longer point into the log, and moving them to where it goes on."""

from msgspec import Struct
from redis import Redis

from emotrace.store.backend.checkpoints import checkpoint_field, move_checkpoint, read_checkpoints
from emotrace.streams.continuity import Continuity
from emotrace.streams.kafka import KafkaLog
from emotrace.streams.log import Log, LogGap
from emotrace.streams.topics import Topic


class Gap(Struct):
    topic: Topic
    partition: int
    cause: str
    checkpoint: int
    # The first record that has not been processed.
    resume: int

    @property
    def move(self) -> str:
        field = checkpoint_field(self.topic, self.partition)
        return f"{field} was moved from {self.checkpoint} to {self.resume}"


def find_gaps(redis: Redis, log: Log) -> list[Gap]:
    replaced = Continuity(redis, log).replaced(claim=False) if isinstance(log, KafkaLog) else {}
    # In this order, a stage at work cannot make the three disagree.
    starts, checkpoints, ends = log.starts(), read_checkpoints(redis), log.ends()
    gaps = []
    for place, first in starts.items():
        offset, end = checkpoints[checkpoint_field(*place)].offset, ends[place]
        if place[0] in replaced:
            gaps.append(Gap(*place, replaced[place[0]], offset, first))
        elif isinstance(log, KafkaLog) and (last := Continuity(redis, log).missing(*place)):
            # What came before the lost record was read. What the log has grown by since came later than it.
            grown = log.first_after(*place, last.arrived)
            resume = max(first, min(offset, end if grown is None else grown))
            gaps.append(Gap(*place, last.describe_loss(*place), offset, resume))
        elif not first <= offset <= end:
            gaps.append(Gap(*place, str(LogGap(*place, offset, first, end)), offset, first))
    return gaps


def skip_gaps(redis: Redis, log: Log, gaps: list[Gap]) -> None:
    """The evidence goes last, so that a run which is cut short can be made again."""
    for gap in gaps:
        move_checkpoint(redis, checkpoint_field(gap.topic, gap.partition), gap.resume)
    if gaps and isinstance(log, KafkaLog):
        Continuity(redis, log).accept([(gap.topic, gap.partition) for gap in gaps])


def lag(redis: Redis, log: Log) -> int:
    checkpoints = read_checkpoints(redis)
    return sum(max(0, end - checkpoints[checkpoint_field(*at)].offset) for at, end in log.ends().items())
