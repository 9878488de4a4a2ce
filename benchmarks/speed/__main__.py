"""python -m benchmarks.speed [PART...]

Each part runs its sides one after another on the same cores, and prints medians with the range of its rounds.
"""

import os
import sys

from benchmarks.speed import alerts, detection, growth, memory, otlp, soak

PARTS = {
    "otlp": otlp.whole_server,
    "detection": detection.beside_faust,
    "workers": detection.two_workers,
    "sessions": detection.growth,
    "memory": memory.beside_peers,
    "lookups": memory.lookups,
    "alerts": alerts.under_load,
    "memories": growth.memories,
    "files": growth.files,
    "soak": soak.soak,
}

if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"there is no part {unknown.pop()}; name any of {', '.join(PARTS)}")
    for name in sys.argv[1:] or PARTS:
        print(f"\n{name}", flush=True)
        PARTS[name]()
