"""Whose work goes first, and that nothing is lost, doubled or put out of order by it."""

import random
from types import SimpleNamespace

import msgspec
import pytest

from emotrace.schemas.checking import check_event
from emotrace.schemas.events import Event
from emotrace.schemas.stored.items import EditBlock, Erase, Tick
from emotrace.schemas.stored.runtime import Checkpoint
from emotrace.settings import Settings
from emotrace.store import keys
from emotrace.store.backend.checkpoints import read_checkpoint
from emotrace.streams.embedded import EmbeddedLog
from emotrace.streams.log import Parcel
from emotrace.streams.packing import CHECKED, ITEMS, pack_events, pack_items, pack_json
from emotrace.streams.scopes import has_passed
from emotrace.streams.topics import STAGE_TOPICS
from emotrace.workers.runtime.runner import Behind, Runner
from emotrace.workers.runtime.stage import Resources, Stage
from emotrace.workers.runtime.turns import Turns
from tests.support.processes import RedisServer


class First(Stage):
    """Lists what it is given, in the commit, and passes it on."""

    name, batch_size, alone = "detect", 20, (Erase, Tick)

    def process(self, entries, effects):
        for entry in entries:
            item = entry.item
            if isinstance(item, Event):
                item = EditBlock(item.tenant, item.subject, item.session, "pad", item.id)
            effects.writes.add("RPUSH", self.name, label(item))
            if self.name == "detect" and not isinstance(item, Tick):
                effects.send(entry, "memories", (), item)


class Second(First):
    name, batch_size = "remember", 7


def label(item):
    return "tick" if isinstance(item, Tick) else item.text if isinstance(item, EditBlock) else item.event


class Rig:
    def __init__(self, redis):
        self.redis, self.log = redis, EmbeddedLog(redis)
        self.resources = Resources(Settings(), redis, self.log.partitions)
        self.runners, self.turns = {}, {First: Turns(), Second: Turns()}
        # Each thing sent, as its label, tenant, subject and sessions; no sessions is all of them.
        self.sent = []

    def post(self, *places):
        events = []
        for tenant, subject, session in places:
            id = f"{subject}/{session}/{len(self.sent)}"
            named = {"id": id, "tenant": tenant, "subject": subject, "session": session}
            events.append(check_event(named | {"kind": "note", "text": "x"}))
            self.sent.append((id, tenant, subject, {session}))
        self.log.append(pack_events(events, 1))
        return events[-1].id

    def erase(self, tenant, subject, *sessions):
        self.sent.append((id := f"erase-{len(self.sent)}", tenant, subject, set(sessions)))
        self.log.append(pack_items("events", 0, [Erase(tenant, subject, 0, list(sessions), event=id)]))
        return id

    def tick(self):
        self.log.append(pack_items("events", 0, [Tick(0.0)]))

    def turn(self, kind):
        runner = self.runners.get(kind) or Runner(kind, self.resources, self.log, 0)
        self.runners[kind] = runner
        while records := self.log.read(STAGE_TOPICS[kind.name], runner.position, 0):
            runner.take(runner.position, records)
        return self.turns[kind].take([runner])

    def finish(self, *kinds):
        for kind in kinds or (First, Second):
            while self.turn(kind):
                pass

    def done(self, kind=First):
        return [each.decode() for each in self.redis.lrange(kind.name, 0, -1)]

    def passed(self, *lane):
        end = self.log.ends()["events", 0]
        return has_passed(self.redis, "events:0", read_checkpoint(self.redis, "events:0")[0], end, [lane])

    def snapshot(self):
        return {key: self.redis.dump(key) for key in self.redis.scan_iter() if b":log:" not in key}

    def roll_back(self, snapshot):
        """As a Redis that has lost writes beside a log that has not."""
        for key in self.snapshot():
            self.redis.delete(key)
        for key, value in snapshot.items():
            self.redis.restore(key, 0, value)


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("turns")) as server:
        yield server.client


@pytest.fixture
def rig(redis):
    redis.flushall()
    return Rig(redis)


def test_a_batch_is_cut_to_what_the_stage_does_in_a_turn(rig, monkeypatch):
    clock, sizes = [0.0], []
    monkeypatch.setattr("emotrace.workers.runtime.runner.time.perf_counter", lambda: clock[0])

    class Slow(First):
        batch_size = 5_000

        def process(self, entries, effects):
            sizes.append(len(entries))
            clock[0] += len(entries) / 1_000

    rig.turns[Slow] = Turns()
    rig.post(*[("a", "busy", "s")] * 2_000)
    rig.finish(Slow)
    assert sum(sizes) == 2_000 and 150 < max(sizes) <= 200


FLOODS = {
    "one large request": lambda rig: rig.post(*[("a", "busy", f"s{n % 9}") for n in range(600)]),
    "a subject for each event": lambda rig: rig.post(*[("a", f"user{n}", "s") for n in range(600)]),
    "many small requests": lambda rig: [rig.post(*[("a", "busy", f"s{n}")] * 6) for n in range(100)],
    "several busy subjects": lambda rig: [rig.post(*[("a", f"b{n % 6}", "s")] * 6) for n in range(100)],
}


