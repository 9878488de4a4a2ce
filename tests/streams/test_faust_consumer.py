"""The consumer depends on private methods of Faust and aiokafka. A release that changes one fails here.

Read its new source, adapt `streams/faust_consumer.py`, run `tests/faults`, and put the new digest in.
"""

import ast
import hashlib
import inspect
import pkgutil
import textwrap
from pathlib import Path

import pytest

from emotrace.streams import faust_consumer

FAUST = "faust.transport.drivers.aiokafka:"
OURS = {
    "Consumer": faust_consumer.CheckpointConsumer,
    "AIOKafkaConsumerThread": faust_consumer._ConsumerThread,
}
OVERRIDDEN = {
    "AIOKafkaConsumerThread._create_worker_consumer": "86a80f68",
    "AIOKafkaConsumerThread._fetch_records": "9e84aeef",
    "AIOKafkaConsumerThread.on_start": "367428ac",
    "Consumer._add_gap": "4e0b02d3",
    "Consumer._getmany": "1dc8fffd",
    "Consumer._new_consumer_thread": "f324db27",
    "Consumer._new_offset": "d661ca4a",
    "Consumer._to_message": "5aee8ff9",
    "Consumer.on_buffer_full": "c18b217c",
    "Consumer.on_partitions_revoked": "ce432819",
    "Consumer.seek_to_committed": "9eced30b",
}
# These call the overrides, or own the private attributes that the consumer reads and sets.
RELIED_ON = {
    FAUST + "AIOKafkaConsumerThread._ensure_consumer": "bd65eaf6",
    FAUST + "Consumer._drain_messages": "371f64c8",
    FAUST + "Consumer.ack": "307ba2be",
    FAUST + "Consumer.getmany": "dc276065",
    FAUST + "Consumer.perform_seek": "af4d7364",
    "aiokafka:AIOKafkaConsumer.start": "6201420c",
    "aiokafka.client:AIOKafkaClient._on_connection_closed": "b81ab75d",
    "aiokafka.consumer.fetcher:Fetcher._fetch_requests_routine": "7f6e30cc",
    "aiokafka.consumer.fetcher:Fetcher._proc_fetch_request": "2e3f02fd",
    "aiokafka.consumer.group_coordinator:GroupCoordinator.check_errors": "6f98cd8e",
}
METHODS = {FAUST + name: digest for name, digest in OVERRIDDEN.items()} | RELIED_ON


def digest_of(method):
    """Of its signature and body, whatever its comments, docstring and layout."""
    [function] = ast.parse(textwrap.dedent(inspect.getsource(method))).body
    if ast.get_docstring(function):
        del function.body[0]
    # Python's versions differ in where they write brackets.
    code = ast.unparse(function).translate(str.maketrans("", "", "()'\""))
    return hashlib.sha256(code.encode()).hexdigest()[:8]


@pytest.mark.parametrize("name", METHODS)
def test_the_method_is_as_it_was(name):
    assert digest_of(pkgutil.resolve_name(name)) == METHODS[name], f"{name} has changed"


def test_every_override_is_listed():
    found = {
        f"{base}.{name}"
        for base, ours in OURS.items()
        for name, value in vars(ours).items()
        if inspect.isfunction(value) and hasattr(ours.__base__, name)
    }
    assert found == set(OVERRIDDEN)


def test_no_other_file_imports_fausts_driver():
    root = Path(faust_consumer.__file__).resolve().parents[1]
    sources = [path for part in ("emotrace", "streams", "workers") for path in (root / part).rglob("*.py")]
    assert {path.name for path in sources if "faust.transport" in path.read_text()} == {"faust_consumer.py"}
