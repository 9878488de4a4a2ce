import pytest
from pytest import approx

from emotrace.errors import EmotraceError
from tests.scoring.affect.diary import note, says

STORY = [
    note("setup", "We set out for the summit at dawn.", 0.1, 0.0),
    note("rising", "Clouds gathered and the wind picked up.", -0.3, 0.3),
    note("climax", "Lightning struck the ridge beside us.", -0.9, 0.9),
    note("falling", "We reached the tree line, still shaking.", -0.3, 0.3),
    note("resolution", "Soup in the hut, and dry socks.", 0.7, -0.4),
]


def test_affect_is_estimated_from_text_and_labels_win(diary):
    diary.write(
        says("glad", "This is wonderful, I am so happy!"),
        says("grim", "This is awful, I am miserable."),
        note("labelled", "This is wonderful, I am so happy!", -0.8, 0.8),
        note("named", "The train leaves at noon.", emotion="furious"),
        note("own word", "This is wonderful.", emotion="hygge"),
    )
    held = diary.memories()
    assert held["glad"]["affect"]["valence"] > 0.4 > -0.4 > held["grim"]["affect"]["valence"]
    assert held["glad"]["emotion"] != held["grim"]["emotion"]
    assert held["labelled"]["affect"] == {"valence": -0.8, "arousal": 0.8, "dominance": 0}
    assert held["named"]["affect"] == {"valence": -0.8, "arousal": 0.8, "dominance": 0.4}
    assert held["own word"]["emotion"] == "hygge" and held["own word"]["affect"]["valence"] > 0


def test_one_good_moment_changes_core_affect_but_not_a_long_low_mood(diary):
    diary.write(*(note(f"low {n}", f"Bad day {n}.", -0.8) for n in range(20)), note("cake", "Cake!", 0.9))
    state = diary.state()
    assert state["affect"]["valence"] == 0.9
    assert state["mood"]["valence"] < -0.5
    assert [point["mood"]["valence"] for point in state["history"]][:2] == approx([-0.08, -0.152])


def test_mood_relaxes_to_neutral_as_days_pass(diary):
    diary.write(*(note(f"low {n}", f"Bad day {n}.", -0.8) for n in range(20)))
    low = diary.state()["mood"]["valence"]
    diary.write(note("later", "Bought milk.", 0.0, day=6))
    assert diary.state()["mood"]["valence"] == approx(low / 4 * 0.9, abs=1e-3)


def test_momentum_tells_a_slide_from_a_recovery_to_the_same_affect(diary):
    diary.write(*(note(str(n), f"Day {n}.", v) for n, v in enumerate([0.6, 0.5, 0.0, -0.6, 0.0])))
    held = diary.memories()
    assert held["2"]["momentum"]["velocity"]["valence"] == approx(-0.5)
    assert held["2"]["momentum"]["acceleration"]["valence"] == approx(-0.4)
    assert diary.state()["momentum"]["velocity"]["valence"] == approx(0.6)
    hits = diary.recall("Day")
    assert (hits["4"]["scores"]["momentum"], hits["2"]["scores"]["momentum"]) == approx((1, 0))


def test_an_assistants_cheer_is_not_the_users_mood(diary):
    diary.write(says("low", "I am miserable."), note("reply", "Wonderful, happy to help!", kind="agent"))
    assert diary.state()["affect"] == diary.memories()["low"]["affect"]


def test_old_history_loaded_late_leaves_the_present_mood_alone(diary):
    diary.write(note("today", "A fine day.", 0.8, day=400))
    present = diary.state()["mood"]
    diary.write(*(note(f"old {n}", f"Grim day {n}.", -0.9, day=n, session="old") for n in range(5)))
    diary.write(note("reply", "Noted.", kind="agent", day=400))
    state = diary.state()
    assert state["mood"] == present
    assert [point["session"] for point in state["history"]] == ["old"] * 5 + ["s"] * 2


def test_appraisal_is_fast_at_first_and_refined_by_what_follows(diary):
    diary.write(note("blow", "My landlord lied to me about the broken heating.", -0.5, 0.5))
    fast = diary.memories()["blow"]["appraisal"]
    assert not fast["refined"]
    assert fast["novelty"] == 1 and fast["self_relevance"] > 0.5 and fast["norm_congruence"] < 0
    diary.write(
        note("a", "Wrote to the landlord about the heating.", -0.2),
        note("b", "The landlord sent someone for the heating.", 0.3),
        note("c", "The heating is fixed and the landlord paid.", 0.9),
        note("d", "The heating is fixed and the landlord paid!", 0.9),
    )
    held = diary.memories()
    slow = held["blow"]["appraisal"]
    assert slow["refined"]
    assert slow["goal_relevance"] > fast["goal_relevance"]
    assert slow["coping_potential"] > fast["coping_potential"]
    assert held["d"]["appraisal"]["novelty"] < 0.1


def test_narrative_position_is_inferred_unless_given(diary):
    diary.write(*STORY, note("given", "Nothing much.", 0.0, narrative="climax"))
    positions = {event: memory["narrative"] for event, memory in diary.memories().items()}
    assert positions == {event["id"]: event["id"] for event in STORY} | {"given": "climax"}


def test_every_layer_can_be_filtered_on(diary):
    diary.write(
        *STORY, note("hat", "My old hat.", -0.5, emotion="nostalgic"), note("after", "Found it.", 0.2, day=9)
    )

    def found(**where):
        return set(diary.recall("the mountain", where=where))

    assert found(emotion="nostalgia") == {"hat"}
    assert found(emotion_before="nostalgic") == {"after"}
    assert found(narrative="falling") == {"falling"}
    assert found(at_least={"valence": 0.15}, at_most={"arousal": -0.1}) == {"resolution"}
    assert found(at_least={"velocity": 0.5}) == {"falling", "resolution", "after"}
    assert found(at_least={"vividness": 0.4}) == {"after"}
    assert found(at_least={"mood": 0.001}) == {"setup", "after"}
    assert set(diary.memories(at_least=["novelty:1"])) == {"setup"}
    with pytest.raises(EmotraceError, match="valence"):
        found(at_least={"valance": 0})


def test_with_the_emotional_space_off_no_affect_is_kept_and_the_rest_works(diary):
    diary.client.update_settings(emotional=False)
    diary.write(*STORY, *(says(f"angry {n}", f"I am furious, this is awful {n}.") for n in range(4)))
    layers = ("affect", "emotion", "emotion_before", "mood", "momentum", "appraisal", "narrative")
    assert {memory[layer] for memory in diary.memories().values() for layer in layers} == {None}
    assert (diary.state()["mood"], diary.state()["history"], diary.escalations()) == (None, [], [])
    assert ("temporal", "setup") in diary.links("rising")
    for strategy in ("auto", "vivid", "mood"):
        assert next(iter(diary.recall("lightning strike", strategy=strategy))) == "climax"


def test_a_mechanism_can_be_switched_off_and_a_misspelt_one_is_refused(diary):
    diary.client.update_settings(mechanisms={"links": False, "mood": False})
    diary.write(*STORY)
    climax = diary.memories()["climax"]
    assert (climax["links"], climax["mood"], climax["narrative"]) == ([], None, "climax")
    with pytest.raises(EmotraceError, match="separation"):
        diary.client.update_settings(mechanisms={"seperation": False})


def test_an_unknown_subject_feels_nothing(diary):
    state = diary.state()
    assert (state["memories"], state["mood"], state["history"], state["contradictions"]) == (0, None, [], [])