@pytest.mark.parametrize("flood", FLOODS)
@pytest.mark.parametrize("place", [("b", "busy", "s0"), ("a", "quiet", "s0")], ids=["tenant", "subject"])
def test_a_note_takes_two_turns_of_each_stage_whatever_others_send(rig, flood, place):
    FLOODS[flood](rig)
    for kind in [First] * 12 + [Second] * 12:
        rig.turn(kind)
    note = rig.post(place)
    for kind in (First, First, Second, Second):
        rig.turn(kind)
    assert note in rig.done(Second)
    assert len(rig.done()) < 300
    assert rig.passed(*place[:2])
    assert not rig.passed("a")


def test_a_live_session_passes_its_subjects_bulk_work_but_never_its_own(rig):
    rig.post(*[("a", "fleet", f"s{n % 9}") for n in range(600)])
    own, other = rig.post(("a", "fleet", "s3")), rig.post(("a", "fleet", "live"))
    rig.finish()
    for kind in (First, Second):
        assert rig.done(kind) == [other, *(id for id, *_ in rig.sent[:600]), own]


def test_bulk_work_is_shared_by_tenant_and_then_by_subject(rig):
    for place in [("a", "a1", "s"), ("a", "a2", "s"), ("b", "b1", "s")]:
        rig.post(*[place] * 200)
    for _ in range(12):
        rig.turn(First)
    subjects = [id[:2] for id in rig.done()]
    assert [subjects.count(name) for name in ("a1", "a2", "b1")] == pytest.approx([60, 60, 120], abs=20)


def test_bulk_work_has_every_other_turn_beside_live_work_that_never_ends(rig):
    rig.post(*[("a", "import", "s")] * 100)
    for n in range(10):
        rig.post(*[("a", f"user{n}", "s")] * 60)
        rig.turn(First)
    assert sum(id.startswith("import") for id in rig.done()) == 100


def test_a_tick_waits_for_all_before_it_and_holds_up_no_live_work(rig):
    last = rig.post(*[("a", "busy", "s")] * 100)
    rig.tick()
    note, erasure = rig.post(("a", "quiet", "s")), rig.erase("a", "other", "s")
    rig.finish(First)
    assert rig.done()[0] == note
    assert rig.done()[-3:] == [last, "tick", erasure]


def test_a_checkpoint_and_records_of_version_1_go_on_where_they_stopped(rig):
    note = {"subject": "s", "session": "s", "kind": "note", "text": "x"}
    events = [check_event(note | {"id": f"e{n}"}) for n in range(5)]
    rig.log.append(pack_json("events", 0, CHECKED, events))
    rig.redis.hset(keys.CHECKPOINTS, "events:0", msgspec.json.encode(Checkpoint(entry=2)))
    # It had sent four on, and of those committed two.
    items = [((0, n, 0), EditBlock("default", "s", "s", "pad", f"e{n}")) for n in range(4)]
    rig.log.append([Parcel("memories", 0, ITEMS, msgspec.msgpack.encode(["events:0", items]), 4)])
    rig.finish()
    assert rig.done() == ["e2", "e3", "e4"]
    assert rig.done(Second) == ["e0", "e1", "e2", "e3", "e4"]


@pytest.mark.parametrize("seed", range(12))
def test_all_is_done_once_and_in_order_through_restarts_rivals_and_lost_writes(rig, seed):
    chance = random.Random(seed)
    rig.log = SimpleNamespace(**{name: getattr(rig.log, name) for name in dir(rig.log) if name[0] != "_"})
    rig.log.release = lambda *_: []  # As Kafka keeps its records.
    snapshot, rivals = rig.snapshot(), {}

    def place():
        return chance.choice("ab"), chance.choice("xy"), str(chance.randrange(5))

    def turn(kind):
        try:
            return rig.turn(kind)
        except Behind:
            del rig.runners[kind]
            return True

    for _ in range(120):
        kind, step = chance.choice([First, Second]), chance.randrange(24)
        if step < 5:
            rig.post(*[place() for _ in range(chance.choice([1, 1, 3, 8, 70]))])
        elif step == 5:
            rig.erase(*place()[: chance.choice([2, 3, 3])])
        elif step == 6:
            rig.tick()
        elif step == 7:
            rig.runners.pop(kind, None)
        elif step == 8:
            rig.runners, rivals = rivals, rig.runners
        elif step == 9:
            snapshot = rig.snapshot()
        elif step == 10:
            rig.roll_back(snapshot)
        else:
            turn(kind)
    # Any further record makes a runner commit, and so find out that it is behind.
    rig.post(place())
    for kind in (First, Second):
        while turn(kind):
            pass
        done = [id for id in rig.done(kind) if id != "tick"]
        assert sorted(done) == sorted(id for id, *_ in rig.sent)
        order = {id: index for index, id in enumerate(done)}
        for owner in [(tenant, subject) for tenant in "ab" for subject in "xy"]:
            for session in "01234":
                own = [
                    id for id, *at, some in rig.sent if tuple(at) == owner and session in (some or {session})
                ]
                assert own == sorted(own, key=order.get)
    assert rig.redis.keys("*:lanes:*") == []
    assert read_checkpoint(rig.redis, "memories:0")[0].taken == len(rig.sent)
