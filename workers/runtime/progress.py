"""How far the stages have come: waiting for them, their backlog, and whether one has stalled."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from redis import Redis, RedisError

from emotrace import metrics
from emotrace.errors import Unavailable
from emotrace.schemas.stored.runtime import Checkpoint
from emotrace.store.backend.checkpoints import checkpoint_field, read_checkpoints, restore_lost_writes
from emotrace.store.backend.health import check_writable, explain
from emotrace.store.backend.waiting import Lane, read_lanes
from emotrace.store.fleet import read_tally
from emotrace.streams.log import Log, Offsets, Parcel
from emotrace.streams.scopes import Scope, has_passed
from emotrace.streams.topics import STAGE_TOPICS, Topic
from emotrace.workers.runtime.stalls import Stalls

_SILENCE_SECONDS = 15


class _Appended(NamedTuple):
    """Records that this server has added to one partition of events."""

    end: int
    records: int
    events: int
    # By tenant, and by tenant and subject.
    owners: Counter[Lane]


class Progress:
    def __init__(self, redis: Redis, log: Log, stages: Collection[str], stall_seconds: float) -> None:
        self._redis, self._log, self._stages, self._stall_seconds = redis, log, stages, stall_seconds
        self._lock = threading.Lock()
        self._ends: Offsets = {}
        # Those that are not yet read, by partition.
        self._appended: dict[int, deque[_Appended]] = defaultdict(deque)
        # Drafts that will never be taken, since a gap in the log was skipped.
        self._skipped = 0
        self._stalls = {stage: Stalls(stall_seconds) for stage in stages}
        self.lag = dict.fromkeys(stages, 0)
        self._problems: list[str] = []
        # What `probe` said last.
        self.refusal = ""
        self._measured = time.monotonic()

    @property
    def problems(self) -> list[str]:
        """What makes the process unhealthy, in words."""
        silent = time.monotonic() - self._measured > max(self._stall_seconds, _SILENCE_SECONDS)
        return self._problems or (["the lag cannot be measured: Redis or the broker hangs"] if silent else [])

    def catching_up(self, scope: Scope | None = None) -> Iterator[None]:
        """Yields until all that the log holds now, and all that comes of it, is committed.

        With a `scope`, others' backlogs are not waited for. A stage's checkpoint says how far it had written
        to later topics, so no record need be sent.
        """
        restore_lost_writes(self._redis)
        targets = {checkpoint_field(*place): end for place, end in self._log.ends().items()}
        # Events twice, for those that `detect` forwards to another partition.
        topics: list[Topic] = ["events", *STAGE_TOPICS.values()]
        for topic in topics:
            left = fields = [field for field in targets if field.startswith(f"{topic}:")]
            while True:
                checkpoints = read_checkpoints(self._redis)
                left = [f for f in left if not self._has_passed(topic, f, checkpoints[f], targets[f], scope)]
                if not left:
                    break
                yield
            if any(checkpoints[field].offset < targets[field] for field in fields):
                checkpoints = read_checkpoints(self._redis)  # The lanes were read after them.
            for field in fields:
                targets |= {to: max(end, targets[to]) for to, end in checkpoints[field].sent.items()}

    def _has_passed(
        self, topic: Topic, field: str, checkpoint: Checkpoint, end: int, scope: Scope | None
    ) -> bool:
        if scope is None:
            return checkpoint.offset >= end
        return has_passed(self._redis, field, checkpoint, end, scope.lanes(topic), [(scope.tenant,)])

    def note_append(self, parcels: Sequence[Parcel], ends: Offsets) -> None:
        with self._lock:
            for (topic, partition), end in ends.items():
                if topic == "events":
                    own = [parcel for parcel in parcels if parcel.partition == partition]
                    owners = sum((parcel.owners for parcel in own if parcel.owners), Counter[Lane]())
                    for (tenant, _), count in list(owners.items()):
                        owners[tenant,] += count
                    self._appended[partition].append(
                        _Appended(end, len(own), sum(p.count for p in own), owners)
                    )

    def backlog_of(self, scope: Scope) -> tuple[int, int]:
        """How much of `backlog` is the tenant's, and the subjects'. Others' records count once read."""
        lanes = [(scope.tenant,), *scope.lanes("events")]
        with self._lock:
            unread = [each.owners for own in self._appended.values() for each in own]
        counts, wanted = Counter[Lane](), set(lanes)
        for owners in unread:
            counts.update({lane: owners[lane] for lane in wanted.intersection(owners)})
        for field, checkpoint in read_checkpoints(self._redis).items():
            if checkpoint.waiting and field.startswith(("events:", "memories:")):
                found = zip(lanes, read_lanes(self._redis, field, lanes), strict=True)
                counts.update({lane: waiting.count for lane, waiting in found if waiting})
        return counts[lanes[0]], sum(counts[lane] for lane in lanes[1:])

    def backlog(self) -> int:
        """Events and drafts that wait. Others' unread records are taken to be as full as recent ones."""
        checkpoints, events = read_checkpoints(self._redis), 0
        with self._lock:
            for partition in range(self._log.partitions["events"]):
                checkpoint, own = (
                    checkpoints[checkpoint_field("events", partition)],
                    self._appended[partition],
                )
                while own and own[0].end <= checkpoint.head:
                    own.popleft()
                records = self._ends.get(("events", partition), 0) - checkpoint.head
                others = max(0, records - sum(each.records for each in own))
                events += checkpoint.waiting + sum(each.events for each in own) + others * checkpoint.density
        fields = [checkpoint_field("memories", index) for index in range(self._log.partitions["memories"])]
        unread = any(
            checkpoints[field].offset < end
            for source in list(checkpoints.values())
            for field, end in source.sent.items()
            if field in fields
        )
        drafts = sum(each.drafted for each in checkpoints.values()) - sum(
            checkpoints[f].taken for f in fields
        )
        if not unread:
            self._skipped = max(0, drafts)
        return events + max(0, drafts - self._skipped)

    def health(self) -> dict[str, Any]:
        return {"healthy": not self.problems, "problems": self.problems, "lag": self.lag}

    def watch(self, stopping: threading.Event) -> None:
        """Measure lag and update the gauges each second."""
        while not stopping.is_set():
            self._refresh()
            self.refusal = self.probe()
            self._measured = time.monotonic()
            stopping.wait(1)

    def probe(self) -> str:
        """Why Redis would refuse a write now, or "". It also ends connections to a former primary."""
        try:
            check_writable(self._redis)
        except RedisError as error:
            return explain(error)
        return ""

    def _refresh(self) -> None:
        try:
            self._ends = self._log.ends()
            self._problems = self._measure()
            metrics.BACKLOG.set(self.backlog())
            tally = read_tally(self._redis)
        except RedisError as error:
            self._problems = [f"Redis does not answer ({type(error).__name__})"]
        except Unavailable as error:
            self._problems = [str(error)]
        else:
            for group, count in tally.items():
                metrics.SESSIONS.labels(group).set(count)

    def _measure(self) -> list[str]:
        checkpoints, problems = read_checkpoints(self._redis), []
        for stage in self._stages:
            topic, lags = STAGE_TOPICS[stage], {}
            for partition in range(self._log.partitions[topic]):
                checkpoint = checkpoints[checkpoint_field(topic, partition)]
                lag = max(0, self._ends[topic, partition] - checkpoint.offset)
                lags[partition] = checkpoint.commit, lag
            if stalled := self._stalls[stage].update(time.monotonic(), lags):
                where = f"on partition {', '.join(map(str, stalled))}"
                problems.append(f"{stage} has lag and no progress for {self._stall_seconds:g} s {where}")
            self.lag[stage] = sum(lag for _, lag in lags.values())
            metrics.LAG.labels(stage).set(self.lag[stage])
            metrics.STALLED.labels(stage).set(bool(stalled))
        return problems
