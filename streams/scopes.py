"""Whose work a request waits for, and whether a stage has got through it."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from redis import Redis

from emotrace.schemas.events import Event
from emotrace.schemas.stored.runtime import Checkpoint
from emotrace.store.backend.waiting import Lane, read_lanes
from emotrace.streams.packing import LIVE_ENTRIES
from emotrace.streams.topics import Topic


class Scope(NamedTuple):
    """Some of a tenant's subjects, or with none all of them."""

    tenant: str
    subjects: Collection[str] = ()

    @classmethod
    def of(cls, tenant: str, events: Iterable[Event]) -> "Scope":
        return cls(tenant, {event.subject for event in events})

    def lanes(self, topic: Topic) -> list[Lane]:
        if topic == "feedback" or not self.subjects:
            return [(self.tenant,)]
        return [(self.tenant, subject) for subject in self.subjects]


def has_passed(
    redis: Redis, field: str, checkpoint: Checkpoint, end: int, own: Sequence[Lane], near: Sequence[Lane] = ()
) -> bool:
    """Whether nothing before `end` waits in the lanes `own`.

    The lanes `near`, and the partition as a whole, count too unless they have a backlog.
    """
    if checkpoint.offset >= end:
        return True
    if checkpoint.head < end or checkpoint.waiting <= LIVE_ENTRIES:
        return False
    return not any(
        lane and lane.offset < end and (number < len(own) or lane.count <= LIVE_ENTRIES)
        for number, lane in enumerate(read_lanes(redis, field, [*own, *near]))
    )
