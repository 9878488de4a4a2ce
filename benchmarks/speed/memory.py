"""Writing and recalling, beside the peers; and the Redis lookups."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.peers.environment import run_among_peers
from benchmarks.speed.measuring import Wire, compare, one_core, p50s, report, seconds
from benchmarks.speed.workload import Event, messages, questions
from emotrace import Client
from emotrace.models.loading import load_embedder
from tests.support.processes import Server
from tests.support.runs import rescued_run, stuck_run

_SIZES = (3_000, 30_000)
# The first few hundred warm each side up; the rest, to 3,000, are timed in five rounds.
_WARM, _ROUND = 500, 500


@contextmanager
def served(embedder: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, Server(data=folder, embedder=embedder) as server:
        yield server


def write(server: Server, events: list[Event]) -> None:
    wire = Wire(server.url)
    for start in range(0, len(events), 5_000):
        wire.post("/v1/events?wait=true", events[start : start + 5_000])


def recall_p50s(server: Server, subject: str, asked: list[str]) -> list[float]:
    wire = Wire(server.url)

    def recall(query: str) -> None:
        answer = wire.post("/v1/recall", {"subject": subject, "query": query})
        assert len(answer["hits"]) == 10 and not answer["cached"]

    for query in asked[:10]:
        recall(query)
    return p50s(recall, asked[10:])


def beside_peers() -> None:
    events, asked = list(islice(messages("person"), _SIZES[-1])), questions()[:310]
    rounds = [events[start : start + _ROUND] for start in range(_WARM, _SIZES[0], _ROUND)]
    writes, recalls = defaultdict(list), {}
    with one_core(), tempfile.TemporaryDirectory() as folder:
        embedder = load_embedder("minilm")
        np.save(Path(folder, "vectors.npy"), embedder.embed([event["text"] for event in events]))
        for name in ("fast", "minilm"):
            with served(name) as server:
                write(server, events[:_WARM])
                for some in rounds:
                    writes[name].append(_ROUND / seconds(write, server, some))
                    if name == "minilm":
                        writes["bare"].append(_ROUND / seconds(embedder.embed, [e["text"] for e in some]))
                recalls[name] = [recall_p50s(server, "person", asked)]
                write(server, events[_SIZES[0] :])
                recalls[name].append(recall_p50s(server, "person", asked))
        job = {"events": events, "queries": asked, "vectors": f"{folder}/vectors.npy", "sizes": _SIZES}
        peers = run_among_peers("benchmarks.peers.speed", job)
    _report_writes(writes, peers)
    for at, (size, target) in enumerate(zip(_SIZES, ("6", "20"), strict=True)):
        quickest = min(
            report(f"{name}, recall in {size:,}", each["recalls"][at], "ms") for name, each in peers.items()
        )
        for name in recalls:
            ours = report(f"emotrace --embedder {name}, over HTTP", recalls[name][at], "ms")
            compare("the fastest peer to ours", quickest / ours, target if name == "minilm" else "")


def _report_writes(writes: dict[str, list[float]], peers: dict[str, Any]) -> None:
    unit = "texts a second"
    fastest = max(report(f"{name}, a text a call", each["writes"], unit) for name, each in peers.items())
    batched = max(
        report(f"{name}, in batches", e["batches"], unit) for name, e in peers.items() if e["batches"]
    )
    alone = report("our embedder alone", writes["bare"], unit)
    for name, target in (("minilm", "over 1"), ("fast", "20")):
        ours = report(f"emotrace --embedder {name}, text to recallable", writes[name], unit)
        compare("to the fastest peer, a text a call", ours / fastest, target)
        compare("to the fastest peer in batches", ours / batched)
        if name == "minilm":
            compare("to our embedder alone", ours / alone, "0.8")


def lookups() -> None:
    with one_core(), served("minilm") as server, Client(server.url) as client:
        client.send(rescued_run() + list(islice(messages("agent"), 200)), wait=True)
        client.send(stuck_run(), wait=True)
        client.recall("agent", query := questions()[0])
        redis, prefix = server.redis, "emotrace:{default/agent}"
        bare = ("GET", "bare")
        cached = ("HGET", f"{prefix}:recall", hashlib.sha256(query.encode()).hexdigest())
        state = ("HMGET", f"{prefix}:now:stuck", "state", "intensity", "stuck", "advice")
        for label, command in (("a cached recall", cached), ("state with advice", state)):
            found = redis.execute_command(*command)
            value = found if isinstance(found, bytes) else b"".join(found)
            redis.set("bare", value)
            # The two take turns, since either is so short that a drift in speed would decide.
            turns = [
                [
                    p50s(lambda each: redis.execute_command(*each), [run] * 200, 1)[0]
                    for run in (bare, command)
                ]
                for _ in range(50)
            ]
            got, ours = (
                report(name, [1_000 * median(times[start::5]) for start in range(5)], "µs")
                for name, times in zip(
                    (f"GET of {len(value):,} bytes", label), zip(*turns, strict=True), strict=True
                )
            )
            compare("ours to it", ours / got, "at most 1.5")
