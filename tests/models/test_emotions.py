import numpy as np
import pytest

from emotrace.schemas.events import Affect
from emotrace.schemas.states import STATES
from emotrace.scoring.affect.emotions import (
    EMOTIONS,
    PLACED,
    base_vector,
    base_vector_of_affect,
    nearest_emotion,
    nearest_emotions,
    pad_of,
)
from scripts.derive_emotion_vectors import base_vectors


def test_published_coordinates_and_valences_are_kept():
    assert len(EMOTIONS) == 76
    assert [EMOTIONS[name] for name in ("happy", "anxious", "calm", "nostalgic", "furious")] == [
        (0.8, 0.4, 0.5), (-0.5, 0.7, -0.4), (0.5, -0.5, 0.3), (0.3, -0.2, 0.1), (-0.8, 0.8, 0.4),
    ]  # fmt: skip
    nouns = "joy excitement contentment neutral anxiety fear frustration sadness anger"
    assert [pad_of(noun)[0] for noun in nouns.split()] == [1, 0.8, 0.6, 0, -0.6, -0.7, -0.7, -0.8, -0.9]


def test_states_lie_among_the_emotions_in_order_of_valence():
    by_valence = sorted(STATES, key=lambda state: pad_of(state)[0])
    assert by_valence == ["frustrated", "confused", "uncertain", "confident", "insight", "breakthrough"]
    assert all(base_vector(state).shape == (128,) for state in STATES)
    assert pad_of("hungry") is base_vector("hungry") is None


def test_each_emotion_is_nearest_to_its_own_coordinates():
    assert nearest_emotions(np.array(list(EMOTIONS.values()), np.float32)) == list(EMOTIONS)


@pytest.mark.parametrize("affect", [Affect(), Affect(-0.2), Affect(0.15, -0.15, 0.1), Affect(0, 0.3)])
def test_faint_affect_reads_as_neutral(affect):
    assert nearest_emotion(affect) == "neutral"


def test_valence_alone_names_no_extreme_arousal():
    assert nearest_emotion(Affect(valence=-0.85)) in ("sad", "hurt", "grieving")


@pytest.mark.parametrize(
    ("name", "like", "unlike"),
    [
        ("angry", "furious", "sad"),
        ("happy", "joyful", "sad"),
        ("anxious", "nervous", "excited"),
        ("insight", "breakthrough", "confused"),
    ],
)
def test_similar_emotions_lie_close(name, like, unlike):
    assert base_vector(name) @ base_vector(like) > 0.5 > 0.25 > base_vector(name) @ base_vector(unlike)


def test_vector_of_an_affect_is_near_its_emotions():
    assert (
        min(base_vector_of_affect(Affect(*pad)) @ base_vector(name) for name, pad in EMOTIONS.items()) > 0.8
    )


def test_committed_table_is_what_the_script_derives(minilm):
    derived, committed = base_vectors(minilm), np.stack([base_vector(name) for name in PLACED])
    assert derived @ derived.T == pytest.approx(committed @ committed.T, abs=0.03)
