"""A stage's progress, what it set aside, and what it owes to outside services."""

from typing import Any

from msgspec import Struct, field


class Checkpoint(Struct, omit_defaults=True):
    # The next record, and how many of its entries are done already.
    offset: int = 0
    entry: int = 0
    # The last mark taken from each upstream partition. What is sent again is no later, and is dropped.
    marks: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    # The end of what has been sent to each "topic:partition", which a waiting request follows.
    sent: dict[str, int] = field(default_factory=dict)
    # Items sent to `remember`, and items taken from other stages: the difference is a backlog.
    drafted: int = 0
    taken: int = 0
    # Entries to a record of late, from which the size of unread records is estimated.
    density: int = 1
    # Random. Without it, a replay after lost writes could make the very bytes that a held worker expects.
    commit: str = ""
    # How often the log has begun again. Marks and ids that are made from offsets carry it.
    generation: int = 0


class JournalHeader(Struct, array_like=True):
    """What a cluster's journal says of one commit. It holds none of a user's text."""

    # The writer: a checkpoint's field.
    field: str
    number: int
    # Random, to tell apart two commits that were given one number.
    token: str
    # Each slot that it writes to, with the number of the writer's commit that went there before, or 0.
    slots: dict[int, int]
    size: int


class Task(Struct):
    """Ask the language model about this memory; with none, to reflect on the subject."""

    tenant: str
    subject: str
    session: str = ""
    memory: str = ""


class DeadLetter(Struct):
    """What a stage could not process. `event` or `item` holds it where it can be sent again."""

    id: str
    stage: str
    partition: int
    offset: int
    index: int
    time: str
    reason: str
    event: Any = None
    item: bytes | None = None
