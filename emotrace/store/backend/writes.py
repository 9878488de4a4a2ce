"""Writes that are gathered first and then made all at once."""

from collections.abc import Sequence
from typing import Any

from redis import Redis, ResponseError
from redis.commands.core import Script

from emotrace.store import keys
from emotrace.store.backend import pieces
from emotrace.store.backend.cluster import as_cluster
from emotrace.store.backend.journal import journal_of

# Lua can spread only some thousands of arguments. Even, so that pairs stay together.
_ARGUMENTS = 2_000


class Writes:
    """Redis commands, and the few more that `commit.lua` defines.

    A command's first argument is a key. Its other keys share that one's hash tag, except in UNLINK.
    """

    def __init__(self) -> None:
        self.commands: list[tuple[Any, ...]] = []
        self._guards: list[pieces.Guard] = []

    def add(self, *command: Any) -> None:
        self.commands.append(command)

    def add_many(self, name: str, key: str, arguments: Sequence[Any]) -> None:
        """A command with any number of members or pairs, none included."""
        for start in range(0, len(arguments), _ARGUMENTS):
            self.commands.append((name, key, *arguments[start : start + _ARGUMENTS]))

    def only_if(self, key: str, field: str, value: bytes | None) -> None:
        """Refuse the commit unless this field of a hash still holds `value`."""
        self._guards.append((key, field, value or b""))

    def commit(self, redis: Redis, field: str = "", expected: bytes = b"", checkpoint: bytes = b"") -> bool:
        """False, with nothing written, if the checkpoint `field` or a guard has moved.

        With no checkpoint, a cluster makes each slot's writes at once, but not all slots'.
        """
        if cluster := as_cluster(redis):
            if field:
                journal = journal_of(cluster)
                return journal.commit(cluster, self.commands, self._guards, field, expected, checkpoint)
            parts = pieces.split(self.commands, self._guards)
            arguments = {slot: ("", "", "", *piece) for slot, piece in parts.items()}
            return pieces.guards_hold(cluster, self._guards) and all(
                pieces.run_pieces(cluster, "", arguments).values()
            )
        packed = (pieces.pack(self.commands), pieces.pack(self._guards))
        try:
            return bool(
                Script(redis, pieces.COMMIT)([keys.CHECKPOINTS], [field, expected, checkpoint, *packed])
            )
        except ResponseError as error:
            pieces.refuse_if_partial(field, error)
            raise
