import io
import random

from emotrace import Client
from emotrace.admin.reindexing import reindex_store
from emotrace.models.loading import load_embedder
from emotrace.schemas.events import Affect
from emotrace.schemas.stored.affect import MECHANISMS, SubjectAffect
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.window import Window
from emotrace.store.backend.connection import connect
from emotrace.store.keys import subject_keys
from emotrace.workers.remember.affect import AffectModel
from tests.scoring.affect.diary import Diary, note, says
from tests.support.tenants import Tenant

PLACES = ["bakery", "garden", "office", "beach", "station"]


def stream(count):
    """Look-alikes, opposed feelings and interleaved sessions."""
    seeded = random.Random(1)
    return [
        note(
            str(n),
            f"Visit {n % 7} to the {seeded.choice(PLACES)}.",
            seeded.choice([0.0, 0.1, -0.8, 0.7]),
            seeded.choice([0.0, 0.6]),
            day=n / 50,
            session=f"s{seeded.randrange(3)}",
            kind="user",
        )
        for n in range(count)
    ]


def everything(diary):
    state = diary.state() | {"subject": None}
    return diary.memories(), state, [hit["score"] for hit in diary.recall("bakery", strategy="mood").values()]


def test_batches_and_a_restart_change_nothing(start):
    events = stream(320)
    with start() as server, Client(server.url) as client:
        Diary(client, "whole").write(*events)
        for first in range(0, 290, 29):
            Diary(client, "cut").write(*events[first : first + 29])
    with start() as server, Client(server.url) as client:
        for event in events[290:]:
            Diary(client, "cut").write(event)
        assert everything(Diary(client, "cut")) == everything(Diary(client, "whole"))


def test_an_imported_subject_carries_on_as_the_original_does(diary, embedded):
    events = stream(40)
    diary.write(*events[:30])
    diary.confirm("bakery", "3", "9")
    file = io.BytesIO()
    diary.client.export(file)
    file.seek(0)
    with Tenant(embedded) as other:
        other.import_(file)
        copy = Diary(other)
        for each in (diary, copy):
            each.write(*events[30:])
        assert everything(copy) == everything(diary)


def test_an_erased_memory_leaves_no_link_mood_or_contradiction(pipeline):
    diary, control = Diary(pipeline), Diary(pipeline, "never told")
    first = note("love", "I love working at the bakery.", 0.8)
    secret = note("secret", "I hate working at the bakery.", -0.9, 0.9, emotion="furious")
    rest = [note("after", "I adore working at the bakery.", 0.7), note("tea", "Tea.", 0.0)]
    diary.write(first, secret, *rest)
    control.write(first, *rest)
    erased = diary.memories()["secret"]["id"]
    assert len(diary.state()["contradictions"]) == 2
    pipeline.forget(diary.subject, memory=erased, wait=True)
    for each in (diary, control):
        each.write(note("next", "The bakery was busy.", 0.3))

    def feelings(diary):
        layers = ("mood", "momentum", "emotion_before", "narrative", "contradicts")
        return [[memory[layer] for layer in layers] for memory in diary.memories().values()]

    assert feelings(diary) == feelings(control)
    assert diary.state() | {"subject": None} == control.state() | {"subject": None}
    where = subject_keys(pipeline.name, diary.subject)
    stored = b"".join(pipeline.redis.hvals(where.memories) + pipeline.redis.hvals(where.parts))
    assert b"adore" in stored and erased.encode() not in stored and b"furious" not in stored


def test_an_erased_subject_leaves_no_key_and_starts_afresh(diary, tenant):
    diary.write(*stream(12), *(says(f"low {n}", f"I am so miserable and sad, {n}.") for n in range(3)))
    diary.confirm("bakery", "3", "9")
    tenant.forget(diary.subject, wait=True)
    assert tenant.redis.keys(f"*{tenant.name}/ana*") == []
    diary.write(note("new", "Hello.", 0.5))
    assert (diary.state()["mood"]["valence"], diary.memories()["new"]["links"]) == (0.05, [])


def test_a_memory_can_be_reconsolidated_for_five_minutes_after_recall_and_no_longer():
    def valence_after(seconds):
        held = {}
        imprinter = AffectModel(Window(SubjectAffect(), held, 2), held, frozenset(MECHANISMS))
        for id, arrived, valence in (("old", 0, -0.8), ("new", 1_000 + seconds, 0.7)):
            imprinter.write(
                Memory(id, "note", id, "s", "", arrived, affect=Affect(valence), vectors=b"\x7f\0")
            )
            imprinter.confirm(["old"], None, arrived=1_000)
        return held["old"].affect.valence

    assert (valence_after(299), valence_after(301)) == (-0.35, -0.8)


def test_reindex_undoes_drift_and_keeps_the_imprint(start):
    with start() as server, Client(server.url) as client:
        diary, query = Diary(client), "where is the spare key"
        diary.write(note("key", "The spare key is under the flowerpot.", 0.5), note("tea", "Tea.", 0.0))
        original = diary.cosine(query, "key")
        diary.confirm(query, "key")
        drifted, memories = diary.cosine(query, "key"), diary.memories()
        list(reindex_store(connect(server.redis_url), load_embedder("minilm")))
        assert diary.cosine(query, "key") == original < drifted
        assert diary.memories()["key"] == memories["key"]
