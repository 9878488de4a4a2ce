"""Send events from a background thread, so that the agent never waits for the server."""

import logging
import multiprocessing.util
import os
import threading
import time
import weakref
from collections import Counter, deque
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import orjson

from emotrace.client.connection import Connection
from emotrace.client.encoding import encode_event
from emotrace.client.plans import BATCH_BYTES, BATCH_EVENTS, Failure, Json, Plan, barrier, deliver

log = logging.getLogger("emotrace")

EXIT_SECONDS = 3.0
_LINGER_SECONDS = 0.01
_POLL_SECONDS = 0.003
_QUIET_SECONDS = 10.0
# A batch that makes the server fail each time must not hold up those behind it for ever.
_TRIES_ON_SERVER_ERROR = 8


class Recorder:
    """A bounded queue of encoded events. A thread sends them in order, and runs only while there are some."""

    def __init__(self, connection: Connection, capacity: int) -> None:
        self._connection = connection
        self._capacity = capacity
        self.reset()
        _recorders.add(self)

    def reset(self) -> None:
        """Start empty. A forked child does, since its parent sends what was queued."""
        self._lock = threading.RLock()
        self._queue: deque[bytes] = deque()
        self._bytes = 0
        self._running = False
        # Events are numbered as they are queued. `_batch` is being sent, and starts at `_batch_start`.
        self._queued = 0
        self._batch: list[bytes] = []
        self._batch_start = 0
        self._visible = 0
        self._counts = Counter(accepted=0, rejected=0, dropped=0)
        self._drops_told = 0
        self._warned: dict[str, float] = {}
        self.failing = False

    @property
    def counts(self) -> dict[str, int]:
        with self._lock:
            return {**self._counts, "pending": len(self._batch) + len(self._queue)}

    def record(self, event: Mapping[str, Any] | None, fields: Mapping[str, Any]) -> None:
        try:
            encoded = encode_event({"time": time.time(), **(event or {}), **fields})
        except Exception as error:
            self._drop(
                1, f"an event could not be encoded ({type(error).__name__}); pass a dict of its fields"
            )
        else:
            self.queue(encoded)

    def queue(self, encoded: bytes) -> None:
        if len(encoded) > self._capacity:
            self._drop(1, "an event is larger than the buffer; raise buffer_bytes")
            return
        overflow = 0
        with self._lock:
            self._queue.append(encoded)
            self._queued += 1
            self._bytes += len(encoded)
            while self._bytes > self._capacity:
                self._bytes -= len(self._queue.popleft())
                overflow += 1
            self._start()
        if overflow:
            self._drop(overflow, "the buffer is full; check the server, or raise buffer_bytes")

    def flush(self, timeout: float, wait: bool = False) -> Plan[bool]:
        """`catch_up`, but also False if events were dropped since the last flush."""
        done = yield from self.catch_up(timeout, wait)
        told, self._drops_told = self._drops_told, self._counts["dropped"]
        return done and told == self._drops_told

    def catch_up(self, timeout: float, wait: bool) -> Plan[bool]:
        """Whether the events queued so far left in time, and with `wait` can also be recalled."""
        deadline = time.monotonic() + timeout
        target = self._queued
        while not self.has_passed(target):
            if time.monotonic() >= deadline:
                return False
            yield _POLL_SECONDS
        if wait and self._visible < target:
            if not (yield from barrier(max(_POLL_SECONDS, deadline - time.monotonic()))):
                return False
            self._visible = target
        return True

    @property
    def position(self) -> int:
        """How many events have been queued so far."""
        return self._queued

    def has_passed(self, position: int) -> bool:
        """Whether the events before `position` have all left the queue."""
        return self._oldest_pending() >= position

    def abandon(self) -> None:
        """Give up on what is still unsent."""
        with self._lock:
            lost = len(self._batch) + len(self._queue)
            self._batch = []
            self._queue.clear()
            self._bytes = 0
            self._warned.clear()
        if lost:
            self._drop(lost, "the server had not answered when the client closed")

    def _oldest_pending(self) -> int:
        with self._lock:
            return self._batch_start if self._batch else self._queued - len(self._queue)

    def _start(self) -> None:
        if self._running:
            return
        _flush_at_exit(os.getpid())
        # With no thread to be had, the events stay queued and the next one tries again.
        with suppress(RuntimeError):
            threading.Thread(target=self._send_all, name="emotrace-recorder", daemon=True).start()
            self._running = True

    def _send_all(self) -> None:
        time.sleep(_LINGER_SECONDS)
        while batch := self._take():
            try:
                self._send(batch)
            except Exception as error:
                self._warn("dropped", f"dropped {_events(len(batch))}: {error}")
                self._settle(batch, dropped=len(batch))
            if len(batch) < BATCH_EVENTS:
                time.sleep(_LINGER_SECONDS)

    def _take(self) -> list[bytes]:
        with self._lock:
            self._batch, self._batch_start, size = [], self._queued - len(self._queue), 0
            while self._queue and len(self._batch) < BATCH_EVENTS and size < BATCH_BYTES:
                self._batch.append(self._queue.popleft())
                size += len(self._batch[-1])
            self._bytes -= size
            self._running = bool(self._batch)
            return self._batch

    def _send(self, batch: list[bytes]) -> None:
        tries = server_errors = 0
        while self._batch is batch:
            try:
                self._report(batch, self._connection.run(deliver(batch, wait=False, patience=0)))
            except Failure as failure:
                server_errors += not failure.passing
                if not failure.passing and (failure.status != 500 or server_errors >= _TRIES_ON_SERVER_ERROR):
                    raise
                self.failing = True
                self._warn("retrying", f"keeping events to send again: {failure}")
                time.sleep(failure.pause(tries))
                tries += 1

    def _report(self, batch: list[bytes], answer: Json) -> None:
        if rejected := answer["rejected"]:
            event = orjson.loads(batch[rejected[0]["index"]])
            place = f"{event.get('id')!r:.80} of session {event.get('session')!r:.80}"
            self._warn(
                "rejected", f"the server rejected {_events(len(rejected))}; {place}: {rejected[0]['reason']}"
            )
        self._settle(batch, accepted=answer["accepted"], rejected=len(rejected))

    def _settle(self, batch: list[bytes], **fates: int) -> None:
        with self._lock:
            self.failing = False
            if self._batch is batch:  # otherwise it was abandoned, and counted then
                self._counts.update(fates)
                self._batch = []

    def _drop(self, count: int, cause: str) -> None:
        with self._lock:
            self._counts["dropped"] += count
        self._warn("dropped", f"dropped {_events(count)}: {cause}")

    def _warn(self, topic: str, message: str) -> None:
        """At most one line on each topic in a while, since an outage would fill the agent's log."""
        now = time.monotonic()
        if now >= self._warned.get(topic, now):
            self._warned[topic] = now + _QUIET_SECONDS
            log.warning("emotrace: %s", message)


def _events(count: int) -> str:
    return "1 event" if count == 1 else f"{count:,} events"


_recorders: weakref.WeakSet[Recorder] = weakref.WeakSet()


@cache
def _flush_at_exit(pid: int) -> None:
    # Unlike atexit, this also runs when a child of multiprocessing ends.
    multiprocessing.util.Finalize(None, _flush_all, exitpriority=0)


def _flush_all() -> None:
    deadline = time.monotonic() + EXIT_SECONDS
    for recorder in list(_recorders):
        while recorder.counts["pending"] and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        recorder.abandon()


def _reset_all() -> None:
    for recorder in _recorders:
        recorder.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
