from itertools import pairwise
from math import exp

from pytest import approx

from tests.scoring.affect.diary import note, says


def test_forgetting_follows_a_power_law(diary):
    ages = (1, 10, 100, 1_000)
    diary.write(*(note(str(age), f"Entry {age}.", 0.0, -1.0, day=-age) for age in ages), note("now", "Now."))
    left = [diary.memories()[str(age)]["strength"] for age in ages]
    # Ten times the age costs the same share each time, where an exponential would cost ever more.
    assert [later / earlier for earlier, later in pairwise(left)] == approx([10**-0.5] * 3, abs=0.01)


def test_an_arousing_memory_outlasts_a_calm_one_and_never_fades_out(diary):
    diary.write(
        note("crash", "The drive to Leeds.", 0.0, 0.9),
        note("calm", "The drive to Leeds.", 0.0, -0.6),
        note("now", "Ten years on.", 0.0, day=3_650),
    )
    hits = diary.recall("drive to Leeds", strategy="mood", affect={"arousal": 0.15})
    assert list(hits)[:2] == ["crash", "calm"]
    assert hits["crash"]["scores"]["strength"] == approx(0.1)
    assert hits["calm"]["scores"]["strength"] < 0.01


def test_spaced_use_keeps_a_memory_better_than_as_much_use_at_once(diary):
    diary.write(note("spaced", "The gate code is 4417.", 0.0), note("massed", "The boat is in bay 12.", 0.0))
    for day in (2, 4, 6):
        diary.write(note(f"day {day}", "Another day.", 0.0, day=day))
        diary.confirm("gate code", "spaced")
    for _ in range(3):
        diary.confirm("boat", "massed")
    diary.write(note("now", "A month on.", 0.0, day=30))
    spaced, massed = (diary.memories()[event] for event in ("spaced", "massed"))
    assert spaced["uses"] == massed["uses"] == 3
    assert spaced["strength"] > 1.3 * massed["strength"]
    assert spaced["vividness"] > 10 * massed["vividness"]


def test_recall_alone_changes_no_memory(diary):
    diary.write(note("code", "The gate code is 4417."))
    before = diary.memories()
    diary.recall("gate code")
    diary.write()
    assert diary.memories() == before


def test_vivid_scores_by_the_published_formula(diary):
    diary.write(
        note("wedding", "Dinner with Tom.", 0.8, 0.4, importance=0.9),
        note("routine", "Dinner with Tom.", 0.8, 0.4, importance=0.1),
        note("now", "Paid the rent.", 0.0, day=3),
    )
    hits = diary.recall("dinner with Tom", strategy="vivid", affect={"valence": 0.5})
    assert list(hits)[:2] == ["wedding", "routine"]
    cosine = diary.cosine("dinner with Tom", "wedding")
    expected = 0.45 * cosine + 0.20 * 0.9 * exp(-3 / 3) + 0.20 * (1 + 0.8 * 0.5) / 2 + 0.15 * 0.5 ** (3 / 5)
    assert hits["wedding"]["score"] == approx(expected, abs=1e-4)


def test_what_gloom_adds_to_a_gloomy_memory_is_capped_and_fades(diary):
    diary.write(
        note("old", "A loss.", -1.0), note("new", "A loss.", -1.0, day=90), note("joy", "A win.", 1.0)
    )

    def congruence(valence, event):
        return diary.recall("life", strategy="vivid", affect={"valence": valence})[event]["scores"][
            "congruence"
        ]

    assert congruence(1, "joy") == approx(1)
    assert congruence(-1, "new") == approx(0.75)
    assert congruence(-1, "old") == approx(0.5, abs=0.01)


def test_the_mood_strategy_recalls_what_was_felt_in_the_subjects_present_mood(diary):
    def spell(name, valence):
        return [note(f"{name} {n}", f"Chore {n}.", valence) for n in range(12)]

    diary.write(*spell("low", -0.8), note("sad", "The walk by the river.", -0.8))
    diary.write(*spell("high", 0.8), note("glad", "The walk by the river.", 0.8))
    assert next(iter(diary.recall("river walk", strategy="mood"))) == "glad"
    diary.write(*spell("low again", -0.8))
    assert next(iter(diary.recall("river walk", strategy="mood"))) == "sad"


def test_a_confirmed_memory_drifts_toward_its_query_ever_more_slowly(diary):
    diary.write(note("key", "The spare key is under the blue flowerpot."), note("tax", "Tax is due in May."))
    query = "where did I leave the spare key"
    cosines, unrelated = [diary.cosine(query, "key")], diary.cosine(query, "tax")
    for _ in range(2):
        for _ in range(6):
            diary.confirm(query, "key", "tax")
        cosines.append(diary.cosine(query, "key"))
    assert 0.08 > cosines[1] - cosines[0] > cosines[2] - cosines[1] > 0.005
    assert diary.cosine(query, "tax") == unrelated
    assert diary.memories()["key"]["text"] == "The spare key is under the blue flowerpot."


def test_affect_is_reconsolidated_only_by_a_surprise_just_after_recall(diary):
    def exam():
        return diary.memories()["exam"]

    diary.write(note("exam", "I failed the driving test.", -0.8))
    diary.write(note("unprompted", "I laugh about the driving test now.", 0.7))
    diary.confirm("driving test", "exam")
    diary.write(note("expected", "The driving test still stings.", -0.7))
    diary.confirm("driving test", "exam")
    diary.write(says("estimated", "That driving test was hilarious, I love that story!"))
    assert (exam()["affect"]["valence"], exam()["first_affect"]) == (-0.8, None)
    diary.confirm("driving test", "exam")
    diary.write(
        note("unrelated", "Lovely soup.", 0.9), note("surprise", "That driving test is funny now.", 0.7)
    )
    assert (exam()["affect"]["valence"], exam()["first_affect"]["valence"]) == (approx(-0.35), -0.8)


def test_mondays_and_tuesdays_coffee_stay_apart(diary):
    monday, tuesday = "I had coffee with Sam on Monday.", "I had coffee with Sam on Tuesday."
    diary.write(note("monday", monday))
    alone = diary.cosine(tuesday, "monday")
    diary.write(note("same words", monday))
    assert diary.cosine(tuesday, "monday") == alone > 0.92
    diary.client.forget(diary.subject, memory=diary.memories()["same words"]["id"], wait=True)
    diary.write(note("tuesday", tuesday))
    assert alone - 0.01 < diary.cosine(tuesday, "monday") < alone - 0.001
    assert [next(iter(diary.recall(f"coffee on {day}"))) for day in ("Monday", "Tuesday")] == [
        "monday",
        "tuesday",
    ]
