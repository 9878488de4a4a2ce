import io
import random

import pytest

from emotrace import EmotraceError
from emotrace.recall.index.subject import SubjectIndex
from emotrace.workers.remember.validity import mark_update
from tests.recall.changed_facts import ADDITIONS, CHANGES
from tests.recall.memories import Remembered
from tests.support.tenants import Tenant

HOMES = {
    "lyon": ("2023-02-01", "I live in Lyon."),
    "tea": ("2023-06-01", "I like green tea."),
    "oslo": ("2024-03-01", "I have just moved to Oslo."),
    "riga": ("2025-05-01", "We relocated to Riga."),
    "rain": ("2025-07-01", "It rained all weekend."),
}


def told(minilm, *texts, **fields):
    remembered = Remembered(minilm)
    for number, text in enumerate(texts):
        remembered.add(
            str(number), text, time=f"202{number}-06-01", **{k: v[number] for k, v in fields.items()}
        )
    memories = list(remembered.index)
    for memory in memories:
        mark_update(memory)
    index = SubjectIndex(minilm.dimensions)
    index.put(memories)
    return index


def test_clear_changes_supersede_and_additions_do_not(minilm):
    missed = [pair for pair in CHANGES if "0" not in told(minilm, *pair).ends]
    assert missed == [("Our message queue is RabbitMQ.", "We migrated to Kafka.")]
    assert [pair for pair in ADDITIONS if told(minilm, *pair).ends] == []


@pytest.mark.parametrize("fields", [{"speaker": ["Ana", "Ben"]}, {"role": ["user", "agent"]}])
def test_only_the_same_person_changes_a_fact(minilm, fields):
    assert told(minilm, "I live in Lyon.", "I have moved to Oslo.", **fields).ends == {}


def test_validity_does_not_depend_on_the_order_of_arrival_or_of_reading(minilm):
    whole = told(minilm, "I live in Lyon.", "I live in Lyon!", "I moved to Oslo.", "Tea.", "I moved to Riga.")
    assert {id: end.successor for id, end in whole.ends.items()} == {"0": "2", "1": "2", "2": "4"}
    chance = random.Random(0)
    for _ in range(20):
        index, memories = SubjectIndex(minilm.dimensions), list(whole)
        for memory in chance.choices(memories, k=6) + chance.sample(memories, len(memories)):
            index.remove([memory.id] * chance.randrange(2))
            assert all(end.successor in index.rows for end in index.ends.values())
            index.put([memory])
        assert index.ends == whole.ends


@pytest.fixture
def homes(tenant):
    events = [
        {"subject": "ana", "session": id, "id": id, "kind": "user", "time": time, "text": text}
        for id, (time, text) in HOMES.items()
    ]
    tenant.send(events, wait=True)
    return tenant


def stored(client, **where):
    return {m["event"]: m for m in client.memories("ana", kind=["message", "fact"], **where)["memories"]}


def first(client, query, **options):
    return client.recall("ana", query, **options)["hits"][0]["event"]


def test_a_question_gets_the_value_of_the_time_that_it_asks_about(homes):
    expected = {
        "Where do I live?": "riga",
        "Where did I live before?": "oslo",
        "Where did I live before Oslo?": "lyon",
        "Where did I live at first?": "lyon",
        "Where did I live in June 2024?": "oslo",
    }
    assert {query: first(homes, query) for query in expected} == expected
    assert first(homes, "Where do I live?", where={"as_of": "2023-12-31"}) == "lyon"
    assert set(stored(homes, as_of="2024-03-01")) == {"tea", "oslo"}
    memories = stored(homes)
    assert memories["lyon"]["superseded_by"] == memories["oslo"]["id"]
    assert memories["lyon"]["valid_until"] == memories["oslo"]["valid_from"] == memories["oslo"]["time"]
    assert memories["riga"]["valid_until"] is memories["tea"]["superseded_by"] is None


def test_the_context_block_marks_an_old_value_and_gives_the_present_one(homes):
    text = homes.context("ana", "Where did I live at first?", k=1, session="new")["text"]
    riga, lyon = (line for line in text.splitlines() if line.startswith("{"))
    assert "Riga" in riga and "superseded" not in riga
    assert "Lyon" in lyon and '"superseded_on": "2024-03-01"' in lyon


def test_erasing_or_correcting_a_change_makes_the_old_value_hold_again(homes):
    homes.forget("ana", session="riga", wait=True)
    assert first(homes, "Where do I live?") == "oslo"
    homes.revise("ana", "update", [stored(homes)["oslo"]["id"]], "I had a holiday in Oslo.")
    assert stored(homes)["lyon"]["valid_until"] is None


def edit(client, operation, *events, **fields):
    body = {"subject": "ana", "operation": operation, "memories": [stored(client)[e]["id"] for e in events]}
    answer = client.http.post("/v1/revisions", json=body | fields)
    assert answer.status_code == 200, answer.text
    return answer.json()["revision"]


def test_an_edit_supersedes_and_outlasts_an_export_and_can_be_restored(homes):
    revision = edit(homes, "supersede", "tea", text="Only cocoa will do.", valid_from="2025-01-01")
    with Tenant(homes.server) as other:
        other.import_(io.BytesIO(homes.http.get("/v1/export").content))
        assert other.recall("ana", "What tea do I like?")["hits"][0]["text"] == "Only cocoa will do."
        assert stored(other)["tea"]["valid_until"].startswith("2025-01-01")
        other.restore("ana", revision)
        assert set(stored(other)) == set(HOMES) and stored(other)["tea"]["valid_until"] is None


def test_an_edit_overrules_the_text(homes):
    edit(homes, "set_validity", "oslo")
    edit(homes, "set_validity", "rain", valid_until="2025-07-02")
    edit(homes, "supersede", "tea", "riga")
    assert set(stored(homes, as_of="2025-08-01")) == {"oslo", "riga"}
    homes.forget("ana", memory=stored(homes)["riga"]["id"], wait=True)
    assert stored(homes)["tea"]["superseded_by"] is None
    with pytest.raises(EmotraceError, match="and then the new one"):
        homes.revise("ana", "supersede", [stored(homes)["tea"]["id"]])


@pytest.mark.parametrize(
    "query",
    [
        "Which entry shows the crew stacking wet books on tarps outside the flooded library?",
        "Who stacks tarps outside the library?",
    ],
)
def test_a_query_that_describes_one_memory_gets_it_and_not_a_later_one(minilm, query):
    remembered = Remembered(minilm)
    remembered.notes(
        described="The crew stack wet books on tarps outside the flooded library.",
        later="The flooded library is empty now.",
    )
    assert remembered.ask(query)[0] == "described"
