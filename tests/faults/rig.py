"""Deployments to break, each beside a server that is given the same work and no faults."""

import os
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
from redis import RedisError

from emotrace.server.serving import running
from emotrace.settings import Settings
from emotrace.store.backend.connection import connect
from emotrace.streams.topics import STAGE_TOPICS
from tests.faults.stores import ReplicatedRedis
from tests.faults.verifier import verify
from tests.faults.workload import Round, Traffic, reader_notes
from tests.support.broker import Broker, node_settings
from tests.support.deployments import empty_topics
from tests.support.processes import PATIENCE, Server, Worker, emotrace, eventually, free_port
from tests.support.webhooks import webhook

PARTITIONS = 4
_LAUNCHER = (sys.executable, "-m", "tests.faults.launcher")


class Rig(ExitStack):
    """The embedded deployment: one server, and the Redis that it starts."""

    def __init__(self, folder, embedder="fast"):
        super().__init__()
        self.folder, self._embedder, self.processes, self.workers = folder, embedder, [], []
        self.accepted, self.timings = reader_notes(), {}

    def __enter__(self):
        try:
            self._open()
        except BaseException:
            self.close()
            raise
        return self

    def _open(self):
        self.traps = self.folder / "traps"
        self.traps.mkdir(parents=True)
        self.http = self.enter_context(httpx.Client(timeout=PATIENCE))
        self.webhook = self.enter_context(webhook())
        self.settings = {
            "embedder": self._embedder,
            "webhook_url": self.webhook.url,
            "webhook_secret": "secret",
            "stall_seconds": 2,
            "wait_seconds": 10,
            "idle_seconds": 86_400,
        }
        self._variables = {
            "FAULT_TRAPS": str(self.traps),
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._start()
        calm = Settings(port=0, data=str(self.folder / "calm"), embedder=self._embedder, idle_seconds=86_400)
        server = self.enter_context(running(calm))
        self.reference = SimpleNamespace(url=server.url, http=self.http, redis=connect(server.redis_url))
        self.beside = self.enter_context(ThreadPoolExecutor(1))
        for deployment in (self, self.reference):
            Traffic(deployment, Round("", [])).prime()

    def _start(self):
        self.settings["data"] = self.folder / "data"
        self.start_server()
        # A server that was killed leaves its Redis running.
        self.callback(self._stop_redis)

    def _stop_redis(self):
        self.server.stop()
        with suppress(RedisError):
            self.redis.shutdown(nosave=True)

    @property
    def url(self):
        return self.server.url

    @property
    def redis(self):
        return self.server.redis

    def start_server(self):
        self.server = self._keep(Server((*_LAUNCHER, "serve"), self._variables, **self.settings))

    def _keep(self, process):
        self.processes.append(process)
        return self.enter_context(process)

    def play(self, fault, round, rng):
        """One round of work with one fault in it, and the same on the reference without."""
        traffic, calm = Traffic(self, round), self.beside.submit(Traffic(self.reference, round).finish)
        try:
            fault(self, traffic, rng)
            self.release()
            traffic.finish()
        except BaseException as error:
            self.release()
            error.add_note(self.logs())
            raise
        calm.result()
        self.accepted += round.kept

    def verify(self):
        return verify(self.redis, self.reference.redis, self.accepted)

    def command(self, *arguments):
        return emotrace(*arguments, **self.settings)

    def arm(self, trap):
        (self.traps / trap).touch()

    def await_sprung(self):
        """The id of the process that sprang the trap."""
        return eventually(lambda: self.sprung_by("*"))

    def sprung_by(self, trap):
        return next((int(path.name.split("-")[1]) for path in self.traps.glob(f"sprung-*-{trap}")), None)

    def release(self):
        for trap in self.traps.iterdir():
            trap.unlink(missing_ok=True)

    def problems(self):
        """What /healthz says is wrong, for the process that runs the stages."""
        answer = self.http.get(f"{(self.workers or [self.server])[0].url}/healthz")
        assert answer.status_code == (503 if answer.json()["problems"] else 200)
        return " ".join(answer.json()["problems"])

    def logs(self, most=6):
        """The ends of the latest processes' output; with None, all of all."""
        return "\n".join(
            f"--- {p.popen.args[-1]} {p.popen.pid}\n{p.output[-3_000 if most else 0 :]}"
            for p in self.processes[-(most or 0) :]
        )


class KafkaRig(Rig):
    """The API and workers, by default on the tests' broker and on Redis behind Sentinel."""

    def __init__(self, folder, embedder="fast", hosts=None, store=ReplicatedRedis):
        super().__init__(folder, embedder)
        self._hosts, self._store = hosts, store

    def _start(self):
        self.store = self._store(self.folder, self.enter_context(ExitStack()))
        self.settings |= self.enter_context(empty_topics(self._hosts))
        self.settings |= {"kafka_partitions": PARTITIONS, "redis": self.store.url}
        self.add_worker()
        self.start_server()

    @property
    def redis(self):
        return self.store.client

    def add_worker(self):
        worker = Worker(command=(*_LAUNCHER, "worker"), variables=self._variables, **self.settings)
        self.workers.append(self._keep(worker))

    def scale(self, count):
        """Returns once that many workers share each stage's partitions."""
        while len(self.workers) < count:
            self.add_worker()
        leaving, self.workers = self.workers[count:], self.workers[:count]
        for worker in leaving:
            worker.popen.terminate()
        for worker in leaving:
            assert worker.popen.wait(PATIENCE) == 0, worker.output
        eventually(self._shared)

    def _shared(self):
        for stage in STAGE_TOPICS:
            told = [re.findall(rf"{stage} has partitions \[(.*)\]", w.output) or [""] for w in self.workers]
            shares = [re.findall(r"\d+", lines[-1]) for lines in told]
            if not all(shares) or sorted(int(p) for share in shares for p in share) != [*range(PARTITIONS)]:
                return False
        return True

    def take_out(self, pid):
        """The worker that the process belongs to, which no longer counts as one of ours."""
        [worker] = [worker for worker in self.workers if worker.popen.pid == os.getpgid(pid)]
        self.workers.remove(worker)
        return worker


class OwnBrokerRig(KafkaRig):
    """On a broker that no other test uses, which may be paused or killed."""

    def _start(self):
        self._brokers = self.enter_context(ExitStack())
        self.start_broker(node_settings(0, [(free_port(), free_port())]))
        self._hosts = self.broker.hosts
        super()._start()

    def start_broker(self, settings):
        self.broker = Broker(self.folder / "broker", settings)
        self._brokers.callback(self.broker.kill)
        self.broker.await_start()


@contextmanager
def paused(*processes):
    for process in processes:
        process.signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            process.signal(signal.SIGCONT)
