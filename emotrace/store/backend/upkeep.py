"""What every server and worker does in the background for a Redis that it did not start."""

import logging
import threading
from contextlib import suppress
from itertools import count

from redis import Redis, RedisError, ResponseError

from emotrace.errors import EmotraceError
from emotrace.store.backend import trimming
from emotrace.store.backend.cluster import as_cluster, primaries
from emotrace.store.backend.health import flaws, reach_primaries
from emotrace.store.backend.journal import journal_of
from emotrace.store.backend.rewriting import rewrite_if_restarted

logger = logging.getLogger(__name__)

_TURN_SECONDS = 0.5
_TURNS_TO_A_REVIEW = 10


def keep_up(redis: Redis, stopping: threading.Event) -> None:
    """Until the process stops. The health check, not this, says when Redis is away."""
    said: set[str] = set()

    def warn(message: str) -> None:
        if message not in said:
            logger.warning("%s", message)
            said.add(message)

    for turn in count():
        reviewing = turn % _TURNS_TO_A_REVIEW == 0
        with suppress(RedisError):
            if reviewing:
                for check, _, way_out in flaws(redis, holds_log=False):
                    if check != "persistence":
                        warn(f"Redis: {way_out}")
            try:
                for node in primaries(redis):
                    rewrite_if_restarted(node)
            except ResponseError as error:
                warn(
                    f"Redis refused to rewrite its append-only file ({error}); allow INFO and BGREWRITEAOF, "
                    "or run redis-check-aof --fix before starting Redis after a crash"
                )
        if cluster := as_cluster(redis):
            try:
                reach_primaries(cluster)
                journal_of(cluster).make_whole(cluster)
                if reviewing:
                    trimming.trim_journal(cluster, trimming.KEPT_SECONDS)
            except RedisError:
                pass
            except EmotraceError as error:
                warn(str(error))
        if stopping.wait(_TURN_SECONDS):
            return
