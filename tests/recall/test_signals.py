import pytest

from emotrace.schemas.events import Affect

EVERYDAY = {
    "home": "I moved to Lisbon last spring.",
    "food": "Peanuts give me a terrible rash.",
    "pet": "Our beagle chewed the sofa again.",
    "job": "I teach chemistry at a secondary school.",
    "car": "The Volvo needs new brakes.",
    "tea": "The user likes green tea in the morning.",
}


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("Which city do I live in?", "home"),
        ("any allergies?", "food"),
        ("What is the dog up to?", "pet"),
        ("What is my profession?", "job"),
        ("vehicle repairs", "car"),
        ("What does the user drink?", "tea"),
    ],
)
@pytest.mark.parametrize("kind", ["note", "message"])
def test_a_few_memories_are_found_by_meaning_alone(remembered, kind, query, answer):
    for id, text in EVERYDAY.items():
        remembered.add(id, text, kind)
    assert remembered.ask(query)[0] == answer


@pytest.mark.parametrize(
    ("query", "wanted", "others"),
    [
        (
            "ORA-00942",
            "The export died with ORA-00942.",
            ["The export died with ORA-00904.", "ORA-00924 again."],
        ),
        ("why E4012?", "Checkout returned E4012.", ["Checkout returned E4021.", "Why did E4013 come back?"]),
        ("get user by id", "getUserById returns null.", ["getOrderByDate returns null.", "Get a coffee."]),
        (
            "max_pool_size",
            "Set db.max_pool_size to 40.",
            ["Set db.min_pool_size to 4.", "The pool size is max."],
        ),
        ("zoe muller", "Lunch with Zoë Müller.", ["Lunch with Joe Miller.", "Lunch with Zak Moller."]),
        ("我的猫叫什么", "我家的猫叫团子。", ["我明天去上海开会。", "今天的晚饭是饺子。"]),
        ("会議はいつ", "来週の会議は水曜日です。", ["昨日は寿司を食べました。", "妹は大阪に住んでいます。"]),
        ("过敏", "我对花生过敏，千万不要放。", ["谢谢", "嗯嗯"]),
        ("열쇠", "열쇠는 서랍에 있어요", ["좋아", "괜찮아"]),
        ("ทำงาน", "พรุ่งนี้ฉันจะไปทำงาน ที่ กรุงเทพ 9 โมง", ["ขอบคุณ", "ฉันชอบกาแฟ"]),
        (
            "promozione",
            "Ieri sono stata promossa.",
            ["Ieri sono stata al mare.", "Oggi ho comprato il pane."],
        ),
    ],
)
def test_words_find_what_meaning_blurs(remembered, query, wanted, others):
    remembered.notes(first=others[0], wanted=wanted, last=others[1])
    assert remembered.ask(query)[0] == "wanted"


@pytest.mark.parametrize("query", ["Where is the spare key hidden?", "how can a visitor unlock the door"])
def test_a_long_text_is_found_by_its_end(remembered, query):
    minutes = "The committee went over the budget, the schedule and the hiring plan once more. " * 60
    remembered.notes(
        **EVERYDAY, minutes=minutes, long=minutes + "The spare key to the door is under the flowerpot."
    )
    assert remembered.ask(query)[0] == "long"


@pytest.mark.parametrize("separator", ["\n", " "])
def test_a_long_query_is_answered_by_its_last_turn(remembered, separator):
    remembered.notes(**EVERYDAY)
    talk = ["The brakes on the Volvo squeal, and the garage wants a fortune to put new ones on the car."] * 4
    assert remembered.ask(separator.join([*talk, "Anyway, what am I allergic to?"]))[0] == "food"
    assert remembered.ask(separator.join([*talk, "Well, that is how it goes."]))[0] == "car"


def test_a_reply_is_found_by_its_question(remembered):
    talk = ["Lovely weather today.", "It really is.", "Which instrument do you play?", "Mostly the old one."]
    for turn, text in enumerate([*talk, "I must go now.", "See you soon.", "Bye."]):
        remembered.add(f"turn{turn}", text, "message")
    remembered.add("alike", "Mostly the old one.", "message", session="two")
    found = remembered.ask("instrument played")
    assert set(found[:2]) == {"turn2", "turn3"}


def test_a_name_means_the_speaker_and_not_whoever_is_addressed(remembered):
    remembered.add("by ana", "I went climbing on the coast, Ben.", "message", speaker="Ana")
    remembered.add("by ben", "I went climbing in the Alps, Ana.", "message", speaker="Ben Okafor")
    remembered.add("about ana", "Ana has a pottery class.", session="two")
    remembered.add("about cleo", "Cleo has a pottery class.", session="two")
    assert remembered.ask("Where did Ana go climbing?")[0] == "by ana"
    assert remembered.ask("where did ben go climbing")[0] == "by ben"
    assert remembered.ask("Ana's pottery class")[0] == "about ana"


