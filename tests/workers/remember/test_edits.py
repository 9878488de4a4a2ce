import io

import pytest

from emotrace import EmotraceError
from tests.support.inspection import keys_holding
from tests.support.runs import note, session
from tests.support.tenants import Tenant

TEXTS = [
    "The spare key is under the blue pot",
    "The spare key is under the green pot",
    "The bins go out on Monday",
]


def fill(tenant):
    tenant.send(
        [event for n, text in enumerate(TEXTS) for event in session(f"day-{n}", note(text))], wait=True
    )
    return [memory["id"] for memory in tenant.memories("agent")["memories"]]


def texts(tenant):
    return sorted(memory["text"] for memory in tenant.memories("agent")["memories"])


@pytest.mark.parametrize(
    ("operation", "which", "text", "after"),
    [
        ("update", [2], "The bins go out on Friday", [*TEXTS[:2], "The bins go out on Friday"]),
        ("forget", [0, 2], "", TEXTS[1:2]),
        ("consolidate", [0, 1], "The spare key is under a pot", [TEXTS[2], "The spare key is under a pot"]),
    ],
)
def test_an_edit_can_be_restored_even_after_an_export(tenant, operation, which, text, after):
    ids = fill(tenant)
    revision = tenant.revise("agent", operation, [ids[n] for n in which], text)["revision"]
    assert texts(tenant) == sorted(after)
    assert tenant.recall("agent", after[-1], strategy="semantic")["hits"][0]["score"] > 0.99
    with Tenant(tenant.server) as other:
        other.import_(io.BytesIO(tenant.http.get("/v1/export").content))
        [listed] = other.revisions("agent")["revisions"]
        assert sorted(memory["text"] for memory in listed["before"]) == sorted(TEXTS[n] for n in which)
        other.restore("agent", revision)
        assert texts(other) == sorted(TEXTS)


def test_promoting_and_demoting_move_a_memory_in_recall(pipeline):
    fill(pipeline)
    first, second = (hit["id"] for hit in pipeline.recall("agent", "where is the spare key", k=2)["hits"])
    pipeline.revise("agent", "demote", first)
    pipeline.revise("agent", "promote", second)
    assert [hit["id"] for hit in pipeline.recall("agent", "where is the spare key", k=2)["hits"]] == [
        second,
        first,
    ]


@pytest.mark.parametrize("scope", ["memory", "session"])
def test_erasure_reaches_versions_and_the_facts_made_from_facts(tenant, scope):
    marker = f"otter of {tenant.name}"
    tenant.send(session("secret", note(f"An {marker}")), wait=True)
    secret, *others = fill(tenant)
    tenant.revise("agent", "consolidate", [secret, others[0]])
    [fact] = tenant.memories("agent", kind="fact")["memories"]
    tenant.revise("agent", "consolidate", [fact["id"], others[1]])
    assert marker in tenant.memories("agent", kind="fact")["memories"][0]["text"]
    tenant.forget("agent", wait=True, **{scope: secret if scope == "memory" else "secret"})
    assert keys_holding(tenant.redis, marker) == []
    for revision in tenant.revisions("agent")["revisions"]:
        tenant.restore("agent", revision["revision"])
    assert texts(tenant) == sorted(TEXTS)


def test_erasing_a_fact_leaves_its_sources_text_in_their_episodes(tenant):
    tenant.revise("agent", "consolidate", fill(tenant)[:2])
    [fact] = tenant.memories("agent", kind="fact")["memories"]
    tenant.forget("agent", memory=fact["id"], wait=True)
    assert texts(tenant) == TEXTS[2:]
    assert [tenant.episode("agent", f"day-{n}")["steps"][0]["text"] for n in range(3)] == TEXTS


def test_an_erased_feeling_does_not_come_back_with_a_later_memorys_version(tenant):
    tenant.send(session("secret", note("It went badly", emotion="furious")), wait=True)
    secret, following, *_ = fill(tenant)
    revision = tenant.revise("agent", "forget", following)["revision"]
    tenant.forget("agent", memory=secret, wait=True)
    tenant.restore("agent", revision)
    assert texts(tenant) == sorted(TEXTS)
    assert tenant.memories("agent", emotion_before="furious")["memories"] == []


def test_an_edit_that_cannot_be_made_is_refused(tenant):
    ids = fill(tenant)
    with pytest.raises(EmotraceError, match="one memory and its new"):
        tenant.revise("agent", "update", ids, "All at once")
    with pytest.raises(EmotraceError, match="has no message, note or fact"):
        tenant.revise("someone else", "forget", ids)
    with pytest.raises(EmotraceError, match="LLM tier is off"):
        tenant.reflect("agent")


@pytest.mark.parametrize(("operation", "text"), [("update", "Send the parcel to Elm Road"), ("forget", "")])
@pytest.mark.parametrize("ended", [True, False])
def test_old_text_does_not_come_back_through_the_episode(tenant, operation, text, ended):
    said, end = (
        {"kind": "user", "text": "Send the parcel to Quince Lane"},
        {"kind": "outcome", "outcome": "success"},
    )
    tenant.send(session("post", said, *[end] * ended), wait=True)
    [message] = tenant.memories("agent", kind="message")["memories"]
    revision = tenant.revise("agent", operation, [message["id"]], text)["revision"]
    tenant.send([end | {"subject": "agent", "session": "post", "id": "again"}], wait=True)
    [episode] = tenant.recall("agent", "Quince Lane", kind="episode")["hits"]
    assert "Quince" not in "".join(texts(tenant)) and text in episode["text"]
    tenant.restore("agent", revision)
    assert "Quince" in tenant.memories("agent", kind="episode")["memories"][0]["text"]


def test_mood_and_contradictions_follow_a_correction(tenant):
    love, hate = (
        "I love working at the bakery, it makes me happy.",
        "I hate working at the bakery, it makes me miserable.",
    )
    tenant.send(session("talk", note(love), note(hate), note("Tea.")), wait=True)
    before = tenant.subject("agent")
    assert len(before["contradictions"]) == 1
    second = tenant.memories("agent")["memories"][1]["id"]
    revision = tenant.revise("agent", "update", [second], "I adore the bakery, it makes me so glad.")[
        "revision"
    ]
    after = tenant.subject("agent")
    assert after["contradictions"] == [] and after["mood"]["valence"] > before["mood"]["valence"] + 0.05
    tenant.restore("agent", revision)
    assert tenant.subject("agent") == before
