"""A memory as the API shows it."""

from typing import Any

import msgspec

from emotrace.recall.affect.views import imprint_fields
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.index.validity import valid_from
from emotrace.schemas.stored.memories import Memory
from emotrace.schemas.times import format_time


def hit_fields(memory: Memory, index: SubjectIndex) -> dict[str, Any]:
    arc, end = index.arc(memory.session), index.ends.get(memory.id)
    return {
        "id": memory.id,
        "kind": memory.kind,
        "event": memory.event,
        "session": memory.session,
        "time": format_time(memory.arrived if memory.time is None else memory.time),
        "text": memory.text,
        "state": memory.state,
        "affect": memory.affect and msgspec.structs.asdict(memory.affect),
        "emotion": memory.emotion or None,
        "outcome": arc.outcome if arc else None,
        "role": memory.role or None,
        "speaker": memory.speaker or None,
        "metadata": memory.metadata,
        "valid_from": format_time(valid_from(memory)),
        "valid_until": format_time(end.until) if end else None,
        "superseded_by": (end and end.successor) or None,
    }


def memory_fields(memory: Memory, index: SubjectIndex, latest: float) -> dict[str, Any]:
    """A hit's fields, and the affective layers too."""
    return hit_fields(memory, index) | {"sources": memory.sources} | imprint_fields(memory, index, latest)
