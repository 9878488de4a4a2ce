"""Injects overlapping faults into emotrace on three Kafka brokers, in rounds that are each verified.

python -m benchmarks.faults [--faults 1000] [--minutes 120] [--results faults.jsonl] [--stores NAME ...]

Each round has new topics, a new store and new processes, adds a line to the results, and leaves its log
beside them. A run goes on from the lines that are there, and `--faults 0` only sums them up.
"""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from typing import Any

from benchmarks.fault_kinds import Run, read_runs
from emotrace.scoring.alerts.norms import FEWEST_RUNS
from tests.faults.brokers import KafkaCluster
from tests.faults.overlapping import OverlappingFaults
from tests.faults.rig import KafkaRig
from tests.faults.stores import STORES
from tests.faults.verifier import Verdict, describe_differences
from tests.support import processes

# Fewer than set a subject's limits, which would depend on the order in which its runs end.
_RUNS_A_SUBJECT = FEWEST_RUNS - 1
# A cluster's journal keeps erased text this long if a replica was cut off during the erasure.
_JOURNAL_SECONDS = 35
_FINDINGS = Verdict.__struct_fields__

Result = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=1_000, help="stop when this many are verified")
    parser.add_argument("--minutes", type=float, default=120, help="inject none after this long")
    parser.add_argument("--round", type=int, default=100, help="faults in a round")
    parser.add_argument("--results", type=Path, default=Path("faults.jsonl"))
    parser.add_argument("--stores", nargs="+", choices=STORES, default=list(STORES), help="taken in turn")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    processes.PATIENCE = 300
    options.results.touch()
    results = [json.loads(line) for line in options.results.read_text().splitlines()]
    deadline = time.monotonic() + 60 * options.minutes
    with ExitStack() as stack:
        brokers = None
        while (left := options.faults - _verified(results).total()) > 0 and time.monotonic() < deadline:
            if not brokers:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="emotrace-brokers-")))
                brokers = stack.enter_context(KafkaCluster(folder))
            results.append(_round(brokers, len(results), min(left, options.round), deadline, options))
            with options.results.open("a") as file:
                print(json.dumps(results[-1]), file=file)
            print(_summary(results[-1:], f"round {len(results)} on {results[-1]['store']}"), file=sys.stderr)
            print(_summary(results, "so far"), file=sys.stderr)
            if "error" in results[-1]:
                stack.close()
                brokers = None
    print(_summary(results, "in all"))
    sys.exit(any("error" in each or any(each[name] for name in _FINDINGS) for each in results))


def _round(brokers: KafkaCluster, number: int, count: int, deadline: float, options: Any) -> Result:
    seed, store, began = f"{options.seed}-{number}", options.stores[number % len(options.stores)], time.time()
    runs = read_runs()
    order = enumerate(cycle(random.Random(seed).sample(runs, len(runs))))

    def next_run() -> Run:
        index, run = next(order)
        names = {"subject": f"fleet-{index // _RUNS_A_SUBJECT}", "session": f"run-{index}"}
        return [event | names | {"id": f"{index}-{event['id']}"} for event in run]

    result: Result = {"seed": seed, "store": store}
    differences = ""
    with tempfile.TemporaryDirectory(prefix="emotrace-faults-") as folder:
        rig = KafkaRig(Path(folder), hosts=brokers.hosts, store=STORES[store])
        faults = OverlappingFaults(rig, brokers, next_run, seed)
        try:
            with rig:
                faults.run(count, deadline - time.monotonic())
                if (verdict := rig.verify()).resurrected and store == "cluster":
                    time.sleep(_JOURNAL_SECONDS)
                    verdict = rig.verify()
                result |= {name: [repr(each) for each in getattr(verdict, name)] for name in _FINDINGS}
                if verdict.different:
                    differences = describe_differences(rig.redis, rig.reference.redis)
        except Exception:
            result["error"] = traceback.format_exc()
    record = [*faults.timeline, differences, rig.logs(most=None)]
    options.results.with_suffix(f".{number + 1}.log").write_text("\n".join(record))
    took = {"seconds": round(time.time() - began), "load": round(os.getloadavg()[1], 1)}
    return result | {"faults": faults.injected, "events": len(rig.accepted)} | took


def _verified(results: list[Result]) -> Counter[str]:
    """The faults of the rounds that reached a verdict, whatever it was."""
    return sum((Counter(each["faults"]) for each in results if "lost" in each), Counter())


def _summary(results: list[Result], title: str) -> str:
    judged, faults = [each for each in results if "lost" in each], _verified(results)
    events, seconds = sum(each["events"] for each in judged), sum(each["seconds"] for each in results)
    return "\n  ".join(
        [
            f"{title}: {faults.total():,} faults, {events:,} events accepted, {seconds:,} s",
            ", ".join(f"{name} {count}" for name, count in sorted(faults.items())),
            ", ".join(f"{name} {sum(len(each[name]) for each in judged)}" for name in _FINDINGS),
            f"rounds that ended with no verdict: {len(results) - len(judged)} of {len(results)}",
        ]
    )


if __name__ == "__main__":
    main()
