"""What an export's rows hold beyond their types. Stored, a damaged one would fail later reads or erasures."""

from collections.abc import Callable
from typing import Any

import msgspec

from emotrace.schemas.states import Alert
from emotrace.schemas.stored.affect import SubjectAffect
from emotrace.schemas.stored.edits import Version
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.times import format_time
from emotrace.scoring import episode
from emotrace.scoring.states import trajectory
from emotrace.scoring.steps import process
from emotrace.store import exports

# By the word that follows the session's digest in a part's name.
_PARTS: dict[str, Callable[[bytes], Any]] = {
    "mind": msgspec.msgpack.Decoder(SubjectAffect).decode,
    "alerts": msgspec.msgpack.Decoder(list[Alert]).decode,
    "derived": msgspec.msgpack.Decoder(dict[str, list[str]]).decode,
    "version": msgspec.msgpack.Decoder(Version).decode,
    "block": bytes.decode,
}


def flaw_of(row: object, dimensions: int | None) -> str:
    """Empty if the row is sound. With no `dimensions`, its embeddings are not going to be used."""
    try:
        _use(row, dimensions)
    except (ValueError, LookupError, ArithmeticError, msgspec.DecodeError) as error:
        return str(error)
    return ""


def _use(row: object, dimensions: int | None) -> None:
    if isinstance(row, exports.MemoryRow):
        _use_memory(row.value, dimensions)
    elif isinstance(row, exports.ArcRow):
        for name, size in (("trajectory", trajectory.DIMENSIONS), ("process", process.DIMENSIONS)):
            if len(getattr(row.value, name)) not in (0, 2 * size):
                raise ValueError(f'"{name}" is not {size} numbers')
    elif isinstance(row, exports.PartRow):
        kind = row.name.partition(":")[2].partition(":")[0]
        if kind in _PARTS and isinstance(part := _PARTS[kind](row.value), Version):
            _use_memory(part.memory, dimensions)
    elif isinstance(row, exports.StepsRow):
        _use_times(*(step.time for step in row.value))
    elif isinstance(row, exports.SessionRow):
        _use_times(row.value.arrived, row.value.attempt.first_time)
        episode.process_vector(tracker := row.value.tracker)
        if tracker.reading:
            episode.trajectory(tracker)


def _use_memory(memory: Memory, dimensions: int | None) -> None:
    _use_times(memory.arrived, memory.time)
    if dimensions and len(memory.vectors) % dimensions:
        raise ValueError('"vectors" is cut short; leave it out to have the text embedded again')


def _use_times(*times: float | None) -> None:
    for time in filter(None, times):
        try:
            format_time(time)
        except OverflowError:
            raise ValueError(f"{time:.0f} is not a time in epoch seconds") from None
