"""What a recall gives for the kinds of history that users have complained of."""

import json

import pytest

from emotrace import EmotraceError
from tests.shared import shared_file

FILLER = "There are several things to weigh here, among them timing, comfort and the wider setting. " * 9


def say(client, subject, *texts, kind="user", **fields):
    client.send(
        [{"subject": subject, "session": "s", "kind": kind, "text": t} | fields for t in texts], wait=True
    )


def texts(answer):
    return [hit["text"] for hit in answer["hits"]]


def test_the_reported_cases(tenant):
    cases = [json.loads(line) for line in shared_file("recall/reported.cases.jsonl").read_text().splitlines()]
    wrong = []
    for case in cases:
        tenant.send([event | {"subject": case["subject"]} for event in case["events"]], wait=True)
        found = [hit["event"] for hit in tenant.recall(case["subject"], **case["request"])["hits"]]
        right = found[0] == case.get("first", found[0]) and set(case.get("among", ())) <= set(found)
        wrong += [] if right and set(case.get("absent", ())).isdisjoint(found) else [(case["subject"], found)]
    assert len(cases) == 12 and wrong == []


@pytest.fixture
def chat(remembered):
    turns = [
        ("rule", "Always give me the cost when you suggest a trip.", "Understood."),
        ("taste", "I prefer trains to planes.", "Trains and planes both suit a trip to Vienna. " + FILLER),
        ("budget", "My budget for Vienna is 900 euros.", "A budget for Vienna should cover a lot. " + FILLER),
        ("hotel", "Where could I stay?", "For a hotel in Vienna, try the Pension Nossek. " + FILLER),
        ("book", "Book it, please.", "Done. Your booking reference is QX47B."),
    ]
    for id, asked, answered in turns:
        remembered.add(id, asked, "message", role="user")
        remembered.add(f"{id} answer", answered, "message", role="agent")
    return remembered


def test_a_user_is_heard_among_an_assistants_long_answers(chat):
    assert chat.ask("What is my budget for Vienna?")[0] == "budget"
    assert set(chat.ask("Can you plan a journey to Prague?")[:2]) == {"rule", "taste"}


def test_what_the_assistant_said_is_still_found(chat):
    assert chat.ask("Which hotel did you recommend?")[0] == "hotel answer"
    assert chat.ask("What is my booking reference?")[0] == "book answer"


def test_a_figure_given_anew_in_passing_comes_first(remembered):
    remembered.add("old", "My reading list has 14 novels on it, so where do I start?", "message")
    remembered.add("new", "Any tips? The reading list has grown, it is 22 novels by now.", "message")
    assert remembered.ask("How many novels are on my reading list?")[0] == "new"
    assert remembered.ask("How many novels were on my reading list at first?")[0] == "old"


def test_copies_and_paraphrases_leave_room_for_the_rest(remembered):
    remembered.add("other", "On Sundays I go rowing.")
    for number in range(150):
        remembered.add(
            str(number), ["I enjoy cycling.", "i enjoy cycling", "I really enjoy cycling!"][number % 3]
        )
    assert remembered.ask("Which sports do I enjoy?")[1] == "other"
    assert "other" not in remembered.ask("How often did I say that I enjoy cycling?")


@pytest.mark.parametrize(
    "asked", ["When is my visa interview?", "when is the visa interview", "Hi. When is my visa interview?"]
)
def test_the_users_own_question_is_not_its_answer(remembered, asked):
    remembered.add(
        "fact", "The embassy wants to see me about the visa on 4 May.", "message", "a", role="user"
    )
    remembered.add("aside", "The kettle is broken.", "message", "b", role="user")
    remembered.add("own", asked, "message", "b", role="user")
    hits = remembered.rank(asked if "Hi" in asked else "When is my visa interview?").hits
    assert [hit.memory.id for hit in hits] == ["fact", "aside", "own"] and hits[-1].relevance == 0


