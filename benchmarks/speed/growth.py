"""How cost grows with a subject's memories, and with the size of a file."""

import subprocess
import tempfile
import time
from itertools import islice

import orjson
import psutil

from benchmarks.speed.measuring import Wire, compare, one_core, report, seconds
from benchmarks.speed.memory import recall_p50s, served, write
from benchmarks.speed.workload import interleaved, messages, questions
from tests.support.processes import EMOTRACE

_ROUNDS, _WRITES = 5, 500


def memories() -> None:
    with one_core():
        few, many = _write_and_recall(10_000), _write_and_recall(100_000)
    compare("cost of a write", many[0] / few[0], "at most 1.5")
    compare("cost of a recall", many[1] / few[1], "at most 4")


def _write_and_recall(size: int) -> tuple[float, float]:
    """On a server of its own: after a recall, one indexes the subject's new memories beside later writes."""
    events, asked = messages("person"), questions()
    batch = list(islice(events, size))
    timed = [batch[-_WRITES * n :][:_WRITES] for n in range(_ROUNDS, 0, -1)]
    with served("fast") as server:
        empty = server.redis.info("memory")["used_memory"]
        write(server, batch[: -_WRITES * _ROUNDS])
        rounds = [1e6 * seconds(write, server, some) / _WRITES for some in timed]
        writing = report(f"a write at {size:,}", rounds, "µs")
        text_bytes = sum(len(event["text"].encode()) for event in batch)
        beyond = (server.redis.info("memory")["used_memory"] - empty - text_bytes) / size
        print(f"  Redis holds {beyond:,.0f} bytes a memory beyond its text; target at most 3,000")
        wire, after = Wire(server.url), []
        first = seconds(wire.post, "/v1/recall", {"subject": "person", "query": asked[-1]})
        print(f"  the first recall, which indexes them all, takes {first:.1f} s")
        recalling = report(f"a recall in {size:,}", recall_p50s(server, "person", asked[:310]), "ms")
        for query in asked[310:335]:
            write(server, [next(events)])
            after.append(1_000 * seconds(wire.post, "/v1/recall", {"subject": "person", "query": query}))
        report("a recall straight after a write", after, "ms")
    return writing, recalling


def files() -> None:
    costs, events, count = [], interleaved(1_000, "file"), 0
    with one_core(), tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        for megabytes in (50, 500):
            while file.tell() < megabytes * 10**6:
                file.writelines(orjson.dumps(event) + b"\n" for event in islice(events, 1_000))
                count += 1_000
            file.flush()
            cpu, held = _analyze(file.name)
            costs.append(1e6 * cpu / count)
            print(f"  analyze, {megabytes} MB: {costs[-1]:.0f} µs an event, at most {held >> 20} MB held")
    compare("cost of an event", costs[1] / costs[0], "at most 1.5")


def _analyze(path: str) -> tuple[float, int]:
    """CPU seconds and peak bytes. The peak that `wait4` gives would include this process's, from the fork."""
    command, held = [*EMOTRACE, "analyze", path, "--json"], 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.status() != psutil.STATUS_ZOMBIE:
        held = max(held, process.memory_info().rss)
        time.sleep(0.2)
    cpu = sum(process.cpu_times()[:2])
    assert process.wait() == 0
    return cpu, held
