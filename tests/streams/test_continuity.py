"""`tests/faults` replaces and truncates a log under running workers."""

import secrets
from contextlib import closing

import pytest

from emotrace.admin.gaps import find_gaps, skip_gaps
from emotrace.errors import EmotraceError
from emotrace.settings import Settings
from emotrace.store.backend.connection import connect
from emotrace.streams.continuity import KEY, Continuity
from emotrace.streams.kafka import KafkaLog
from emotrace.streams.log import Parcel
from emotrace.workers.runtime.transports import open_log
from tests.support.deployments import delete_records, kafka_settings

pytestmark = pytest.mark.xdist_group("kafka-topics")


@pytest.fixture
def opened(tmp_path):
    with kafka_settings(tmp_path) as given, closing(KafkaLog(settings := Settings(**given))) as log:
        yield settings, connect(settings.redis), log


def test_a_store_without_ids_takes_them_and_then_refuses_another_cluster(opened):
    settings, redis, log = opened
    assert (find_gaps(redis, log), redis.exists(KEY)) == ([], 0)
    open_log(settings, redis).close()
    assert set(redis.hkeys(KEY)) == {b"cluster", b"events", b"feedback", b"memories", b"alerts"}
    redis.hset(KEY, "cluster", "another")
    with pytest.raises(EmotraceError, match=r"the Kafka cluster has the id \S+, not another"):
        open_log(settings, redis)
    gaps = find_gaps(redis, log)
    assert len(gaps) == 16
    skip_gaps(redis, log, gaps)
    open_log(settings, redis).close()


def test_a_large_record_is_found_again_and_retention_is_no_truncation(opened):
    settings, redis, log = opened
    log.append(
        [Parcel("events", 1, b"", value, 0) for value in (b"[]", secrets.token_bytes(3_000_000), b"[]")]
    )
    continuity, (_, record) = Continuity(redis, log), log.read_one("events", 1, 1)
    continuity.note("events", 1, record)
    assert (len(record.value), continuity.missing("events", 1)) == (3_000_000, None)
    record.value = b"what was there before"
    continuity.note("events", 1, record)
    assert continuity.missing("events", 1).offset == 1
    delete_records(settings.kafka, f"{settings.kafka_prefix}.events", 1)
    assert continuity.missing("events", 1) is None
