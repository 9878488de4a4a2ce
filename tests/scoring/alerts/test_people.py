"""Model-written dialogues with booking and shopping bots. Turns alternate, and the person's is first."""

import pytest

from benchmarks.people import readings
from tests.scoring.alerts.sessions import agent, alerts, follow, user
from tests.shared import shared_file


def talk(*turns):
    return [(agent if index % 2 else user)(text) for index, text in enumerate(turns)]


def last_reading(*turns):
    return follow(talk(*turns))[0].reading


@pytest.mark.parametrize(
    ("turns", "state", "cause"),
    [
        (["A table on Tuesday", "Booked for Thursday.", "no, I said Tuesday"], "confused", "correction"),
        (["Two to Leeds", "Please confirm: two to York.", "No, to Leeds"], "confused", "correction"),
        (["Blue socks", "Added red socks.", "Those are the wrong colour"], "confused", "correction"),
        (
            ["How do I return these shoes?", "We sell many shoes.", "I want to return my shoes"],
            "confused",
            "rephrased_request",
        ),
        (["Where is my parcel?", "We ship daily.", "where is my parcel?"], "frustrated", "repeated_request"),
        (["A train on Friday", "One leaves on Saturday.", "No, Friday."], "confused", "correction"),
        (["Book Tuesday", "Booked for Monday", "Tuesday, not Monday!"], "confused", "correction"),
        (["A table at 7", "It is booked for 9.", "Sorry, but I wanted 7"], "confused", "correction"),
        (["Reset it", "See our plans.", "that does n't answer my question ."], "confused", "correction"),
        (["Reset it", "Try the link.", "I already tried that"], "confused", "correction"),
        (
            ["What's the postcode?", "It is a nice park.", "And the postcode?"],
            "confused",
            "rephrased_request",
        ),
        (["refund", "I can help with orders.", "refund"], "frustrated", "repeated_request"),
        (
            ["Thai", "No places were found.", "Greek", "Nothing matches that.", "Any"],
            "frustrated",
            "refusals",
        ),
        (["A latte", "Sorry, what?", "Coffee", "Could you repeat that?", "Tea"], "frustrated", "refusals"),
        (["A room", "Sorry, we have no rooms.", "Are you sure?"], "confused", "insistence"),
        (["Cancel it", "Here is our menu.", "Let me talk to a real person"], "confused", "insistence"),
        (["A taxi", "Where to?", "Mill Road", "Where to?", "The mill"], "confused", "asked_again"),
        (
            ["At 7", "Sorry, that time is not available.", "At 8?", "I couldn't book that.", "Then 9"],
            "frustrated",
            "refusals",
        ),
    ],
)
def test_an_unhappy_turn_is_read_from_behaviour(turns, state, cause):
    reading = last_reading(*turns)
    assert (reading.state, cause in reading.cause) == (state, True)


@pytest.mark.parametrize(
    "turns",
    [
        ["A table for two", "Booked. Anything else?", "No, that's all"],
        ["A hotel", "Do you need parking?", "No, I don't have a car"],
        ["A table at 7", "Sorry, that time is not available.", "How about 8?"],
        ["The weather in Paris today", "Sunny.", "The weather in Rome today"],
        ["An Italian restaurant", "Which area?", "An Italian restaurant in the city centre"],
        ["Book the early train", "Shall I book the early train?", "Yes, book the early train"],
        ["Yes, that is right.", "And two seats?", "Yes, that is right."],
        ["A comedy", "I can't wait to suggest one!", "Go on", "I can't believe how good Big is.", "Nice"],
        ["A train to Ely", "There are five. Shall I book one?", "No, I just need the travel time"],
        ["Book it", "Booked. Have a nice day.", "No, thank you. Goodbye"],
        ["The number of the hotel?", "It is 4567.", "And the number of the museum?"],
        ["A hotel", "How many people?", "2", "How many nights?", "2"],
        ["Read the list", "Milk.", "next", "Eggs.", "next"],
        ["A film", "Have you seen Big?", "No, not yet. I really want to see it"],
        ["Milk", "Added. Anything else?", "Eggs", "Added. Anything else?", "Bread"],
    ],
)
def test_a_calm_dialogue_stays_calm(turns):
    assert {seen.reading.state for seen in follow(talk(*turns))[1]} == {"confident"}


def test_three_unhappy_turns_escalate_and_polite_thanks_for_a_refusal_do_not_clear_it():
    turns = [
        *("A table on Tuesday", "Booked for Thursday.", "No, I said Tuesday", "Sorry, I can't change it."),
        *("Please try again", "Unfortunately that day is full.", "Thanks, but is there any other way?"),
    ]
    assert alerts(talk(*turns[:5]), "escalate") == []
    assert [(alert.position, alert.cleared) for alert in alerts(talk(*turns), "escalate")] == [(6, None)]
    happy = talk(*turns, "A table has come free, and is yours.", "Perfect, thank you")
    assert alerts(happy, "escalate")[0].cleared == "s.8"


def test_a_parents_prompts_to_a_sub_agent_are_not_a_persons():
    steps = talk(*["Look again, it still fails.", "Looking."] * 2, "Look again, it still fails.")
    assert alerts(steps, "escalate")
    assert alerts([step | {"thread": "worker"} for step in steps], "escalate") == []


def test_labelled_unhappy_turns_are_read_and_calm_talk_is_not():
    for file in ("runs/airline.jsonl.gz", "recall/locomo.events.jsonl", "recall/beam.events.jsonl.gz"):
        shared_file(file)
    shares = {name: row["or confused"] / row["turns"] for name, row in readings().items()}
    assert all(share > 0.7 if "unhappy" in name else share < 0.06 for name, share in shares.items())
    assert max(shares["LoCoMo"], shares["BEAM"]) < 0.02
