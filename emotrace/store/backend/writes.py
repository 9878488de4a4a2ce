"""Writes that are gathered first and then made all at once."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import msgpack
from redis import Redis
from redis.commands.core import Script

from emotrace.store import keys

_COMMIT = files(__package__).joinpath("commit.lua").read_bytes()
# Lua can spread only some thousands of arguments. Even, so that pairs stay together.
_ARGUMENTS = 2_000


class Writes:
    """Redis commands, and the few more that `commit.lua` defines."""

    def __init__(self) -> None:
        self.commands: list[tuple[Any, ...]] = []
        self._guards: list[tuple[str, str, bytes]] = []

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
        """False, with nothing written, if the checkpoint `field` or a guard has moved."""
        # Redis's MessagePack reader predates the binary type.
        packed = [msgpack.packb(value, use_bin_type=False) for value in (self.commands, self._guards)]
        return bool(Script(redis, _COMMIT)([keys.CHECKPOINTS], [field, expected, checkpoint, *packed]))
