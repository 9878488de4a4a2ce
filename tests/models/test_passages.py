from hypothesis import given, settings
from hypothesis import strategies as st

from emotrace.schemas.limits import TEXT_CHARS
from emotrace.scoring.text.passages import MOST_PASSAGES, passages


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 2000), st.sampled_from(["w{} ", "語語{}。", "parola-è-{}\n"]))
def test_every_word_is_whole_in_some_passage(count, pattern):
    words = [pattern.format(number) for number in range(count)]
    windows = passages("".join(words))
    assert max(len(window.encode()) for window in windows) <= 824
    joined = "|".join(windows)
    assert all(word in joined for word in words)


def test_passages_of_a_text_in_two_scripts_all_fit_the_encoder():
    windows = passages("plain words " * 200 + "語" * 800)
    assert max(len(window.encode()) for window in windows) <= 824


def test_longest_text_has_bounded_passages_that_reach_both_ends():
    windows = passages("First. " + "x" * (TEXT_CHARS - 13) + " Last.")
    assert len(windows) == MOST_PASSAGES
    assert windows[0].startswith("First.")
    assert windows[-1].endswith("Last.")


def test_end_of_a_long_text_can_be_found(minilm):
    text = (
        "The committee went through the budget line by line. " * 60 + "Afterwards my sister adopted a parrot."
    )
    query = minilm.embed(["Who got a pet bird?"])[0]
    assert (minilm.embed(passages(text)) @ query).max() > minilm.embed([text])[0] @ query + 0.05
