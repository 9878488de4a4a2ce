"""Keeping a commit that a crash tore out of the append-only file of a Redis that we did not start.

Redis drops the torn transaction on loading, but keeps its start in the file. Once more has been written
after it, the next load runs that start.
"""

import logging
import threading
from typing import Any

from redis import Redis, RedisError, ResponseError

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 0.5


def rewrite_after_restarts(redis: Redis, stopping: threading.Event) -> None:
    """Until the process stops. Redis counts its rewrites from its start, so any process may do this."""
    refused = False
    while not stopping.is_set():
        try:
            if _is_as_loaded(redis):
                redis.bgrewriteaof()
        except ResponseError as error:
            if not refused and "in progress" not in str(error):
                logger.warning(
                    "Redis refused to rewrite its append-only file (%s); allow BGREWRITEAOF, or run "
                    "redis-check-aof --fix before starting Redis after a crash",
                    error,
                )
                refused = True
            stopping.wait(60 if refused else 0)
        except RedisError:
            pass  # The health check says that it is away.
        stopping.wait(_LOOK_SECONDS)


def _is_as_loaded(redis: Redis) -> bool:
    info: Any = redis.info("persistence")
    busy = info.get("loading") or info.get("aof_rewrite_scheduled")
    return bool(info.get("aof_enabled") and info.get("aof_rewrites") == 0 and not busy)
