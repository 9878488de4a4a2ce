"""Checking what a deployment depends on."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import Any, Literal

from msgspec import Struct
from redis import Redis, RedisError

from emotrace.admin.gaps import find_gaps, lag, skip_gaps
from emotrace.admin.senders import sender_warnings
from emotrace.errors import EmotraceError
from emotrace.models.loading import load_embedder
from emotrace.settings import Settings
from emotrace.store.backend.checkpoints import check_shards
from emotrace.store.backend.connection import address
from emotrace.store.backend.folder import visit
from emotrace.store.backend.health import describe, flaws
from emotrace.store.meta import FORMAT_VERSION, check_embedder, check_format, check_log, read_meta
from emotrace.store.queues.dead_letters import count_dead_letters
from emotrace.streams.embedded import EmbeddedLog
from emotrace.streams.kafka import KafkaLog
from emotrace.streams.kafka_topics import Flaw, check_reading, find_flaws
from emotrace.streams.log import Log
from emotrace.streams.topics import STAGE_TOPICS


class Finding(Struct):
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str


def examine(settings: Settings, skip: bool) -> Iterator[Finding]:
    """One failure does not hide the checks that can go on without it. A new store stays unclaimed."""
    with ExitStack() as stack:
        redis: Redis | None = None
        log: Log | None = None
        try:
            redis = stack.enter_context(visit(settings, create=True))
        except EmotraceError as error:
            yield Finding("redis", "failed", str(error))
        if redis:
            yield from _attempt("redis", _check_redis, redis, settings, skip)
            yield from _attempt("format", _check_format, redis)
            yield from _attempt("otlp", _check_senders, redis)
        try:
            if settings.kafka:
                log = stack.enter_context(closing(KafkaLog(settings)))
                yield Finding("broker", "ok", settings.kafka)
            elif redis:
                log = EmbeddedLog(redis)
        except EmotraceError as error:
            yield Finding("broker", "failed", str(error))
        if isinstance(log, KafkaLog):
            yield from _attempt("settings", _check_topic_settings, settings)
            yield from _attempt("groups", _check_groups, settings)
        if redis and log:
            yield from _attempt("topics", _check_topics, redis, log, skip)
        yield from _attempt("model", _check_model, redis, settings)


def _attempt(check: str, run: Callable[..., Iterator[Finding]], *arguments: Any) -> Iterator[Finding]:
    try:
        yield from run(*arguments)
    except (EmotraceError, RedisError) as error:
        yield Finding(check, "failed", str(error))


def _check_redis(redis: Redis, settings: Settings, skip: bool) -> Iterator[Finding]:
    yield Finding("redis", "ok", f"{describe(redis)} at {address(settings.redis) or settings.data}")
    yield from (Finding(*flaw) for flaw in flaws(redis, holds_log=not settings.kafka))
    if lost := check_shards(redis, accept=skip):
        yield Finding("shards", "warning", f"accepted that the cluster has lost writes of {lost}")


def _check_format(redis: Redis) -> Iterator[Finding]:
    if "format" in read_meta(redis):
        check_format(redis)
        yield Finding("format", "ok", f"version {FORMAT_VERSION}")
    else:
        yield Finding("format", "warning", "no server has used this store yet; check --data or --redis")
    if count := count_dead_letters(redis):
        yield Finding("dead letters", "warning", f"{count} are waiting; see `emotrace dead-letters`")


def _check_senders(redis: Redis) -> Iterator[Finding]:
    return (Finding("otlp", "warning", warning) for warning in sender_warnings(redis))


def _check_topics(redis: Redis, log: Log, skip: bool) -> Iterator[Finding]:
    if "log" in read_meta(redis):
        check_log(redis, log.name, log.partitions)
    gaps = find_gaps(redis, log)
    if skip:
        skip_gaps(redis, log, gaps)
        yield from (Finding("checkpoints", "warning", gap.move) for gap in gaps)
    else:
        yield from (Finding("checkpoints", "failed", cause) for cause in dict.fromkeys(g.cause for g in gaps))
    shape = ", ".join(f"{topic} {count}" for topic, count in log.partitions.items())
    yield Finding("topics", "ok", f"{log.name}; partitions: {shape}; lag: {lag(redis, log):,} records")


def _check_topic_settings(settings: Settings) -> Iterator[Finding]:
    topics: dict[Flaw, list[str]] = defaultdict(list)
    for name, flaw in find_flaws(settings):
        topics[flaw].append(name)
    for (status, detail), names in topics.items():
        yield Finding("settings", status, f"{', '.join(names)}: {detail}")
    if not topics:
        yield Finding("settings", "ok", "the topics' replication, retention and record size")


def _check_groups(settings: Settings) -> Iterator[Finding]:
    check_reading(settings, list(STAGE_TOPICS))
    yield Finding("groups", "ok", "no consumer group is denied")


def _check_model(redis: Redis | None, settings: Settings) -> Iterator[Finding]:
    embedder = load_embedder(settings.embedder)
    dimensions = embedder.embed(["a check"]).shape[1]
    if redis and "embedder" in read_meta(redis):
        check_embedder(redis, embedder.name)
    yield Finding("model", "ok", f"{embedder.name}, {dimensions} dimensions")
