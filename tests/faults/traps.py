"""Faults inside emotrace's processes, set off by files in the folder that FAULT_TRAPS names.

A process springs a trap by renaming its file, so only one does. The product has no hooks for this.
"""

import os
import time
from functools import wraps
from pathlib import Path

from emotrace.store.backend.writes import Writes
from emotrace.streams.topics import STAGE_TOPICS
from tests.faults.workload import POISON, QUESTION

_FOLDER = Path(os.environ.get("FAULT_TRAPS", ""))
_STAGE_OF = {topic: name for name, topic in STAGE_TOPICS.items()}


def run_trapped_stage(*arguments):
    from emotrace.workers.hosting.process import run_stage

    install()
    run_stage(*arguments)


def install():
    # Here, since the supervisor imports this module and runs no stage.
    from emotrace.workers.runtime import stage
    from emotrace.workers.stages import STAGES

    for kind in STAGES.values():
        kind.process = _in_process(kind.process)
    Writes.commit = _in_commit(Writes.commit)
    stage.load_embedder = _in_embedder(stage.load_embedder)


def _springs(trap):
    try:
        (_FOLDER / trap).rename(_FOLDER / f"sprung-{os.getpid()}-{trap}")
    except FileNotFoundError:
        return False
    return True


def _hold_at(trap):
    if _springs(trap):
        while (_FOLDER / f"sprung-{os.getpid()}-{trap}").exists():
            time.sleep(0.02)


def _in_process(process):
    @wraps(process)
    def trapped(self, entries, effects):
        if len(entries) > 1 and _springs(f"{self.name}-raises"):
            process(self, entries[: len(entries) // 2], effects)
            raise RuntimeError("a bug, halfway through the batch")
        process(self, entries, effects)
        _hold_at(f"{self.name}-computed")

    return trapped


def _in_commit(commit):
    @wraps(commit)
    def trapped(self, redis, field="", *checkpoints):
        name = _STAGE_OF.get(field.partition(":")[0])
        _hold_at(f"{name}-sent")
        done = commit(self, redis, field, *checkpoints)
        _hold_at(f"{name}-committed")
        return done

    return trapped


def after_append(accept):
    @wraps(accept)
    def trapped(*arguments):
        accept(*arguments)
        _hold_at("api-appended")

    return trapped


def _in_embedder(load):
    def trapped(*arguments):
        embedder = load(*arguments)
        embed = embedder.embed

        def faulty(texts):
            # The traffic's own recall is spared.
            while (_FOLDER / "embedder-stalls").exists() and texts != [QUESTION]:
                time.sleep(0.02)
            if (_FOLDER / "embedder-fails").exists() and any(POISON in text for text in texts):
                raise ValueError("the model cannot read this text")
            return embed(texts)

        embedder.embed = faulty
        return embedder

    return trapped
