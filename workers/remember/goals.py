"""Keeping the goal that a fix or an episode quotes in step with edits of the message that said it."""

from collections.abc import Sequence

from emotrace.schemas.stored.memories import Memory, memory_id
from emotrace.scoring.fixes import mining
from emotrace.store.memories import SubjectMemories, session_part
from emotrace.workers.remember.affect import Fill


def goal_id(memory: Memory) -> str:
    return memory_id("message", memory.goal_event)


def with_edited_goal(store: SubjectMemories, memory: Memory) -> Memory:
    """For a draft: `detect` knows nothing of edits, and goes on quoting the message as it came."""
    said = store.get(goal_id(memory))
    edited = said.edited if said else store.part(_retired_part(memory.session, goal_id(memory)))
    return mining.with_goal(memory, said.text if said else "") if edited else memory


def requote(store: SubjectMemories, messages: Sequence[Memory], fill: Fill) -> None:
    """Call it after these were updated, retired or restored."""
    messages = [memory for memory in messages if memory.kind == "message"]
    for message in messages:
        store.put_part(_retired_part(message.session, message.id), None if message.id in store else b"1")
    ids, sessions = {m.id for m in messages}, sorted({m.session for m in messages})
    quoting = [m for m in store.load(store.session_ids(sessions)) if m.goal_event and goal_id(m) in ids]
    fresh = [mining.with_goal(m, said.text if (said := store.get(goal_id(m))) else "") for m in quoting]
    fill(fresh)
    store.withdraw_advice(memory.id for memory in fresh)
    store.update(fresh)


def _retired_part(session: str, id: str) -> str:
    return session_part(session, f"retired:{id}")
