"""Running `commit.lua`: once on one primary, and on a cluster once for each slot's piece of a commit."""

import hashlib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import msgpack
from redis import ResponseError
from redis.exceptions import NoScriptError

from emotrace.errors import EmotraceError
from emotrace.store.backend.cluster import Cluster
from emotrace.store.backend.slots import Command, by_slot, settled, slot_key, slot_of

COMMIT = files(__package__).joinpath("commit.lua").read_bytes()
_SHA = hashlib.sha1(COMMIT).hexdigest()

# A hash, its field, and the value that it must hold.
Guard = tuple[str, str, bytes]
# One slot's commands and guards, packed.
Piece = tuple[bytes, bytes]


def pack(value: object) -> bytes:
    # Redis's MessagePack reader predates the binary type.
    packed: bytes = msgpack.packb(value, use_bin_type=False)
    return packed


def split(commands: Sequence[Command], guards: Sequence[Guard]) -> dict[int, Piece]:
    return {
        slot: (pack(own), pack([guard for guard in guards if slot_of(guard[0]) == slot]))
        for slot, own in by_slot(commands).items()
    }


def guards_hold(cluster: Cluster, guards: Sequence[Guard]) -> bool:
    with cluster.pipeline() as pipeline:
        for key, field, _ in guards:
            pipeline.hget(key, field)
        return all(
            (found or b"") == guard[2] for found, guard in zip(pipeline.execute(), guards, strict=True)
        )


def applied_key(slot: int) -> str:
    """For each writer, the last of its commits that this slot has taken."""
    return slot_key(slot, "applied")


def run_pieces(cluster: Cluster, field: str, arguments: dict[int, tuple[Any, ...]]) -> dict[int, Any]:
    """The script's answer from each slot, in one round trip to each node."""
    answers: dict[int, Any] = {}
    while waiting := [slot for slot in arguments if slot not in answers]:
        with cluster.pipeline() as pipeline:
            for slot in waiting:
                pipeline.execute_command(
                    "EVALSHA", _SHA, 2, applied_key(slot), settled(slot), *arguments[slot]
                )
            got = dict(zip(waiting, pipeline.execute(raise_on_error=False), strict=True))
        answers |= {slot: answer for slot, answer in got.items() if not isinstance(answer, NoScriptError)}
        if len(answers) < len(arguments):
            cluster.script_load(COMMIT)
    errors = [answer for answer in answers.values() if isinstance(answer, Exception)]
    for error in errors:
        refuse_if_partial(field, error)
    if errors:
        raise errors[0]
    return answers


def refuse_if_partial(field: str, error: Exception) -> None:
    """Redis undoes nothing when a script fails, and the checkpoint has moved. Going on would hide that."""
    if field and isinstance(error, ResponseError) and "user_script" in str(error):
        raise EmotraceError(
            f"Redis wrote only part of a batch of {field} ({error}); let its user run "
            "every command, and let nothing else write to the keys emotrace:*"
        ) from None
