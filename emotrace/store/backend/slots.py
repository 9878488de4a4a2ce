"""Hash slots: which one a key is in, and keys of our own in any one of them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import count
from typing import Any

from redis import Redis
from redis.commands.core import Script
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from emotrace.store.backend.cluster import as_cluster

SLOTS = REDIS_CLUSTER_HASH_SLOTS
SLOT_KEYS = "emotrace:slot:"

Command = tuple[Any, ...]


@lru_cache(65_536)
def slot_of(key: str | bytes) -> int:
    return key_slot(key.encode() if isinstance(key, str) else key)


def slot_key(slot: int, name: str) -> str:
    """
    >>> slot_of(slot_key(7, "applied"))
    7
    """
    return f"{SLOT_KEYS}{{{_tags()[slot]}}}:{name}"


def settled(slot: int) -> str:
    """A key that never exists. A script that names it beside another is held off while the slot moves.

    Run in a slot that is half moved, a script would fail midway, on the first key that is elsewhere.
    """
    return slot_key(slot, "never")


def run_in_slot(redis: Redis, script: bytes, keys: list[str], arguments: list[Any]) -> Any:
    """Run a script that may also touch, or make, other keys of these keys' hash tag."""
    return Script(redis, script)([*keys, settled(slot_of(keys[0]))] if as_cluster(redis) else keys, arguments)


def order_key(redis: Redis, collection: str) -> str:
    """The sorted set beside a collection, which a cluster must keep in the same slot. As in `commit.lua`."""
    if as_cluster(redis) and "{" not in collection:
        return f"emotrace:{{{collection}}}:order"
    return f"{collection}:order"


def by_slot(commands: Iterable[Command]) -> defaultdict[int, list[Command]]:
    """Each slot's, in their order. A command's first argument is a key."""
    slots: defaultdict[int, list[Command]] = defaultdict(list)
    for command in commands:
        if command[0] in ("UNLINK", "DEL"):
            for key in command[1:]:
                slots[slot_of(key)].append((command[0], key))
        else:
            slots[slot_of(command[1])].append(command)
    return slots


@cache
def _tags() -> dict[int, int]:
    """For each slot, the least number that hashes to it. Stored keys depend on this."""
    tags: dict[int, int] = {}
    numbers = count()
    while len(tags) < SLOTS:
        tags.setdefault(key_slot(b"%d" % (number := next(numbers))), number)
    return tags
