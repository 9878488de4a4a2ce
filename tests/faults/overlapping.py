"""Faults that overlap, under steady traffic.

The brokers, their leaders, the store, the API and three stages each have a thread that breaks and mends
them again and again. A fault returns its name once it is seen to have struck, and only then counts.
"""

import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import psutil

from emotrace.streams.topics import STAGE_TOPICS
from tests.faults.rig import paused
from tests.faults.workload import Round, Traffic
from tests.support.processes import eventually

_WORKERS = 2
_PIECE_SECONDS = 3
# Runs in a piece of work, and events in a request. The stages let small requests pass large ones.
_LIVE, _BULK, _BULK_EVERY = (2, 40), (12, 500), 5
# Writes wait while a lost broker still leads. With no rest between, the other faults would find no traffic.
_BROKER_REST_SECONDS = 20
_TRAP_SECONDS = 20
_STOP_SECONDS = 60
# Longer than a worker's session of 6 s, and a broker's of 9 s.
_WORKER_PAUSE_SECONDS = 8
_BROKER_PAUSE_SECONDS = 12


class OverlappingFaults:
    """One round on a `KafkaRig` whose broker is a `KafkaCluster`. `next_run()` gives more work."""

    def __init__(self, rig, brokers, next_run, seed):
        self.rig, self.brokers, self.injected = rig, brokers, Counter()
        self._next_run, self._seed = next_run, seed
        self._over, self._mended = threading.Event(), threading.Event()
        self._counting, self._whole_worker, self._store = threading.Lock(), threading.Lock(), threading.Lock()
        # For each piece of work so far, its sending to the reference.
        self._pieces = []
        # What happened when, to lay beside the processes' logs.
        self.timeline = []

    def run(self, count, seconds):
        """Until `count` faults have struck or the time is up. Returns when all is mended and processed."""
        # Each with the most that it may add to the count, so that the quick ones do not make up the round.
        parts = {
            "brokers": (self._break_broker, count),
            "leaders": (self._move_leaders, count // 5),
            "store": (self._break_store, count // 5),
            "api": (self._kill_server, max(1, count // 30)),
            **{
                stage: (partial(self._break_stage, stage), count) for stage in ("detect", "remember", "learn")
            },
        }
        self.rig.scale(_WORKERS)
        self.rig.store.await_replica()
        deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(len(parts) + 1) as pool:
            sending = pool.submit(self._send)
            breaking = [pool.submit(self._repeat, name, *part) for name, part in parts.items()]
            try:
                while not all(each.done() for each in breaking):
                    for each in (sending, *breaking):
                        if each.done():
                            each.result()
                    if self.injected.total() >= count or time.monotonic() > deadline:
                        self._over.set()
                    self._keep_workers_up()
                    time.sleep(0.2)
            finally:
                self._over.set()
                self._mended.set()
                self.rig.release()
        for each in (sending, *breaking):
            each.result()
        self._note("all is mended")
        self._settle()
        self._note("the reference is through too")

    def _repeat(self, name, fault, most):
        rng, done = random.Random(f"{self._seed} {name}"), 0
        while done < most and not self._over.wait(rng.uniform(0.2, 2)):
            if kind := fault(rng):
                done += 1
                with self._counting:
                    self.injected[kind] += 1
                self._note(f"{name}: {kind}")

    def _note(self, what):
        self.timeline.append(f"{time.strftime('%H:%M:%S')} {what}")

    def _send(self):
        while not self._mended.is_set():
            began, name = time.monotonic(), f"piece-{len(self._pieces)}"
            runs, request_events = _BULK if len(self._pieces) % _BULK_EVERY == 1 else _LIVE
            piece = Round(name, [self._next_run() for _ in range(runs)])
            traffic = Traffic(self.rig, piece, request_events)
            # Feedback on a recall that a failover has lost is refused, which would leave its count unknown.
            if feedback := self._store.acquire(blocking=False):
                try:
                    traffic.give_feedback()
                finally:
                    self._store.release()
            traffic.send_all()
            self._pieces.append(self.rig.beside.submit(self._send_calmly, piece, feedback))
            self.rig.accepted += piece.kept
            self._note(f"{name} accepted in {time.monotonic() - began:.1f} s, {traffic.refusals} refusals")
            self._mended.wait(began + _PIECE_SECONDS - time.monotonic())

    def _send_calmly(self, piece, feedback):
        calm = Traffic(self.rig.reference, piece)
        if feedback:
            calm.give_feedback()
        calm.send_all()
        return calm

    def _settle(self):
        def settled():
            self._keep_workers_up()
            return self.rig.http.post(f"{self.rig.url}/v1/events?wait=true", json=[]).status_code == 200

        eventually(settled, pause=0.5)
        self._note("all is processed")
        [sending.result() for sending in self._pieces][-1].settle()

    def _keep_workers_up(self):
        """As an orchestrator would, for one that started while Kafka or Redis was away."""
        if self._whole_worker.acquire(blocking=False):
            try:
                for worker in [each for each in self.rig.workers if each.popen.poll() is not None]:
                    assert "probes at" not in worker.output, f"a worker stopped:\n{worker.output[-3_000:]}"
                    self.rig.workers.remove(worker)
                    self.rig.add_worker()
            finally:
                self._whole_worker.release()

    def _break_broker(self, rng):
        """One at a time, and only with all three in sync: that is what three replicas promise to survive."""
        if self._over.wait(rng.uniform(0.5, 1.5) * _BROKER_REST_SECONDS):
            return None
        self.brokers.await_in_sync()
        controller, how = self.brokers.controller(), rng.choice(["kill", "kill", "kill", "pause", "stop"])
        number = rng.choice([controller, rng.choice([n for n in range(3) if n != controller])])
        node = self.brokers.nodes[number]
        if how == "pause":
            with paused(node):
                time.sleep(_BROKER_PAUSE_SECONDS)
        else:
            node.kill() if how == "kill" else node.stop()
            self.brokers.restart(number)
        return f"{how}_{'controller' if number == controller else 'broker'}"

    def _move_leaders(self, rng):
        self._over.wait(6)
        topics = [f"{self.rig.settings['kafka_prefix']}.{topic}" for topic in STAGE_TOPICS.values()]
        topic = rng.choice([*topics, topics[0], "__consumer_offsets"])
        return self.brokers.move_leaders(topic) and (
            "move_leaders" if topic in topics else "move_coordinators"
        )

    def _break_store(self, rng):
        self._over.wait(4)
        with self._store:
            return self.rig.store.strike(rng)

    def _kill_server(self, rng):
        """It has written a request to the log and not answered."""
        if self._over.wait(rng.uniform(5, 30)) or not (pid := self._catch("api-appended")):
            return None
        self.rig.server.kill()
        self._let_go(pid)

        def started():
            # It exits if Kafka or Redis is away just then.
            with suppress(AssertionError):
                self.rig.start_server()
                return True

        eventually(started)
        return "kill_server"

    def _break_stage(self, stage, rng):
        """Each strikes a process that is held in the middle of a batch."""
        if not (pid := self._catch(f"{stage}-{rng.choice(['computed', 'sent', 'committed'])}")):
            return None
        try:
            how = rng.choices(["kill", "pause", "stop"], [3, 3, 1])[0]
            if (how == "stop" or rng.random() < 0.25) and self._whole_worker.acquire(blocking=False):
                try:
                    return self._break_worker(pid, how)
                finally:
                    self._whole_worker.release()
            if (process := psutil.Process(pid)).status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED):
                return None
            if how != "pause":
                process.kill()
                return "kill_stage"
            process.suspend()
            time.sleep(_WORKER_PAUSE_SECONDS)
            process.resume()
            return "pause_stage"
        except (psutil.NoSuchProcess, ProcessLookupError):
            return None  # Another fault has taken it first.
        finally:
            self._let_go(pid)

    def _break_worker(self, pid, how):
        group = os.getpgid(pid)
        if not (worker := next((each for each in self.rig.workers if each.popen.pid == group), None)):
            return None
        if how == "pause":
            with paused(worker):
                time.sleep(_WORKER_PAUSE_SECONDS)
            return "pause_worker"
        if how == "kill":
            worker.kill()
        else:
            worker.popen.send_signal(signal.SIGTERM)
            self._let_go(pid)
            # Not `stop`: a second SIGTERM would kill an interpreter that is already closing.
            status = worker.popen.wait(_STOP_SECONDS)
            assert status == 0, f"exit status {status}: {worker.output[-3_000:]}"
        self.rig.workers.remove(worker)
        self.rig.add_worker()
        return f"{how}_worker"

    def _catch(self, trap):
        """The id of the process that sprang the trap; None if none does soon."""
        self.rig.arm(trap)
        deadline = time.monotonic() + _TRAP_SECONDS
        while (self.rig.traps / trap).exists() and time.monotonic() < deadline and not self._over.wait(0.1):
            pass
        with suppress(FileNotFoundError):
            (self.rig.traps / trap).unlink()
            return None
        return self.rig.sprung_by(trap)

    def _let_go(self, pid):
        for path in self.rig.traps.glob(f"sprung-{pid}-*"):
            path.unlink(missing_ok=True)
