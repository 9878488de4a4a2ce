"""Detection, from Kafka to Redis."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import confluent_kafka
import orjson
import psutil
from redis import Redis

from benchmarks.speed.measuring import compare, cpu_seconds, one_core, report
from benchmarks.speed.workload import Event, distinct_runs, interleaved
from emotrace.schemas.checking import check_event
from emotrace.settings import Settings
from emotrace.store.backend.checkpoints import checkpoint_field, read_checkpoints
from emotrace.streams.kafka import KafkaLog
from emotrace.streams.packing import pack_events
from emotrace.streams.topics import partition_of
from tests.support.deployments import kafka_settings
from tests.support.processes import Process, Worker, eventually

_ROUNDS = 5
_REQUEST = 5_000
_UNIT = "events a CPU-second"


class _Rig:
    """A broker, a Redis and some consumers."""

    def __init__(self, settings: dict[str, Any], log: KafkaLog, pids: list[int], ours: bool) -> None:
        self._settings, self._log, self._pids, self._ours = settings, log, pids, ours
        self._redis, self._sent = Redis.from_url(settings["redis"]), 0

    def packed(self, events: list[Event]) -> Callable[[], None]:
        requests = (map(check_event, events[at : at + _REQUEST]) for at in range(0, len(events), _REQUEST))
        parcels = [
            parcel for request in requests for parcel in pack_events(request, self._log.partitions["events"])
        ]
        return lambda: self._log.append(parcels) and None

    def unpacked(self, events: list[Event]) -> Callable[[], None]:
        producer = confluent_kafka.Producer(
            {"bootstrap.servers": self._settings["kafka"], "compression.type": "lz4"}
        )
        count, topic = self._log.partitions["events"], f"{self._settings['kafka_prefix']}.events"

        def send() -> None:
            for event in events:
                partition = partition_of(count, "default", event["subject"], event["session"])
                producer.produce(topic, orjson.dumps(event), partition=partition)
            producer.flush()

        return send

    def rates(self, events: Iterator[Event], count: int, form: str = "packed") -> dict[str, float]:
        """Events a second: of the consumers' CPU time, of theirs and Redis's, and of the wall's."""
        send = getattr(self, form)(list(islice(events, count)))
        self._sent += count
        before = self._clocks()
        send()
        ends = self._log.ends()
        eventually(lambda: self._has_done(ends), seconds=600, pause=0.01)
        own, redis, wall, busy = (now - then for now, then in zip(self._clocks(), before, strict=True))
        return {
            "cpu": count / own,
            "with redis": count / (own + redis),
            "wall": count / wall,
            "busy": busy / wall,
        }

    def _clocks(self) -> tuple[float, ...]:
        used, machine = self._redis.info("cpu"), psutil.cpu_times()
        redis = used["used_cpu_sys"] + used["used_cpu_user"]
        return (
            cpu_seconds(*self._pids),
            redis,
            time.perf_counter(),
            machine.user + machine.system + machine.softirq,
        )

    def _has_done(self, ends: dict[Any, int]) -> bool:
        if not self._ours:
            return int(self._redis.hget("baseline", "done") or 0) >= self._sent
        done = read_checkpoints(self._redis)
        return all(done[checkpoint_field(*at)].offset >= end for at, end in ends.items() if at[0] == "events")


@contextmanager
def _rig(baseline: str = "", workers: int = 1, pinned: bool = True) -> Iterator[_Rig]:
    with ExitStack() as stack:
        settings = stack.enter_context(kafka_settings(stack.enter_context(tempfile.TemporaryDirectory())))
        log = stack.enter_context(closing(KafkaLog(Settings(**settings))))
        where = [settings["kafka"], f"{settings['kafka_prefix']}.events", settings["redis"]]
        command = [sys.executable, "-m", "benchmarks.speed.baselines", baseline, *where]
        with one_core() if pinned else ExitStack():
            started = [
                stack.enter_context(Process(command) if baseline else Worker("detect", **settings))
                for _ in range(workers)
            ]
        for worker in () if baseline else started:
            worker.await_output(r"has partitions \[\d, \d" + (r"\]" if workers > 1 else ""))
        yield _Rig(settings, log, [process.popen.pid for process in started], ours=not baseline)


