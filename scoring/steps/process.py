"""The process space: which steps a session took, and in what order, hashed into 64 numbers."""

import re
from zlib import crc32

import numpy as np

from emotrace.schemas.events import Event
from emotrace.schemas.stored.tracker import Process
from emotrace.scoring.vectors import Floats, unit

DIMENSIONS = 64

# The command or verb of a call, as `grep` in "grep -r x" or in {"command": "grep -r x"}.
_VERB = re.compile(r'(?:\{\s*"\w+":\s*")?\s*([A-Za-z]{2,16})\s')


def take_step(process: Process, event: Event, failed: bool) -> None:
    """Count the step's tool, its verb with how it went, and the pair that it makes with the step before."""
    tool = crc32((event.tool or event.kind).encode())
    verb = _VERB.match(event.input or "", 0, 80)
    step = crc32(verb[1].lower().encode() if verb else b"", tool + failed)
    counts = process.counts
    for feature in (tool, step, crc32(step.to_bytes(4), process.previous)):
        bucket = feature % DIMENSIONS
        counts[bucket] = counts.get(bucket, 0) + 1
    process.previous = step


def vector_of_process(process: Process) -> Floats:
    """Counts are damped, so that a loop does not drown the other steps."""
    vector = np.zeros(DIMENSIONS, dtype=np.float32)
    vector[list(process.counts)] = list(process.counts.values())
    return unit(np.log1p(vector))
