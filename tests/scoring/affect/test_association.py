from pytest import approx

from tests.scoring.affect.diary import note, says


def test_each_kind_of_link_is_made_for_its_own_reason(diary):
    diary.write(
        note("bakery", "I love working at the bakery.", 0.8, 0.3, session="a"),
        note("storm", "A storm flooded the road.", -0.6, 0.7, day=10, session="b"),
        note("late", "So the bus never came.", 0.0, day=10, session="b"),
        note("tea", "Had some tea.", 0.0, day=10, session="b"),
        note("dentist", "The dentist found a cavity.", -0.6, 0.6, day=20, session="c"),
        note("bread", "The bakery where I work sells rye.", 0.0, day=30, session="d"),
        note("quit", "I hate working at the bakery.", -0.9, -0.3, day=40, session="e"),
    )
    assert set(diary.links("late")) == {("causal", "storm")}
    assert set(diary.links("tea")) == {("temporal", "late")}
    assert set(diary.links("dentist")) == {("emotional", "storm")}
    assert set(diary.links("bread")) == {("semantic", "bakery")}
    assert ("contrastive", "bakery") in diary.links("quit")


def test_activation_spreads_two_links_from_what_matches_and_no_further(diary):
    chain = ["Our sailing boat capsized.", "Tax forms.", "Algebra homework.", "Lipstick shades."]
    decoys = [note(f"decoy {n}", f"A sailing boat, number {n}.", 0.0, session=f"d{n}") for n in range(4)]
    diary.write(*decoys, *(note(str(n), text, 0.0) for n, text in enumerate(chain)))
    hits = diary.recall("sailing boat capsized", strategy="mood")
    cosine = hits["0"]["scores"]["semantic"]
    assert [hits[event]["scores"]["resonance"] for event in "123"] == approx([cosine / 2, cosine / 4, 0])


def test_memories_that_are_useful_together_come_to_call_each_other_up(diary):
    diary.write(
        note("flight", "My flight is on Friday.", 0.0), note("cat", "Feed the cat.", 0.0, session="t")
    )

    def resonance():
        return diary.recall("flight", strategy="mood")["cat"]["scores"].get("resonance", 0)

    levels = [resonance()]
    for _ in range(3):
        diary.confirm("what must I do before I leave", "flight", "cat")
        levels.append(resonance())
    assert levels[0] == 0 and levels[1] < levels[2] < levels[3]
    assert diary.links("cat") == {("temporal", "flight"): approx(0.6)}


def test_a_contradiction_is_found_across_months_of_small_talk(diary):
    diary.write(
        says("love", "I love working at the bakery, it makes me happy."),
        says("other topic", "I hate the dentist, it makes me miserable."),
        *(note(f"filler {n}", "Nothing to report.", 0.0, day=n / 3) for n in range(300)),
        says("hate", "I hate working at the bakery, it makes me miserable.", day=120),
    )
    pairs = [(pair["earlier"]["event"], pair["later"]["event"]) for pair in diary.state()["contradictions"]]
    assert pairs == [("love", "hate")]
    hits = diary.recall("working at the bakery")
    assert (hits["love"]["scores"]["contradicted"], hits["hate"]["scores"]["contradicted"]) == (1, 0)
    assert len(diary.state()["history"]) == 200
