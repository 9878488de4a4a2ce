"""What one caller's bulk work costs the others, beside the same request on an idle server.

    python -m benchmarks.fairness [--kafka] [PART...]

The busy caller is another subject of the same tenant, unless a row says otherwise.
"""

import argparse
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

from benchmarks.speed.measuring import report, seconds
from benchmarks.speed.workload import Event, interleaved, messages
from emotrace import Client
from tests.support.deployments import kafka_settings, on_kafka
from tests.support.processes import Server, Worker, eventually
from tests.support.runs import failing, note, rescued_run, session, stuck_run

_TRIES = 5
_REQUEST = 5_000
_LARGE = 50_000

Start = Callable[..., Any]


@contextmanager
def _deployed(kafka: bool, **settings: Any) -> Iterator[Server]:
    with (
        tempfile.TemporaryDirectory() as folder,
        on_kafka(folder, 1, **settings) if kafka else Server(data=folder, **settings) as server,
    ):
        server.http.post("/v1/events?wait=true", json=rescued_run()).raise_for_status()
        yield server


def _flood(server: Server, events: Iterator[Event], count: int) -> list[int]:
    """The status of each request."""
    parts = [list(islice(events, min(_REQUEST, count))) for _ in range(max(1, count // _REQUEST))]
    return [server.http.post("/v1/events", json=part).status_code for part in parts]


def _until(server: Server, events: list[Event], done: Callable[[], object]) -> float:
    began = time.perf_counter()
    server.http.post("/v1/events", json=events).raise_for_status()
    eventually(done, seconds=600, pause=0.01)
    return time.perf_counter() - began


def _now(server: Server, events: list[Event], field: str, holding: bytes) -> float:
    key = f"emotrace:{{default/agent}}:now:{events[0]['session']}"
    return _until(server, events, lambda: holding in (server.redis.hget(key, field) or b""))


def _alert(server: Server) -> float:
    return _now(server, session(uuid.uuid4().hex, *failing(3)), "stuck", b"1")


def _advice(server: Server) -> float:
    """Until the fixes are there too, which unlike lessons need the embedder."""
    return _now(server, stuck_run(uuid.uuid4().hex), "advice", b'name="fixes"')


def _note(server: Server) -> float:
    word = uuid.uuid4().hex
    asked = {"subject": "writer", "query": word, "k": 1}
    events = session(word, note(f"Remember {word}"), subject="writer")
    return _until(
        server, events, lambda: word in str(server.http.post("/v1/recall", json=asked).json()["hits"])
    )


def _row(
    label: str, server: Server, action: Callable[[Server], float], busy: Callable[[], object] | None = None
) -> None:
    """With `busy`, only the tries that began while it held count."""
    times = []
    while len(times) < _TRIES and (not busy or busy()):
        times.append(action(server))
    report(label, times or [float("nan")], "s", f", {len(times)} tries")


def _backlog(server: Server) -> int:
    return int(server.http.get("/readyz").json()["backlog"])


def embedding(start: Start) -> None:
    with start() as server:
        _row("advice, idle", server, _advice)
        _row("a note, idle", server, _note)
        _flood(server, messages("busy"), 10_000)
        for label, action in (("advice", _advice), ("a note", _note)):
            _row(f"{label}, behind 10,000 texts; target 2", server, action, lambda: _backlog(server) > 5_000)


def steps(start: Start) -> None:
    with start(embedder="fast") as server, ThreadPoolExecutor() as pool:
        _row("an alert, idle", server, _alert)
        flood = pool.submit(
            _flood, server, (e | {"subject": "busy"} for e in interleaved(1_000, "a")), 90_000
        )
        eventually(lambda: _backlog(server) > 10_000)
        _row("an alert, behind 90,000 steps; target 1", server, _alert, lambda: _backlog(server) > 5_000)
        flood.result()


def refusals(start: Start) -> None:
    with start() as server:
        own = _flood(server, messages("busy"), 130_000)
        others = [server.http.post("/v1/events", json=stuck_run(f"s{n}")).status_code for n in range(50)]
        print(f"  429 to the sender of 130,000 messages: {own.count(429)} of {len(own)} requests")
        print(f"  429 to another subject meanwhile: {others.count(429)} of {len(others)}; target 0")


def large_subject(start: Start) -> None:
    with start(embedder="fast") as server, Client(server.url) as client, ThreadPoolExecutor(64) as pool:
        client.send(list(islice(messages("large"), _LARGE)), wait=True)
        _row("another's note, idle", server, _note)
        began = time.perf_counter()
        cold = [pool.submit(client.recall, "large", f"query {n}") for n in range(50)]
        _row("another's note, during 50 recalls on a cold 50,000", server, _note, lambda: not cold[0].done())
        [each.result() for each in cold]
        report("those recalls", [time.perf_counter() - began], "s")
        erasing = [seconds(client.forget, "large", session=f"s{n * 190}", wait=True) for n in range(10)]
        report("erasing a session of 25 among 50,000", erasing, "s")
        client.send(list(islice(messages("small"), 2_000)), wait=True)
        erasing = [seconds(client.forget, "small", session=f"s{n * 7}", wait=True) for n in range(10)]
        report("the same among 2,000", erasing, "s")


def one_subject(_: Start) -> None:
    """Always on Kafka."""
    for workers in (1, 2):
        with ExitStack() as stack:
            settings = stack.enter_context(kafka_settings(stack.enter_context(tempfile.TemporaryDirectory())))
            for _ in range(workers):
                stack.enter_context(Worker("remember", **settings)).await_output("has partitions")
            stack.enter_context(Worker("detect", "advise", "learn", **settings))
            client, texts = Client(stack.enter_context(Server(**settings)).url), messages("busy")
            times = [seconds(client.send, list(islice(texts, 1_000)), wait=True) for _ in range(4)][1:]
            report(
                f"one subject, {workers} remember worker(s)",
                [1_000 / each for each in times],
                "texts a second",
            )


def main() -> None:
    parts = {part.__name__: part for part in (embedding, steps, refusals, large_subject, one_subject)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--kafka", action="store_true")
    options = parser.parse_args()
    for name in options.parts:
        print(name, flush=True)
        parts[name](lambda **settings: _deployed(options.kafka, **settings))


if __name__ == "__main__":
    main()
