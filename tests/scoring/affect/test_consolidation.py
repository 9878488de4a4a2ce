import numpy as np
import pytest

from emotrace.errors import EmotraceError
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.consolidation import consolidate
from emotrace.scoring.vectors import quantize
from tests.scoring.affect.diary import note

LIFE = [
    note("crash", "The car spun off the road.", -0.9, 0.9),
    note("allergy", "I am allergic to penicillin.", 0.0, day=1, importance=0.9),
    note("trivial", "The bus was on time.", 0.0, day=2),
    note("used", "The gate code is 4417.", 0.0, day=2),
    note("said", "I prefer a window seat on flights.", 0.0, day=3, session="early"),
    note("monday", "I had coffee with Sam on Monday.", 0.0, day=50),
    note("tuesday", "I had coffee with Sam on Tuesday.", 0.0, day=51),
    note("said again", "I prefer a window seat on flights", 0.0, day=60),
]
NEW = note("new", "Bought a lamp.", 0.0, day=61)


def test_a_dry_run_deletes_nothing_and_foretells_what_the_budget_does(diary):
    diary.write(*LIFE, NEW)
    diary.confirm("gate code", "used")
    ids = {event: memory["id"] for event, memory in diary.memories().items()}
    plan = diary.client.consolidation(diary.subject, budget=7)
    assert plan["merge"] == [{"keep": ids["said again"], "drop": [ids["said"]]}]
    assert (plan["prune"], plan["memories"], plan["remaining"]) == ([ids["trivial"]], 9, 7)
    assert diary.memories().keys() == ids.keys()

    diary.client.update_settings(memory_budget=8)
    diary.write(note("one more", "Painted the shed.", 0.0, day=61))
    held = diary.memories()
    assert ids.keys() - held.keys() == {"said", "trivial"}
    assert [(origin["event"], origin["session"]) for origin in held["said again"]["merged"]] == [
        ("said", "early")
    ]
    assert "trivial" not in diary.recall("The bus was on time.")


def test_intense_and_important_memories_are_spared_at_any_budget(diary):
    diary.client.update_settings(memory_budget=1)
    diary.write(*LIFE)
    assert set(diary.memories()) == {"crash", "allergy"}


def test_erasing_a_session_erases_it_from_provenance(diary):
    diary.client.update_settings(memory_budget=8)
    diary.write(*LIFE, NEW)
    assert diary.memories()["said again"]["merged"]
    diary.client.forget(diary.subject, session="early", wait=True)
    assert diary.memories()["said again"]["merged"] == []


def test_a_dry_run_needs_a_budget(diary):
    with pytest.raises(EmotraceError, match="budget"):
        diary.client.consolidation(diary.subject)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Room 12 is free", "Room 14 is free"),
        ("I do like it", "I do not like it"),
        ("Call Ann", "Call Anne"),
        ("Ann has the keys", "Anna has the keys"),
        ("Alice owes Bob", "Bob owes Alice"),
        ("a flight from paris to rome", "a flight from rome to paris"),
        ("Set it to -5", "Set it to 5"),
        ("Take six pills", "Take seven pills"),
        ("Turn it on", "Turn it off"),
        ("It is in C#", "It is in C++"),
        ("I love 🍕", "I love 🚀"),
        ("แมวของฉันป่วย", "พรุ่งนี้ฉันจะไปทำงาน"),
    ],
)
def test_texts_that_differ_in_a_particular_are_not_merged_however_alike(one, other):
    pair = [Memory(text, "note", text, "s", text, 0.0, vectors=b"\x7f\x01") for text in (one, other)]
    assert consolidate(pair, 1, dimensions=2).merges == {}


@pytest.mark.parametrize(
    ("one", "other"),
    [("User prefers a window seat", "The user really prefers window seats."), ("我喜欢咖啡。", "我喜欢咖啡")],
)
def test_texts_that_differ_only_in_wording_are_merged(one, other):
    pair = [Memory(text, "note", text, "s", text, 0.0, vectors=b"\x7f\x01") for text in (one, other)]
    assert len(consolidate(pair, 1, dimensions=2).merges) == 1


def test_near_duplicates_are_found_among_more_memories_than_are_compared_at_once():
    random = np.random.default_rng(0)
    originals = random.standard_normal((3_000, 64), np.float32)
    rows = quantize(np.concatenate([originals, originals + 0.1 * random.standard_normal(originals.shape)]))
    memories = [Memory(str(n), "note", "", "s", "", 0.0, vectors=row.tobytes()) for n, row in enumerate(rows)]
    merges = consolidate(memories, 5_999, dimensions=64).merges
    assert len(merges) > 2_700
    assert all(abs(int(keep) - int(drop)) == 3_000 for keep, (drop,) in merges.items())
