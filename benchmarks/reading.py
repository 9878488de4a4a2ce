"""Speed and memory of reading a large file of events, beside parsing it whole with the standard library.

python -m benchmarks.reading [MEGABYTES]
"""

import csv
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from emotrace.formats import read_events


def events(megabytes: int) -> Iterator[dict[str, Any]]:
    """About 500 bytes each, in sessions of 100."""
    for index in range(megabytes * 2000):
        call = {"tool": "sql", "input": f"SELECT {index}", "output": "a row of results, " * 21, "ok": True}
        yield {"subject": "fleet", "session": f"run-{index // 100}", "kind": "tool", **call}


def write(folder: Path, megabytes: int) -> dict[str, Path]:
    paths = {form: folder / form for form in ("JSON Lines", "one JSON array", "CSV")}
    lines, array, table = (path.open("w") for path in paths.values())
    with lines, array, table:
        rows = csv.DictWriter(table, next(events(1)))
        rows.writeheader()
        for index, event in enumerate(events(megabytes)):
            text = json.dumps(event)
            lines.write(text + "\n")
            array.write(("," if index else "[") + text)
            rows.writerow(event)
        array.write("]")
    return paths


def ours(path: Path) -> int:
    return sum(1 for _ in read_events([str(path)], report=print))


def whole(path: Path) -> int:
    return len(json.loads(path.read_bytes()))


def measure(read: Callable[[Path], int], path: Path) -> str:
    start = time.process_time()
    rate = read(path) / (time.process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{rate:>9,.0f} events a CPU-second {peak:>6,.0f} MB at the peak"


def main(megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        paths = write(Path(folder), megabytes)
        runs = [(form, ours, path) for form, path in paths.items()]
        for name, read, path in [*runs, ("json.loads, unchecked", whole, paths["one JSON array"])]:
            print(f"{name:<22}{fresh.submit(measure, read, path).result()}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
