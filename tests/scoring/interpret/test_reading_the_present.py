import re
from datetime import UTC, datetime, timedelta

import pytest

from emotrace import Client
from emotrace.models.tone import OnFirstUse

LET_DOWNS = [
    "Priya cancelled our dinner an hour before. I was really disappointed.",
    "Priya never showed up on Saturday and I waited all evening.",
]
REPAIR = [
    "Priya apologised and took me out to make up for it. It was lovely.",
    "Priya has kept every promise since, and I'm so glad.",
]
RELAPSE = "Priya bailed on me yet again. I feel so let down."
ASIDES = ["My tomatoes are thriving, I'm delighted!", "The printer jammed and I'm furious."]
CHESS = [
    "I lost every game at chess club and felt so stupid.",
    "Chess club was humiliating again, they laughed at my opening.",
]
PRESENT = "Priya wants to move our plans. It's fine."


@pytest.fixture
def tell(client, subject):
    """Sends a history, a session and a week for each turn; a turn is a text or an event's fields."""

    def send(*turns, start=datetime(2026, 3, 2, tzinfo=UTC), to=client, subject=subject):
        events = [
            {"subject": subject, "id": f"e{n}", "session": f"s{n}", "kind": "user"}
            | {"time": (start + timedelta(weeks=n)).isoformat()}
            | ({"text": turn} if isinstance(turn, str) else turn)
            for n, turn in enumerate(turns)
        ]
        assert to.send(events, wait=True)["accepted"] == len(events)

    return send


def texts(answer):
    return [memory["text"] for memory in answer["evidence"]]


def assert_abstains(answer):
    assert (answer["reading"], answer["affect"], answer["confidence"], answer["evidence"]) == (
        None,
        None,
        0,
        [],
    )
    assert answer["explanation"].startswith("Insufficient evidence")


def test_repeated_let_downs_unmask_its_fine(client, subject, tell):
    tell(*LET_DOWNS, *ASIDES)
    answer = client.interpret(subject, PRESENT)
    assert answer["affect"]["valence"] < 0
    assert 0 < answer["confidence"] <= 1
    assert texts(answer) == LET_DOWNS[::-1]
    assert {"id", "kind", "event", "session", "time", "text", "state", "affect"} <= answer["evidence"][
        0
    ].keys()


def test_a_repair_that_held_outweighs_the_let_downs_before_it(client, subject, tell):
    tell(*LET_DOWNS, *REPAIR, *ASIDES)
    answer = client.interpret(subject, PRESENT)
    assert answer["reading"] == "relieved"
    assert answer["affect"]["valence"] > 0
    assert set(texts(answer)[:2]) == set(REPAIR)


def test_a_repair_that_did_not_hold_reads_as_a_let_down(client, subject, tell):
    tell(LET_DOWNS[0], *REPAIR, RELAPSE, *ASIDES)
    answer = client.interpret(subject, PRESENT)
    assert answer["affect"]["valence"] < 0
    assert texts(answer)[0] == RELAPSE
    assert "did not hold" in answer["explanation"]


def test_the_explanation_quotes_the_evidence_in_order_and_nothing_else(client, subject, tell):
    tell(ASIDES[0], *LET_DOWNS, ASIDES[1])
    explanation = client.interpret(subject, PRESENT)["explanation"]
    assert re.findall(r"On (\S+): “(.*?)”", explanation) == [
        ("2026-03-09", LET_DOWNS[0]),
        ("2026-03-16", LET_DOWNS[1]),
    ]


