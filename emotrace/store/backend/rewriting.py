"""Rewriting Redis's append-only file.

On loading, Redis drops a commit that a crash tore, but keeps its start in the file. Once more has been
written after it, the next load runs that start. So the file is rewritten after every restart.
"""

import time
from typing import Any

from redis import Redis, ResponseError


def rewrite_if_restarted(redis: Redis) -> None:
    """Redis counts its rewrites from its start, so any process may call this at any time."""
    info = _persistence(redis)
    if info.get("aof_enabled") and info.get("aof_rewrites") == 0 and not _is_busy(info):
        _begin(redis)


def compact(redis: Redis) -> None:
    """Until it is rewritten, the file still holds erased text."""
    info = await_idle(redis)
    if info["aof_current_size"] != info["aof_base_size"]:
        _begin(redis)
        await_idle(redis)


def await_idle(redis: Redis) -> dict[str, Any]:
    while _is_busy(info := _persistence(redis)):
        time.sleep(0.01)
    return info


def _begin(redis: Redis) -> None:
    try:
        redis.bgrewriteaof()
    except ResponseError as error:
        if "in progress" not in str(error):
            raise


def _persistence(redis: Redis) -> dict[str, Any]:
    info: Any = redis.info("persistence")
    return dict(info)


def _is_busy(info: dict[str, Any]) -> bool:
    return any(info.get(name) for name in ("loading", "aof_rewrite_in_progress", "aof_rewrite_scheduled"))