def _rounds(*sides: Callable[[], dict[str, float]]) -> list[dict[str, list[float]]]:
    """The sides take turns, so that a drift in the machine's speed falls on all. The first turn warms up."""
    turns = [[side() for side in sides] for _ in range(1 + _ROUNDS)][1:]
    return [{clock: [each[clock] for each in own] for clock in own[0]} for own in zip(*turns, strict=True)]


def beside_faust() -> None:
    with _rig("faust") as faust, _rig("aiokafka") as aiokafka, _rig() as ours, _rig() as ours_unpacked:
        plain, bare, packed, unpacked = _rounds(
            partial(faust.rates, interleaved(1_000, "a"), 5_000, "unpacked"),
            partial(aiokafka.rates, interleaved(1_000, "a"), 50_000),
            partial(ours.rates, interleaved(1_000, "a"), 30_000),
            partial(ours_unpacked.rates, interleaved(1_000, "a"), 15_000, "unpacked"),
        )
    for clock, whose in (("cpu", "the worker's CPU"), ("with redis", "with Redis's CPU")):
        baseline = report(f"plain Faust, {whose}", plain[clock], _UNIT)
        compare("ours to it", report(f"emotrace, packed, {whose}", packed[clock], _UNIT) / baseline, "10")
        compare(
            "ours to it", report(f"emotrace, an event a record, {whose}", unpacked[clock], _UNIT) / baseline
        )
    ceiling = report("bare aiokafka with orjson, packed", bare["cpu"], _UNIT)
    compare("our share of it", sorted(packed["cpu"])[_ROUNDS // 2] / ceiling)


def two_workers() -> None:
    rates = []
    with _rig(pinned=False) as one, _rig(workers=2, pinned=False) as two:
        sides = _rounds(*(partial(rig.rates, interleaved(1_000, "a"), 10_000) for rig in (one, two)))
    for workers, rounds in enumerate(sides, 1):
        rates.append(report(f"{workers} detect worker(s)", rounds["wall"], "events a second"))
        report("cores busy, with Redis, the broker and the producer", rounds["busy"], f"of {os.cpu_count()}")
    compare("two to one", rates[1] / rates[0], "1.6")


def growth() -> None:
    with _rig() as small, _rig() as large:
        fleets = {1_000: small, 10_000: large}
        sides = _rounds(*(partial(rig.rates, interleaved(live, "a"), 40_000) for live, rig in fleets.items()))
    few, many = (
        report(f"{live:,} live sessions", rounds["cpu"], _UNIT)
        for live, rounds in zip(fleets, sides, strict=True)
    )
    compare("cost of an event", few / many, "at most 1.5")
    with _rig() as small, _rig() as large:
        lengths = {1_000: small, 10_000: large}
        sides = _rounds(*(_long_sessions(rig, length) for length, rig in lengths.items()))
    early, late = (
        report(f"20 sessions, at about event {length:,} of each", rounds["cpu"], _UNIT)
        for length, rounds in zip(lengths, sides, strict=True)
    )
    compare("cost of an event", early / late, "at most 1.5")


def _long_sessions(rig: _Rig, length: int) -> Callable[[], dict[str, float]]:
    """A side whose middle round falls at this length."""
    steps = (event for run in distinct_runs("long") for event in run if event["kind"] == "tool")
    events = (event | {"session": f"long-{number % 20}"} for number, event in enumerate(steps))
    for _ in range(20 * length // _REQUEST - _ROUNDS // 2 - 1):
        rig.rates(events, _REQUEST)
    return partial(rig.rates, events, _REQUEST)