@pytest.mark.parametrize(
    ("speaker", "other", "text", "query"),
    [
        ("Dr. Núñez", "Dr. Adams", "I prescribe rest.", "What did Nunez prescribe?"),
        ("Will", "Ana", "I fly on Monday.", "When will Will fly?"),
        ("小明", "小红", "我喜欢游泳。", "小明喜欢什么"),
    ],
)
def test_speakers_are_recognised_however_they_are_written(remembered, speaker, other, text, query):
    for name in (speaker, other):
        remembered.add(name, text, "message", speaker=name)
    assert remembered.ask(query)[0] == speaker


@pytest.mark.parametrize(
    ("when", "answer"),
    [
        ("in March", "march"),
        ("on 2025-06-14", "june"),
        ("on the 14th of June, 2025", "june"),
        ("in 2024", "old"),
    ],
)
def test_a_date_in_the_query_picks_the_day(remembered, when, answer):
    for id, time in {
        "old": "2024-08-02",
        "march": "2025-03-20",
        "june": "2025-06-14",
        "new": "2025-09-01",
    }.items():
        remembered.add(id, "We had dinner at the harbour.", session=id, time=time)
    assert remembered.ask(f"Where did we eat {when}?")[0] == answer


def test_a_day_that_a_memory_speaks_of_counts_too(remembered):
    remembered.add("told", "Three weeks ago I ran a race.", session="a", time="2025-06-22")
    remembered.add("other", "Three days ago I ran a race.", session="b", time="2025-06-22")
    assert remembered.ask("the race on 1 June 2025")[0] == "told"
    assert remembered.ask("the race on 19 June 2025")[0] == "other"


def test_what_a_query_rules_out_does_not_attract(remembered):
    remembered.notes(flight="Booked a flight to Oslo.", train="Booked a sleeper train to Oslo.")
    assert remembered.ask("my Oslo booking, the sleeper")[0] == "train"
    assert remembered.ask("my Oslo booking, not the sleeper")[0] == "flight"


def test_an_error_that_reads_like_an_exclusion_is_still_found(remembered):
    remembered.notes(**{name: f"TypeError: must be str, not {name}" for name in ("int", "bytes", "list")})
    assert remembered.ask("must be str, not bytes")[0] == "bytes"


def test_supplied_affect_counts_for_far_more_than_estimated(remembered):
    sad, glad = Affect(-0.8, -0.3), Affect(0.8, 0.5)
    for session, supplied in (("labelled", True), ("estimated", False)):
        remembered.add(
            f"{session} sad", "The last day at the office.", session=session, affect=sad, supplied=supplied
        )
        remembered.add(
            f"{session} glad", "The last day at the office.", session=session, affect=glad, supplied=supplied
        )
    scores = {
        hit.memory.id: hit.score for hit in remembered.rank("office", affect=sad, affect_supplied=True).hits
    }
    estimated = scores["estimated sad"] - scores["estimated glad"]
    assert 0 < estimated < (scores["labelled sad"] - scores["labelled glad"]) / 5


@pytest.mark.parametrize("strategy", ["auto", "semantic", "fused"])
@pytest.mark.parametrize("query", ["", "?!", "the", "31 February 2024, 999 years ago", "a" * 9_000, "dog"])
def test_a_score_is_the_weighted_mean_of_its_parts(remembered, strategy, query):
    remembered.add("pet", EVERYDAY["pet"], "message", speaker="Ana", time="0001-01-03")
    remembered.add("empty", "...", "message", speaker="?")
    ranking = remembered.rank(query, strategy=strategy)
    assert len(ranking.hits) == 2
    for hit in ranking.hits:
        total = sum(weight * hit.scores[name] for name, weight in ranking.weights.items())
        assert hit.score == pytest.approx(total / sum(map(abs, ranking.weights.values())), abs=1e-5)


@pytest.mark.parametrize(("name", "query"), [("सीता", "सीता को क्या पसंद है"), ("أحمد", "ماذا يحب احمد")])
def test_a_speaker_is_named_in_a_script_with_vowel_signs(remembered, name, query):
    for speaker in (name, "Bob"):
        remembered.add(speaker, "I like tea.", "message", speaker=speaker)
    assert {hit.memory.id: hit.scores["speaker"] for hit in remembered.rank(query).hits} == {
        name: 1,
        "Bob": 0,
    }
