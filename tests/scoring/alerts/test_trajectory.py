import numpy as np
import pytest

from emotrace.schemas.events import Affect
from emotrace.scoring.affect.emotions import base_vector, pad_of
from emotrace.scoring.episode import process_vector, trajectory
from emotrace.scoring.states.trajectory import trajectory_of_affect
from tests.scoring.alerts.cases import STUCK, work
from tests.scoring.alerts.sessions import agent, call, fail, follow, user

STRUGGLE = [user("Go."), *[fail("run x", "no x")] * 3, call("run y", "ok"), *work(2), agent("Maybe done.")]


def by_the_formula(names, intensities):
    names, intensities = np.array(names), np.array(intensities)
    scaled = np.array([base_vector(name) for name in names]) * intensities[:, None]
    mean = np.average(scaled, axis=0, weights=np.linspace(0.5, 1.0, len(names)))
    changes = (names[1:] != names[:-1]).mean() if len(names) > 1 else 0
    volatility = np.abs(np.diff(intensities)).mean() if len(names) > 1 else 0
    vector = np.append(
        mean, [intensities.var(), changes, volatility, pad_of(names[-1])[0] - pad_of(names[0])[0]]
    )
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize("length", [1, 2, 5, 8, 400])
def test_running_sums_give_the_formula(length):
    tracker, seen = follow((STRUGGLE * 50)[:length])
    expected = by_the_formula([one.reading.state for one in seen], [one.reading.intensity for one in seen])
    found = trajectory(tracker)
    assert (found.shape, found.dtype) == ((132,), np.float32)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_supplied_emotions_and_affect_take_the_place_of_states():
    anxious = {"valence": -0.5, "arousal": 0.7, "dominance": -0.4}
    steps = [
        user("a", affect=anxious),
        user("b", emotion="joy", affect={"valence": 0.6}),
        user("c", emotion="zz"),
    ]
    expected = by_the_formula(["anxious", "joy", "confident"], [np.sqrt(0.9), 0.6, 0.5])
    np.testing.assert_allclose(trajectory(follow(steps)[0]), expected, atol=1e-5)


def test_like_arcs_lie_closer_than_unlike_ones():
    loop, other_loop, calm = (trajectory(follow(s)[0]) for s in (STRUGGLE[:4], STUCK["one call"], work(4)))
    assert loop @ other_loop > loop @ calm + 0.2


def test_an_affect_lies_near_a_session_that_felt_it():
    angry, happy = (trajectory(follow([user("x", emotion=name)])[0]) for name in ("furious", "happy"))
    query = trajectory_of_affect(Affect(-0.8, 0.8, 0.4))
    assert query @ angry > 0.9 > query @ happy


def test_the_process_vector_follows_the_steps_and_not_their_content():
    reading, other_files, struggle = (
        process_vector(follow(s)[0]) for s in (work(5), work(5, 9), STRUGGLE[:5])
    )
    assert reading @ other_files == pytest.approx(1)
    assert reading @ struggle < 0.5
    assert not process_vector(follow([user("Hello")])[0]).any()