@pytest.mark.parametrize(
    ("history", "text"),
    [
        pytest.param([], PRESENT, id="unknown subject"),
        pytest.param(LET_DOWNS, "", id="no text and a new session"),
        pytest.param(LET_DOWNS, "Marcus cancelled our dinner. It's fine.", id="another person"),
        pytest.param(
            [text.replace("Priya", "My brother") for text in LET_DOWNS],
            "My sister cancelled our dinner. It's fine.",
            id="another relation",
        ),
        pytest.param(
            ["My visa is delayed again and I'm desperate.", "The embassy lost my visa papers. I'm furious."],
            "The sofa is delayed. It's fine.",
            id="another matter",
        ),
        pytest.param(
            [text.replace("Priya", "My sister's landlord") for text in LET_DOWNS],
            "My landlord wants to move our plans. It's fine.",
            id="somebody else's relation",
        ),
        pytest.param(
            CHESS, "The fire brigade is holding a club night at the library. It's fine.", id="a shared word"
        ),
        pytest.param(
            ["Priya lives in Leeds.", "Remind me to ring Priya.", *ASIDES], PRESENT, id="only facts"
        ),
        pytest.param(
            [{"kind": "agent", "text": text} for text in LET_DOWNS], PRESENT, id="the agent's words"
        ),
    ],
)
def test_it_abstains_without_evidence(client, subject, tell, history, text):
    tell(*history)
    assert_abstains(client.interpret(subject, text, session="new"))


def test_a_name_and_its_relation_are_one_person(client, subject, tell):
    tell("My sister Priya lives in Leeds.", *LET_DOWNS)
    assert set(texts(client.interpret(subject, "My sister can't make it. It's fine."))) == set(LET_DOWNS)


def test_a_turn_that_names_no_matter_takes_it_from_its_session(client, subject, tell):
    garden = ["The garden is in full bloom and I love it.", "A wonderful day planting roses in the garden."]
    tell(
        *LET_DOWNS,
        *garden,
        {"session": "plans", "text": "Priya just texted about Friday."},
        {"session": "plans", "kind": "agent", "text": "How do you feel about that?"},
        {"session": "outdoors", "text": "I'm going out to the garden."},
    )
    assert set(texts(client.interpret(subject, "It's fine.", session="plans"))) == set(LET_DOWNS)
    assert set(texts(client.interpret(subject, "It's fine.", session="outdoors"))) == set(garden)
    assert set(texts(client.interpret(subject, "It's fine."))) == set(garden)
    assert set(texts(client.interpret(subject, "It's fine.", session="new"))) == set(garden)


def test_a_bare_turn_does_not_borrow_the_history_of_a_look_alike(client, subject, tell):
    tell(
        *CHESS,
        {"session": "golf", "text": "My neighbour is selling a golf club and a trolley."},
        {"session": "chess", "text": "Chess club is tonight."},
    )
    assert_abstains(client.interpret(subject, "It's fine.", session="golf"))
    assert set(CHESS) <= set(texts(client.interpret(subject, "It's fine.", session="chess")))


def test_the_same_words_about_somebody_else_are_no_evidence(client, subject, tell):
    tell(*REPAIR, *(text.replace("Priya", "Marcus") for text in LET_DOWNS))
    answer = client.interpret(subject, PRESENT)
    assert answer["affect"]["valence"] > 0
    assert set(texts(answer)) == set(REPAIR)


def test_a_let_down_that_names_no_feeling_is_read(client, subject, tell):
    tell(
        "Greg took my name off the slides and showed them to the board as his own work.",
        ASIDES[0],
        "Greg got the bonus for my model. I sat in the car park for an hour before I could drive.",
    )
    assert client.interpret(subject, "Greg is presenting on Monday. Good for him.")["affect"]["valence"] < 0


def test_outspoken_joy_is_not_taken_for_a_mask(client, subject, tell):
    tell(*LET_DOWNS)
    assert_abstains(client.interpret(subject, "Priya came and it was amazing, I'm so happy and excited!"))


@pytest.mark.parametrize(("embedder", "has_tone"), [("minilm", False), ("fast", True)])
def test_plain_cases_are_read_with_the_fast_embedder_and_without_the_tone_model(
    start, tell, subject, tmp_path, monkeypatch, embedder, has_tone
):
    if not has_tone:
        monkeypatch.setattr("emotrace.server.routes.interpreting._tone_model", OnFirstUse(str(tmp_path)))
    with start(embedder=embedder) as server, Client(server.url) as client:
        tell(*LET_DOWNS, *ASIDES, to=client)
        tell(*LET_DOWNS, *REPAIR, to=client, subject="repaired")
        assert client.interpret(subject, PRESENT)["affect"]["valence"] < 0
        assert client.interpret("repaired", PRESENT)["affect"]["valence"] > 0
        assert_abstains(client.interpret(subject, PRESENT.replace("Priya", "Marcus")))


