"""One stage as a Faust app, with a consumer group of its own. Nothing is acknowledged before its commit."""

import asyncio
import logging
import signal
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import faust
from aiokafka import errors

from emotrace.errors import EmotraceError
from emotrace.settings import Settings
from emotrace.streams.faust_consumer import CheckpointConsumer
from emotrace.streams.fetches import FetchState, Handler
from emotrace.streams.kafka_access import client_options, denial, group_name, tls_context, topic_name
from emotrace.streams.topics import STAGE_TOPICS

logger = logging.getLogger(__name__)

_SESSION_SECONDS = 6
_CHORE_SECONDS = 1
_LEAVE_SECONDS = 3


def _credentials(settings: Settings) -> Any:
    tls = tls_context(settings)
    if settings.kafka_sasl_mechanism:
        return faust.SASLCredentials(
            username=settings.kafka_username,
            password=settings.kafka_password,
            mechanism=settings.kafka_sasl_mechanism,
            ssl_context=tls,
        )
    return faust.SSLCredentials(tls) if tls else None


def _app(settings: Settings, stage: str, reader: FetchState, folder: str) -> faust.App:
    app = faust.App(
        group_name(settings, stage),
        broker=[f"kafka://{host}" for host in client_options(settings)["bootstrap_servers"]],
        broker_credentials=_credentials(settings),
        broker_session_timeout=_SESSION_SECONDS,
        broker_heartbeat_interval=1,
        broker_rebalance_timeout=10,
        broker_request_timeout=20,
        broker_max_poll_records=5_000,
        broker_commit_interval=5,
        consumer_auto_offset_reset="earliest",
        consumer_max_fetch_size=256 * 1024,
        # A group that formed before its broker had heard of a new topic gets no partitions until this.
        consumer_metadata_max_age_ms=10_000,
        datadir=folder,
        key_serializer="raw",
        value_serializer="raw",
        stream_buffer_maxsize=4,
        # A deposed worker's commit is refused by the store, so a rebalance need not wait for a batch.
        stream_wait_empty=False,
        stream_recovery_delay=0,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
        loop=asyncio.get_running_loop(),
    )
    CheckpointConsumer.reader = reader
    app.transport.Consumer = CheckpointConsumer  # type: ignore[misc]

    async def feed(stream: Any) -> None:
        async for event in stream.noack().events():
            message = event.message
            await reader.offer(message.partition, message.headers["bundle"], partial(stream.ack, event))

    app.agent(app.topic(topic_name(settings, STAGE_TOPICS[stage])), name=stage)(feed)
    return app


async def _look_at_group(app: faust.App) -> None:
    try:
        await cast(CheckpointConsumer, app.consumer).raise_group_error()
    except (errors.GroupAuthorizationFailedError, errors.TopicAuthorizationFailedError):
        raise
    except errors.KafkaError as error:
        logger.warning("the group %s will be joined again after %s", app.conf.id, type(error).__name__)


def _explain(settings: Settings, stage: str, error: Exception) -> Exception:
    """A denial stops the worker. After anything else the stage is started again."""
    if isinstance(error, errors.GroupAuthorizationFailedError):
        return EmotraceError(denial(settings, "Read", f"the consumer group {group_name(settings, stage)}"))
    if isinstance(error, errors.TopicAuthorizationFailedError):
        return EmotraceError(
            denial(settings, "Read", f"the topic {topic_name(settings, STAGE_TOPICS[stage])}")
        )
    return ConnectionError(f"cannot read from Kafka ({type(error).__name__})")


async def run_app(settings: Settings, stage: str, handler: Handler, stopping: Callable[[], None]) -> None:
    """Until SIGTERM, which finishes the batch in hand and leaves the group, or until something fails."""
    reader = FetchState(handler)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, reader.end)

    async def serve(app: faust.App) -> None:
        try:
            await app.start()
            while not app.crashed and not app.should_stop:
                await asyncio.sleep(_CHORE_SECONDS)
                await _look_at_group(app)
                await reader.call(handler.chores)
            raise ConnectionError(f"Faust stopped: {app.crash_reason!r}")
        except Exception as error:
            reader.end(error)

    async def work() -> None:
        try:
            await reader.work()
        except Exception as error:
            reader.end(error)

    with tempfile.TemporaryDirectory(prefix="emotrace-faust-") as folder:
        app = _app(settings, stage, reader, folder)
        app.finalize()
        serving, working = asyncio.create_task(serve(app)), asyncio.create_task(work())
        try:
            await reader.ended
        except errors.KafkaError as error:
            raise _explain(settings, stage, error) from None
        finally:
            stopping()
            serving.cancel()
            working.cancel()
            await reader.finish_batch()
            leaving = asyncio.create_task(cast(CheckpointConsumer, app.consumer).leave_group())
            await asyncio.wait([leaving], timeout=_LEAVE_SECONDS)
