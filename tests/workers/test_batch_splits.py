"""The same records give the same store, however they are cut into batches and whenever a worker restarts."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
from tests.support.runs import rescued_run, session, smooth_run, stuck_run, user
from tests.support.stages import work_off


def interleaved():
    upset = session("chat", *(user(f"This is useless, attempt {n} failed again!") for n in range(4)))
    runs = [rescued_run(), rescued_run("twin"), stuck_run(), smooth_run(), upset, smooth_run()]
    turns = [index for index, run in enumerate(runs) for _ in run]
    random.Random(7).shuffle(turns)
    return [check_event(runs[index].pop(0)) for index in turns]


EVENTS = interleaved()
RECORDS = [Record(n, 1e9 + n, p.form, p.value) for n, e in enumerate(EVENTS) for p in pack_events([e], 1)]


@pytest.fixture(scope="module")
def stored_after(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("splits")) as server:
        log = EmbeddedLog(server.client)
        resources = Resources(Settings(), server.client, log.partitions)

        def run(cuts, restarts, replays=False):
            server.client.flushall()
            runners = {}
            for start, end in itertools.pairwise([0, *sorted(cuts), len(RECORDS)]):
                if start in restarts or not runners:
                    runners = {kind: Runner(kind, resources, log, 0) for kind in (Detect, Remember)}
                first = 0 if replays else start
                work_off(runners[Detect], first, RECORDS[first:end])
                while records := log.read("memories", runners[Remember].offset, 0.001):
                    work_off(runners[Remember], runners[Remember].offset, records)
            return list(export_lines(server.client, "default"))

        yield run


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.sets(st.integers(1, len(RECORDS) - 1)), st.sets(st.integers(1, len(RECORDS) - 1)), st.booleans())
def test_the_store_does_not_depend_on_the_batches(stored_after, cuts, restarts, replays):
    whole = stored_after([], [])
    assert len(whole) > 30
    assert stored_after(cuts | restarts, restarts, replays) == whole
