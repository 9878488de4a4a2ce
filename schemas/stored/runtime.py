"""A stage's progress, what it set aside, and what it owes to outside services."""

from typing import Any

from msgspec import Struct, field


class Checkpoint(Struct, omit_defaults=True):
    # The first record that is not wholly done. Format version 1 also counted its entries that were.
    offset: int = 0
    entry: int = 0
    # For each upstream partition, a mark up to which all have been taken. What is sent again is dropped.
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
    # Where work was done out of order: the next record to read, and how many entries before that one wait.
    read: int = 0
    waiting: int = 0

    @property
    def head(self) -> int:
        """Before this record, an entry is done unless its lane says that it waits."""
        return max(self.offset, self.read)


class Waiting(Struct, array_like=True, gc=False):
    """Where a tenant, a subject or a session stands in one partition: all before this entry is done."""

    offset: int
    entry: int
    # How many entries wait; not counted for a session.
    count: int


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
