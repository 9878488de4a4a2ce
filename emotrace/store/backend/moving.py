"""Moving a whole store between one primary and a cluster."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from redis import Redis, ResponseError

from emotrace.errors import EmotraceError
from emotrace.store import keys
from emotrace.store.backend.checkpoints import read_checkpoints, restore_lost_writes
from emotrace.store.backend.cluster import as_cluster
from emotrace.store.backend.slots import SLOT_KEYS, order_key

_KEYS_AT_ONCE = 100
# The collections of format version 1 whose order has another name on a cluster.
_COLLECTIONS = (keys.DEAD_LETTERS, keys.WEBHOOKS, keys.LLM_TASKS)


def copy_store(source: Redis, target: Redis) -> int:
    """Returns the count of keys. The source is left as it is, and a copy that fails is taken back."""
    if not source.exists(keys.META):
        raise EmotraceError("there is no store to copy; give its --data DIR or --redis URL")
    if next(_keys(target), None):
        raise EmotraceError("--to already has keys emotrace:*; name an empty Redis, or delete them")
    restore_lost_writes(source)
    before, count, names = read_checkpoints(source), 0, iter(set(_keys(source)))
    try:
        while page := list(islice(names, _KEYS_AT_ONCE)):
            count += _copy(source, target, {name: _renamed(target, name) for name in page})
        if read_checkpoints(source) != before:
            raise EmotraceError("the store changed while it was copied; stop all servers and workers first")
    except BaseException:
        for name in list(_keys(target)):
            target.unlink(name)
        raise
    return count


def adopt_imported_keys(redis: Redis) -> None:
    """Rename what `redis-cli --cluster import`, or a snapshot, brought to a cluster from one primary."""
    if as_cluster(redis):
        for collection in _COLLECTIONS:
            members: Any = redis.zrange(f"{collection}:order", 0, -1, withscores=True)
            if members:
                redis.zadd(order_key(redis, collection), dict(members), nx=True)
                redis.unlink(f"{collection}:order")


def _keys(redis: Redis) -> Iterator[str]:
    """Not the journal's, which mean nothing elsewhere."""
    found = (key.decode() for key in redis.scan_iter("emotrace:*", count=5_000))
    return (key for key in found if not key.startswith(SLOT_KEYS))


def _renamed(target: Redis, key: str) -> str:
    if not key.endswith(":order"):
        return key
    collection = key.removesuffix(":order")
    # A tag has a colon only where it is a collection's own name.
    if collection.startswith("emotrace:{emotrace:"):
        collection = collection.removeprefix("emotrace:{").removesuffix("}")
    return order_key(target, collection)


def _copy(source: Redis, target: Redis, names: dict[str, str]) -> int:
    with source.pipeline(transaction=False) as reading, target.pipeline(transaction=False) as writing:
        for name in names:
            reading.pttl(name)
            reading.dump(name)
        answers = iter(reading.execute())
        for name, life, value in zip(names.values(), answers, answers, strict=False):
            if value:
                writing.restore(name, max(life, 0), value)
        try:
            return len(writing.execute())
        except ResponseError as error:
            if "payload version" not in str(error):
                raise
            raise EmotraceError(
                "--to cannot read this Redis's values, being older or another product; use a later "
                "version, or move each tenant with `emotrace export` and `emotrace import`"
            ) from None
