"""What detection is measured against. Each keeps its count of events in Redis.

python -m benchmarks.speed.baselines faust|aiokafka HOSTS TOPIC REDIS
"""

import asyncio
import sys
import tempfile
from collections import defaultdict
from typing import Any

import faust
import msgspec
import orjson
from aiokafka import AIOKafkaConsumer
from redis.asyncio import Redis

from emotrace.schemas.checking import check_event
from emotrace.schemas.stored.tracker import Tracker
from emotrace.scoring.episode import Rules, observe


async def plain_faust(hosts: str, topic: str, redis: Redis) -> None:
    """The obvious worker: an event a record, our detector, and a Redis write for each."""
    options = {"value_serializer": "raw", "web_enabled": False, "topic_disable_leader": True}
    app = faust.App(
        topic, broker=f"kafka://{hosts}", datadir=tempfile.mkdtemp(), topic_allow_declare=False, **options
    )
    trackers: dict[str, Tracker] = defaultdict(Tracker)

    @app.agent(app.topic(topic))
    async def detect(stream: Any) -> None:
        rules, done = Rules(), 0
        async for value in stream:
            event, done = check_event(orjson.loads(value)), done + 1
            observe(trackers[event.session], event, rules)
            state = msgspec.msgpack.encode(trackers[event.session])
            await redis.hset("baseline", mapping={event.session: state, "done": done})

    app.finalize()
    await app.start()
    await asyncio.Event().wait()


async def bare_aiokafka(hosts: str, topic: str, redis: Redis) -> None:
    """The ceiling: fetch and parse, and do nothing."""
    async with AIOKafkaConsumer(topic, bootstrap_servers=hosts, auto_offset_reset="earliest") as consumer:
        while True:
            fetched = await consumer.getmany(timeout_ms=1_000)
            events = sum(
                len(orjson.loads(record.value)) for records in fetched.values() for record in records
            )
            await redis.hincrby("baseline", "done", events)


if __name__ == "__main__":
    kind, hosts, topic, url = sys.argv[1:]
    asyncio.run({"faust": plain_faust, "aiokafka": bare_aiokafka}[kind](hosts, topic, Redis.from_url(url)))
