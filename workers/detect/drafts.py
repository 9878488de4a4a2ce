"""Take one event into its session, and draft the memories that it gives."""

from emotrace.schemas.events import Event
from emotrace.schemas.stored.memories import Memory, MemoryKind, memory_id
from emotrace.schemas.stored.sessions import SessionRecord
from emotrace.scoring.episode import Observation
from emotrace.scoring.fixes import mining

_KINDS: dict[str, MemoryKind] = {"user": "message", "agent": "message", "note": "note"}


def drafts_of(session: SessionRecord, event: Event, seen: Observation) -> list[Memory]:
    """Call it once for each event, after the tracker has observed it."""
    tracker = session.tracker
    memories = mining.follow(
        session.attempt, event, tracker.events - 1, seen.failed, tracker.stuck, session.arrived
    )
    if event.kind == "outcome":
        memories.append(closing_draft(session, event.session))
    elif event.kind in _KINDS and event.text and not event.text.isspace():
        memories.append(_spoken(session, event, feels=seen.reading is not None))
        session.turns += 1
    for memory in memories:
        _tag(memory, session)
    return memories


def closing_draft(session: SessionRecord, name: str) -> Memory:
    return _tag(
        mining.episode_memory(session.attempt, name, session.tracker.outcome, session.arrived), session
    )


def _tag(memory: Memory, session: SessionRecord) -> Memory:
    if reading := session.tracker.reading:
        memory.state, memory.intensity = reading.state, reading.intensity
    return memory


def _spoken(session: SessionRecord, event: Event, feels: bool) -> Memory:
    kind = _KINDS[event.kind]
    memory = Memory(
        id=memory_id(kind, event.id),
        kind=kind,
        event=event.id,
        session=event.session,
        text=event.text,
        arrived=session.arrived,
        time=event.time,
        position=session.tracker.events - 1,
        turn=session.turns,
        role=event.kind,
        speaker=event.speaker,
        importance=event.importance,
        narrative=event.narrative,
        metadata=event.metadata,
    )
    if feels:
        memory.affect, memory.emotion = event.affect, event.emotion
        memory.supplied = bool(event.affect or event.emotion)
    return memory
