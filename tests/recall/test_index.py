import random

import numpy as np
import pytest
from msgspec.structs import replace

from emotrace.errors import EmotraceError
from emotrace.recall import search
from emotrace.recall.answers import listing as paging
from emotrace.recall.index.subject import SubjectIndex
from emotrace.schemas.events import Context
from emotrace.schemas.requests import Where
from emotrace.schemas.stored.memories import DEFAULT_KINDS, Arc
from emotrace.scoring.vectors import to_half
from tests.recall.memories import Remembered

THINGS = ["kettle", "bicycle", "passport", "violin", "tent", "laptop", "parrot", "garden", "roof", "piano"]
DEEDS = ["I lost the", "Did you mend the", "We sold our", "Ana borrowed my", "Ben painted a"]
QUERIES = ["Who has Ana's violin?", "selling things in March", "the roof", ""]


@pytest.fixture(scope="module")
def memories(minilm):
    """More than a shortlist holds, and each text three times."""
    remembered = Remembered(minilm)
    for number, text in enumerate(f"{deed} {thing}." for thing in THINGS for deed in DEEDS):
        time, speaker = f"2025-{number // 10 + 1:02}-01", "Ana" if number % 2 else "Ben"
        remembered.add(str(number), text, "message", f"s{number // 10}", time, speaker=speaker)
    once = list(remembered.index)
    return [replace(each, id=each.id + copy, session=each.session + copy) for copy in "abc" for each in once]


def answers(minilm, index):
    remembered = Remembered(minilm)
    remembered.index = index
    return [
        [(hit.memory.id, round(hit.score, 5)) for hit in remembered.rank(query).hits] for query in QUERIES
    ]


def filled(memories):
    index = SubjectIndex(384)
    index.put(memories)
    return index


@pytest.mark.parametrize("scanned", [search.SCANNED, 20])
def test_recall_does_not_depend_on_the_history_of_writes(minilm, memories, monkeypatch, scanned):
    monkeypatch.setattr(search, "SCANNED", scanned)
    monkeypatch.setattr(search, "_LIKELIEST", 30)
    chance, index = random.Random(1), filled(memories[:9])
    answers(minilm, index)
    # Enough replacements and removals for the index to compact itself on the way.
    for _ in range(4):
        index.put([replace(each, text=each.text + " violin") for each in chance.sample(memories, 120)])
        index.remove([each.id for each in chance.sample(memories, 50)])
    index.put(chance.sample(memories, len(memories)))
    assert len(index) == len(memories) < len(index.memories) < 600
    assert answers(minilm, index) == answers(minilm, filled(memories))


def test_the_rough_scan_of_a_large_subject_keeps_the_best(minilm, memories, monkeypatch):
    exact = answers(minilm, filled(memories))
    monkeypatch.setattr(search, "SCANNED", 20)
    monkeypatch.setattr(search, "_LIKELIEST", 60)
    rough = answers(minilm, filled(memories))
    assert [hits[0][0] for hits in rough] == [hits[0][0] for hits in exact]


def test_pages_give_each_memory_once_whatever_is_written_between_them(memories):
    index, seen, cursor = filled(memories[::-1]), [], None
    while True:
        page, cursor = paging.page(index, DEFAULT_KINDS, Where(), cursor, 16)
        seen += page
        index.remove([page[-1].id])
        if cursor is None:
            break
    assert sorted(each.id for each in seen) == sorted(each.id for each in memories)
    assert [each.time for each in seen] == sorted(each.time for each in memories)
    with pytest.raises(EmotraceError, match="cursor"):
        paging.page(index, DEFAULT_KINDS, Where(), "nonsense", 16)


@pytest.fixture
def runs(remembered):
    """A run that broke through at its sixth event, and one that failed a month later."""
    for at, state in enumerate(["confident", *["frustrated"] * 4, "breakthrough", "confident"]):
        remembered.add(
            f"won{at}", f"Step {at} of the report.", "message", "won", f"2025-01-0{at + 1}", state=state
        )
    remembered.add("lost0", "Step 0 of the report.", "message", "lost", "2025-02-01", state="confused")
    for session in ("won", "lost"):
        remembered.add(
            f"{session} episode", "The report.", "episode", session, "2025-01-01", state="confident"
        )
        remembered.add(f"{session} fix", "Quote the name.", "fix", session, "2025-01-01", position=1)
    up, down = (to_half(np.eye(4, dtype=np.float32)[axis]) for axis in (0, 1))
    remembered.index.put_arc(Arc("won", up, up, Context(domain="sql"), "success", ["frustrated"], [5]))
    remembered.index.put_arc(Arc("lost", down, down, Context(domain="bash"), "failure", ["confused"]))
    return remembered


@pytest.mark.parametrize(
    ("kinds", "where", "expected"),
    [
        (DEFAULT_KINDS, {"state": "frustrated"}, ["won4", "won3", "won2", "won1"]),
        (("episode",), {"state": "frustrated"}, ["won episode"]),
        (DEFAULT_KINDS, {"outcome": "failure"}, ["lost0"]),
        (DEFAULT_KINDS, {"session": "lost"}, ["lost0"]),
        (DEFAULT_KINDS, {"session": "never"}, []),
        (DEFAULT_KINDS, {"since": "2025-01-06", "until": "2025-01-31"}, ["won6", "won5"]),
        (DEFAULT_KINDS, {"before_breakthrough": True}, ["won5", "won4", "won3"]),
        (("fix",), {"before_breakthrough": True}, ["won fix"]),
        (("fix",), {}, ["won fix"]),
    ],
)
def test_filters_alone_give_the_newest_that_pass(runs, kinds, where, expected):
    assert runs.ask(kinds=kinds, where=Where(**where)) == expected


def test_fused_is_the_published_mix_of_the_four_spaces(runs):
    like_lost = np.array([0, 1, 0, 0], np.float32)
    best, other = runs.rank(
        "The report.", strategy="fused", kinds=("episode",), trajectory=like_lost, process=like_lost,
        context=Context(domain="sql"),
    ).hits  # fmt: skip
    assert (best.memory.id, best.score, other.score) == pytest.approx(("lost episode", 1.0, 0.5), abs=0.001)
    assert other.scores == pytest.approx(
        {"semantic": 1, "emotional": 0, "process": 0, "context": 1}, abs=0.001
    )


def test_a_session_with_no_query_asks_about_its_trouble(remembered):
    remembered.notes(
        disk="Clear /tmp when there is no space left on device.", dns="Flush the resolver cache."
    )
    assert (
        remembered.ask(session="live", goal="Build the image", trouble="No space left on device")[0] == "disk"
    )
    assert (
        remembered.ask(session="live", goal="Build the image", trouble="Could not resolve host")[0] == "dns"
    )
