"""Injects each kind of fault in turn, on the embedded log and on one broker, then verifies the stores.

python -m benchmarks.fault_kinds [--faults 100] [--seed 1] [--embedder fast]
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.shared import read_lines
from tests.faults import kinds
from tests.faults.rig import OwnBrokerRig, Rig
from tests.faults.verifier import Verdict
from tests.faults.workload import Round

_SETS = ("airline", "bash", "sql")
_KAFKA = (OwnBrokerRig, kinds.AROUND_WORKERS + kinds.OF_WORKERS + kinds.OF_THE_LOG + kinds.OF_THE_BROKER)
# They run side by side, since most of a fault's time is a timeout.
_DEPLOYMENTS = {"kafka-1": _KAFKA, "kafka-2": _KAFKA, "kafka-3": _KAFKA, "embedded": (Rig, kinds.EMBEDDED)}

Run = list[dict[str, Any]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--embedder", default="fast")
    options = parser.parse_args()
    rng, runs = random.Random(options.seed), list(read_runs())
    rng.shuffle(runs)
    plans = defaultdict(list)
    for number, (deployment, fault) in enumerate(_schedule(options.faults, rng)):
        plans[deployment].append((fault, Round(f"round-{number}", runs[number :: options.faults])))
    with ThreadPoolExecutor() as pool:
        passed = list(pool.map(lambda name: _inflict(name, plans[name], options), plans))
    sys.exit(0 if all(passed) else 1)


@cache
def read_runs() -> list[Run]:
    runs: dict[tuple[str, str], Run] = defaultdict(list)
    for name in _SETS:
        for event in read_lines(f"runs/{name}.jsonl.gz"):
            runs[event["subject"], event["session"]].append(event)
    return list(runs.values())


def _schedule(count: int, rng: random.Random) -> list[tuple[str, Any]]:
    """Every kind comes once before any comes again."""
    choices = [(name, fault) for name, (_, faults) in _DEPLOYMENTS.items() for fault in faults]
    return [each for _ in range(0, count, len(choices)) for each in rng.sample(choices, len(choices))][:count]


def _inflict(name: str, plan: Sequence[tuple[Any, Round]], options: argparse.Namespace) -> bool:
    rng = random.Random(f"{name} {options.seed}")
    with (
        tempfile.TemporaryDirectory() as folder,
        _DEPLOYMENTS[name][0](Path(folder), options.embedder) as rig,
    ):
        for number, (fault, work) in enumerate(plan, 1):
            began = time.monotonic()
            rig.play(fault, work, rng)
            took = time.monotonic() - began
            print(f"{name} {number}/{len(plan)} {fault.__name__}: {took:.0f} s", file=sys.stderr, flush=True)
        verdict = rig.verify()
    print(_report(name, Counter(fault.__name__ for fault, _ in plan), rig, verdict), flush=True)
    return verdict == Verdict()


def _report(name: str, faults: Counter[str], rig: Rig, verdict: Verdict) -> str:
    lines = [f"{name}: {faults.total()} faults, {len(rig.accepted):,} events accepted"]
    lines.append("  " + ", ".join(f"{fault} {count}" for fault, count in sorted(faults.items())))
    for finding in Verdict.__struct_fields__:
        found = getattr(verdict, finding)
        lines.append(f"  {finding}: {len(found)} {found[:5] or ''}")
    for what, seconds in rig.timings.items():
        spread = f"median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s"
        lines.append(f"  {what}: {spread}, of {len(seconds)}")
    return "\n".join(lines)


if __name__ == "__main__":
    main()