def test_a_change_of_subject_does_not_hide_the_matter(client, subject, tell):
    tell(*CHESS, *ASIDES)
    answer = client.interpret(subject, "Chess club is tonight. It's fine. When should I water tomatoes?")
    assert set(texts(answer)) == set(CHESS)


def test_a_present_turn_that_was_already_sent_is_no_evidence_for_itself(client, subject, tell):
    tell(*LET_DOWNS, {"session": "now", "text": RELAPSE})
    assert set(texts(client.interpret(subject, RELAPSE, session="now"))) == set(LET_DOWNS)


def test_one_labelled_turn_is_enough_and_one_estimated_turn_is_not(client, subject, tell):
    tell(LET_DOWNS[0])
    tell(
        {"kind": "note", "text": "Priya rang about dinner.", "emotion": "hurt"}, subject=f"{subject} labelled"
    )
    assert_abstains(client.interpret(subject, PRESENT))
    answer = client.interpret(f"{subject} labelled", PRESENT)
    assert answer["affect"]["valence"] < 0
    assert [memory["kind"] for memory in answer["evidence"]] == ["note"]


def test_a_label_overrides_the_words(client, subject, tell):
    tell(*({"text": text, "affect": {"valence": -0.7}} for text in REPAIR))
    assert client.interpret(subject, PRESENT)["affect"]["valence"] < 0


def test_age_counts_from_the_subjects_latest_event(client, subject, tell):
    history = [*LET_DOWNS, RELAPSE, "Priya forgot my birthday and it hurt."]
    tell(*history)
    tell(*history, start=datetime(2011, 3, 7, tzinfo=UTC), subject=f"{subject} long ago")
    tell(*history, {"text": ASIDES[0], "time": "2026-12-01"}, subject=f"{subject} since")
    fresh, long_ago, stale = (
        client.interpret(name, PRESENT)["confidence"]
        for name in (subject, f"{subject} long ago", f"{subject} since")
    )
    assert fresh == long_ago > stale > 0


def test_the_end_of_a_long_story_is_found_behind_many_closer_turns(client, subject, tell):
    tell(*[f"Priya moved our plans and I'm upset, time {n}." for n in range(40)], *REPAIR, *ASIDES * 30)
    assert client.interpret(subject, PRESENT)["affect"]["valence"] > 0


def test_erased_turns_are_no_longer_evidence(client, subject, tell):
    tell(LET_DOWNS[0], *REPAIR, RELAPSE)
    client.forget(subject, memory=client.interpret(subject, PRESENT)["evidence"][0]["id"], wait=True)
    answer = client.interpret(subject, PRESENT)
    assert answer["affect"]["valence"] > 0
    assert RELAPSE not in answer["explanation"]


def test_it_abstains_once_the_emotional_space_is_off(tenant, subject, tell):
    tell(*LET_DOWNS, to=tenant)
    assert tenant.interpret(subject, PRESENT)["reading"]
    tenant.update_settings(emotional=False)
    assert_abstains(tenant.interpret(subject, PRESENT))


@pytest.mark.parametrize(
    "text", ["?!", "🙂", "東京の件は大丈夫です", "Priya " * 5000, "İ ǅ ß\x00"], ids=range(5)
)
def test_odd_text_gets_an_answer(server, subject, tell, text):
    tell(*LET_DOWNS, text)
    response = server.http.post("/v1/interpret", json={"subject": subject, "text": text})
    assert response.status_code == 200
    assert response.json().keys() == {"reading", "affect", "confidence", "evidence", "explanation"}


def test_a_request_without_text_is_refused_by_name(server, subject):
    response = server.http.post("/v1/interpret", json={"subject": subject})
    assert response.status_code == 422
    assert "text" in response.json()["error"]
