"""What a fine-tuned encoder is given to read, by way of the stages."""

from emotrace.models.loading import load_embedder
from emotrace.schemas.checking import check_event
from emotrace.settings import Settings
from emotrace.store.exports import export_lines
from emotrace.streams.embedded import EmbeddedLog
from emotrace.streams.log import Record
from emotrace.streams.packing import pack_events
from emotrace.workers.detect.stage import Detect
from emotrace.workers.remember.stage import Remember
from emotrace.workers.runtime.runner import Runner
from emotrace.workers.runtime.stage import Resources
from tests.support.processes import RedisServer
from tests.support.runs import session, user
from tests.support.stages import work_off

EVENTS = [
    *session("eve", user("The final is tomorrow.", emotion="anxious")),
    *session("day", user("We won.", emotion="happy", importance=0.8, narrative="climax"), user("So tired.")),
]
RECORDS = [
    Record(n, 1e9 + n, parcel.form, parcel.value)
    for n, event in enumerate(EVENTS)
    for parcel in pack_events([check_event(event)], 1)
]


class Reader:
    """The fast embedder, passing for one that reads prefixes."""

    name, reads_prefixes = "reader", True

    def __init__(self):
        self._embedder, self.texts = load_embedder("fast"), []
        self.dimensions = self._embedder.dimensions

    def embed(self, texts):
        self.texts += texts
        return self._embedder.embed(texts)


def test_all_four_prefixes_reach_the_encoder_however_the_batches_are_cut(tmp_path):
    results = []
    with RedisServer(tmp_path) as server:
        for size in (1, len(RECORDS)):
            server.client.flushall()
            log = EmbeddedLog(server.client)
            resources = Resources(Settings(), server.client, log.partitions)
            resources.embedder = Reader()
            for start in range(0, len(RECORDS), size):
                work_off(Runner(Detect, resources, log, 0), start, RECORDS[start : start + size])
                remember = Runner(Remember, resources, log, 0)
                work_off(remember, remember.offset, log.read("memories", remember.offset, 0.001))
            results.append((resources.embedder.texts, list(export_lines(server.client, "default"))))
    assert results[0] == results[1]
    _, labelled, estimated = results[0][0]
    assert labelled == "[EMO:happy] [IMP:8] [ARC:climax] [FROM:anxious] We won."
    assert estimated.startswith("[EMO:") and "[ARC:" in estimated and "[FROM:happy] So tired." in estimated
