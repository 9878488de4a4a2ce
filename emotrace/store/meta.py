"""What a store was made with. A process that would read it otherwise is refused."""

from collections.abc import Mapping
from typing import Any

import orjson
from redis import Redis

from emotrace.errors import EmotraceError
from emotrace.store import keys
from emotrace.store.backend.moving import adopt_imported_keys

FORMAT_VERSION = 1
REINDEXING = "reindexing"


def read_meta(redis: Redis) -> dict[str, str]:
    stored: Any = redis.hgetall(keys.META)
    return {name.decode(): value.decode() for name, value in stored.items()}


def check_format(redis: Redis) -> None:
    if (found := _claim(redis, "format", str(FORMAT_VERSION))) != str(FORMAT_VERSION):
        raise EmotraceError(
            f"this store has format version {found}, and this emotrace reads version {FORMAT_VERSION}; "
            "upgrade emotrace"
        )
    adopt_imported_keys(redis)


def check_log(redis: Redis, name: str, partitions: Mapping[Any, int]) -> None:
    """Checkpoints are offsets into one log, and keys are placed by its partition counts."""
    move = "move the data to an empty store with `emotrace export` and `emotrace import`"
    if (found := _claim(redis, "log", name)) != name:
        raise EmotraceError(f"this store follows the log {found}, not {name}; start it as before, or {move}")
    counts = orjson.dumps(partitions, option=orjson.OPT_SORT_KEYS).decode()
    if (found := _claim(redis, "partitions", counts)) != counts:
        raise EmotraceError(
            f"this store was made for the partitions {found}, but the log has {counts}; {move}"
        )


def check_embedder(redis: Redis, name: str) -> None:
    if (found := _claim(redis, "embedder", name)) == REINDEXING:
        raise EmotraceError("a reindex of this store has not finished; run `emotrace reindex` again")
    if found != name:
        raise EmotraceError(
            f"this store's vectors were made by {found}, not {name}; set --embedder back, or stop emotrace "
            "and run `emotrace reindex` with the new --embedder"
        )


def set_embedder(redis: Redis, name: str) -> None:
    redis.hset(keys.META, "embedder", name)


def _claim(redis: Redis, field: str, value: str) -> str:
    found: Any = redis.hget(keys.META, field)
    if found is None:
        redis.hsetnx(keys.META, field, value)
        found = redis.hget(keys.META, field)
    return str(found.decode())