@pytest.mark.parametrize(
    ("when", "answer"),
    [
        ("in the past 5 days", "swim"),
        ("over the last two weeks", "swim"),
        ("in the last 48 hours", "swim"),
        ("since June", "swim"),
        ("in January 2025", "ski"),
        ("in 2019", "run"),
    ],
)
def test_a_named_period_outweighs_closer_words(remembered, when, answer):
    remembered.add("ski", "We went skiing for a workout.", session="a", time="2025-01-20")
    remembered.add("run", "For exercise I did a long run.", session="b", time="2026-01-20")
    remembered.add("swim", "I swam laps at the gym.", session="c", time="2026-06-14")
    remembered.add("now", "The tap drips.", session="d", time="2026-06-15")
    assert remembered.ask(f"What exercise did I do {when}?")[0] == answer


def test_metadata_filters_recall_listing_and_context(client, subject):
    tags = {"a": {"team": "red", "n": 1}, "b": {"team": "red", "n": True}, "c": {"n": "1", "at": {"x": [1]}}}
    for name, metadata in tags.items():
        say(client, subject, f"Plan {name}.", metadata=metadata)
    say(client, subject, "Plan d.")
    for wanted, names in [
        ({"team": "red"}, "ab"),
        ({"n": 1.0}, "a"),
        ({"at": {"x": [1]}}, "c"),
        ({"no": None}, ""),
    ]:
        expected = [f"Plan {name}." for name in names]
        assert sorted(texts(client.recall(subject, "plan", where={"metadata": wanted}))) == expected
        assert [
            memory["text"] for memory in client.memories(subject, metadata=wanted)["memories"]
        ] == expected
        block = client.context(subject, "plan", where={"metadata": wanted})["text"]
        assert [name for name in "abcd" if f"Plan {name}." in block] == list(names)
    assert len(client.memories(subject, metadata=["team:red"])["memories"]) == 2
    with pytest.raises(EmotraceError, match="KEY:TEXT"):
        client.memories(subject, metadata=["team"])


@pytest.mark.parametrize("strategy", ["auto", "semantic"])
def test_relevance_tells_an_answer_from_the_best_of_nothing(client, subject, strategy):
    say(
        client,
        subject,
        "Our cat is called Miso.",
        "The rent is due on Friday.",
        "I teach maths.",
        kind="note",
    )

    def ask(query):
        return client.recall(subject, query, min_relevance=0.3, strategy=strategy)

    assert texts(ask("What is the cat called?")) == ["Our cat is called Miso."]
    assert texts(ask("What is my blood type?")) == []
    assert client.context(subject, "What is my blood type?", min_relevance=0.3)["memories"] == []


@pytest.mark.parametrize(
    ("question", "mention", "answer"),
    [
        ("Why did I sell the boat?", "I sold the boat in June.", "I sold the boat because mooring got dear."),
        ("How much was the new fridge?", "The new fridge hums at night.", "The new fridge was $640."),
        ("Who tuned the piano?", "The piano was tuned at last.", "The piano was tuned by Edda."),
    ],
)
def test_a_turn_that_only_mentions_the_matter_is_less_relevant(client, subject, question, mention, answer):
    found = []
    for name, text in ((f"{subject}-a", mention), (f"{subject}-b", answer)):
        say(client, name, "The ferry was late.", text, "I teach maths.")
        best = client.recall(name, question)["hits"][0]
        assert best["text"] == text
        found.append(best["relevance"])
    assert found[0] < found[1] > 0.5


def test_rerank_is_a_part_of_the_score(client, subject):
    say(
        client,
        subject,
        "Berlin is well liked by people who live abroad.",
        "Berlin has 3.7 million inhabitants.",
    )
    best, other = client.recall(subject, "How many people live in Berlin?", rerank=True)["hits"]
    assert "million" in best["text"] and best["scores"]["rerank"] > other["scores"]["rerank"]
    with pytest.raises(EmotraceError, match="works with the strategy auto"):
        client.recall(subject, "Berlin", rerank=True, strategy="vivid")
