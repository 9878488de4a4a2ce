import numpy as np
import pytest

from emotrace.models.affect import TEXT_ONLY, load_affect_head, packaged_head
from emotrace.scoring.affect.emotions import nearest_emotions
from scripts.affect_corpora import emobank
from tests.shared import shared_file


@pytest.fixture(params=["minilm", "fast", TEXT_ONLY])
def estimate(request):
    if request.param == TEXT_ONLY:
        return lambda *texts: packaged_head(TEXT_ONLY).estimate(texts, np.ones((len(texts), 7), np.float32))
    embedder = request.getfixturevalue(request.param)
    return lambda *texts: load_affect_head(embedder).estimate(texts, embedder.embed(texts))


def test_default_head_meets_its_targets_on_emobank_dev(minilm):
    shared_file("affect/emobank.csv.gz")
    texts, ratings = emobank("dev")
    estimates = load_affect_head(minilm).estimate(texts, minilm.embed(texts))
    valence, arousal, _ = np.corrcoef(estimates.T, ratings.T).diagonal(3)
    assert valence >= 0.70
    assert arousal >= 0.48


def test_conversation_uses_the_range(estimate):
    angry, thanks = estimate(
        "This is ridiculous, I've told you three times and it's still broken!", "thanks, perfect"
    )
    assert angry[0] < -0.5 < 0.3 < angry[1]
    assert thanks[0] > 0.5
    assert nearest_emotions(estimate("What time does the flight leave?")) == ["neutral"]


def test_default_head_reads_a_harshly_worded_command_as_neutral(minilm):
    texts = ["Kill the process and delete the log files.", "Please cancel my reservation."]
    assert nearest_emotions(load_affect_head(minilm).estimate(texts, minilm.embed(texts))) == ["neutral"] * 2


def test_negation_lowers_valence(estimate):
    happy, unhappy = estimate("I am happy with the result.", "I am not happy with the result.")[:, 0]
    assert happy > 0.3
    assert unhappy < happy - 0.4


def test_anger_dominates_and_fear_submits(estimate):
    anger, fear = estimate("I'm furious, you lied to me.", "I'm terrified of what comes next.")[:, 2]
    assert anger > 0 > fear


def test_exclamation_raises_arousal(estimate):
    quiet, loud = estimate("We got the tickets.", "WE GOT THE TICKETS!!")[:, 1]
    assert loud > quiet + 0.05


def test_any_text_is_in_range_whatever_its_batch(estimate):
    texts = ["", "😀", "\ud800", "hate " * 9000, "你好"]
    together = estimate(*texts)
    assert np.abs(together).max() <= 1
    assert together == pytest.approx(np.vstack([estimate(text) for text in texts]), abs=1e-4)
    assert estimate().shape == (0, 3)
