"""Changes to stored memories and blocks, made by hand or by a language model."""

from typing import Literal

from msgspec import Struct, field

from emotrace.schemas.stored.memories import Memory, MemoryKind

Block = Literal["system", "persona", "user", "pad"]
BLOCK_CHARS = 20_000

Operation = Literal["update", "promote", "demote", "forget", "consolidate", "supersede", "set_validity"]
Author = Literal["caller", "model"]
# Fixes and episodes are drafted again as their session goes on, which would undo an edit.
EDITABLE: tuple[MemoryKind, ...] = ("message", "note", "fact")


class Edit(Struct, omit_defaults=True):
    """`id` names the revision. To restore one, `memories` is empty and `text` is the revision's id."""

    id: str
    operation: Operation | Literal["restore"]
    memories: list[str] = field(default_factory=list)
    text: str = ""
    valid_from: float | None = None
    valid_until: float | None = None

    @property
    def flaw(self) -> str:
        """Why it cannot be made; empty if it can."""
        if self.operation == "update" and (len(self.memories) != 1 or not self.text.strip()):
            return 'an update takes one memory and its new "text"'
        if self.operation == "consolidate" and len(self.memories) < 2:
            return "a consolidation takes two memories or more"
        if self.operation == "supersede" and len(self.memories) < 2 and not self.text.strip():
            return 'supersede takes the old memories and then the new one, or the old ones and a new "text"'
        if self.valid_from is not None and self.operation not in ("supersede", "set_validity"):
            return '"valid_from" goes with the operations supersede and set_validity'
        if self.valid_until is not None and self.operation != "set_validity":
            return '"valid_until" goes with the operation set_validity'
        if (
            self.valid_from is not None
            and self.valid_until is not None
            and self.valid_until < self.valid_from
        ):
            return '"valid_until" is before "valid_from"'
        return ""


class Fact(Struct, omit_defaults=True):
    text: str
    sources: list[str]
    emotion: str = ""
    importance: float | None = None


class Version(Struct, omit_defaults=True):
    """A memory as it was before a revision. It is kept, and erased, with the memory's session."""

    revision: str
    operation: str
    author: Author
    arrived: float
    memory: Memory
    # The fact that took its place in a consolidation.
    successor: str = ""
