"""What `remember` stores of validity: that a text tells of a change, and what an edit says.

The index finds what such a text replaces; see `recall/index/validity.py`.
"""

from msgspec.structs import replace

from emotrace.schemas.stored.edits import Edit
from emotrace.schemas.stored.memories import DEFAULT_KINDS, Memory, memory_id
from emotrace.scoring.facts.claims import updates
from emotrace.scoring.facts.cues import worth_reading
from emotrace.scoring.facts.frames import frames, gives_anew
from emotrace.scoring.facts.supersession import took_effect


def mark_update(memory: Memory) -> None:
    """An assistant's words replace nothing: it repeats, guesses and gives examples."""
    text = worth_reading(memory.text) if memory.kind in DEFAULT_KINDS and memory.role != "agent" else ""
    found = updates(text) if text else []
    memory.updates = bool(found or (text and any(map(gives_anew, frames(text)))))
    if not memory.validity_edited:
        starts = [period[0] for update in found if (period := took_effect(update, memory.moment))]
        memory.valid_from = max(starts, default=None)


def with_validity(memory: Memory, start: float | None, end: float | None, successor: str = "") -> Memory:
    start = memory.valid_from if start is None else start
    return replace(memory, valid_from=start, valid_until=end, superseded_by=successor, validity_edited=True)


def superseded(old: list[Memory], new: Memory, since: float | None) -> list[Memory]:
    """The old memories, ended, and the new one, which holds from then whatever had replaced it."""
    start = since if since is not None else new.moment if new.valid_from is None else new.valid_from
    ended = [with_validity(memory, None, start, new.id) for memory in old]
    return [*ended, replace(new, valid_from=start, valid_until=None, superseded_by="")]


def stated_fact(edit: Edit, old: Memory, arrived: float) -> Memory:
    """The new value that an edit gives as text. It is kept and erased with the old one's session."""
    id = memory_id("fact", edit.id)
    kept = {"position": old.position, "speaker": old.speaker, "metadata": old.metadata}
    return replace(Memory(id, "fact", id, old.session, edit.text, arrived, edit.valid_from), **kept)
