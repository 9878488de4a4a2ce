import hashlib

import msgspec
import numpy as np
import pytest

from emotrace.schemas.events import Context
from emotrace.schemas.stored.learning import Learned
from emotrace.scoring.learning.weights import (
    DEFAULT_WEIGHTS,
    context_key,
    describe,
    learn,
    learn_from_outcome,
    matrix_of,
    shown_of,
    weights_for,
)

SIGNALS = ("semantic", "emotional", "process", "context", "words", "recency")
IDS = [str(number) for number in range(24)]


class World:
    """Recalls of random candidates, whose usefulness follows hidden weights."""

    def __init__(self, **truth):
        self.truth, self.chance = self.listed(truth), np.random.default_rng(5)
        self.pooled, self.own = Learned(), Learned()

    def listed(self, weights):
        return np.array([weights.get(name, 0) for name in SIGNALS])

    def weights(self, rule="pairwise"):
        return weights_for(self.pooled, self.own, rule)

    def recall(self):
        """What was shown, and the place of the most useful candidate."""
        values = self.chance.random((len(IDS), len(SIGNALS)))
        values = values[np.argsort(-values @ self.listed(self.weights()))]
        return shown_of(SIGNALS, IDS, values, 10), int(np.argmax(values @ self.truth))

    def teach(self, times, wrong=0.0, rule="pairwise"):
        for _ in range(times):
            shown, best = self.recall()
            if self.chance.random() < wrong:
                best = self.chance.integers(shown.count)
            learn(self.pooled, self.own, shown, IDS[best : best + 1] if best < shown.count else [], rule)

    def right_first(self):
        return np.mean([self.recall()[1] == 0 for _ in range(200)])


def test_the_context_key_is_the_published_one():
    expected = hashlib.sha256(b"coding|frustrated|high|sql").hexdigest()[:16]
    assert context_key(Context("coding", "sql", "high"), "frustrated") == expected


def test_weights_apply_from_the_fifth_observation_and_a_new_context_starts_from_its_tenants():
    world = World(semantic=1, recency=1)
    world.teach(4)
    assert world.weights() == DEFAULT_WEIGHTS
    world.teach(1)
    borrowed = weights_for(world.pooled, Learned(), "pairwise")
    assert world.weights()["recency"] > borrowed["recency"] > DEFAULT_WEIGHTS["recency"]


@pytest.mark.parametrize("wrong", [0, 0.2])
def test_feedback_on_only_what_was_shown_finds_hidden_weights_of_either_sign(wrong):
    world = World(semantic=2, words=1, recency=-2)
    before = world.right_first()
    world.teach(150, wrong)
    assert before < 0.4 and world.right_first() > 0.7


def test_feedback_that_is_all_noise_does_not_wipe_out_good_defaults():
    world = World(**DEFAULT_WEIGHTS)
    world.teach(300, wrong=1)
    assert world.right_first() > 0.5


def test_a_signal_with_no_default_weight_counts_only_on_clear_evidence():
    def weight(name, precision):
        pooled = Learned(observations=9, shift={name: 1.0}, precision={name: precision})
        return weights_for(pooled, Learned(), "pairwise")[name] - DEFAULT_WEIGHTS[name]

    assert weight("climax", precision=0.1) < 0.25
    assert weight("climax", precision=20.0) > 0.95
    assert weight("words", precision=0.1) == pytest.approx(1)


def test_the_guard_falls_back_while_learned_weights_do_worse_and_lets_them_return():
    world = World(**DEFAULT_WEIGHTS)
    for level in (world.pooled, world.own):
        level.observations, level.shift, level.precision = 9, {"recency": 3.0}, {"recency": 50.0}
    assert world.weights() != DEFAULT_WEIGHTS
    world.teach(20)
    assert world.weights() == DEFAULT_WEIGHTS and describe(world.own, world.pooled)["fallen_back"]
    world.truth = world.listed({"semantic": 1, "recency": 2})
    world.teach(80)
    assert world.weights()["recency"] > 3


def test_the_published_rule_moves_the_four_spaces_toward_their_scores():
    world = World()
    shown = shown_of(SIGNALS, ["a"], np.array([[0.75, 0.25, 0.5, 0.5, 1, 1]], np.float32), 1)
    for _ in range(5):
        learn(world.pooled, world.own, shown, ["a"], "published")
    expected = {"semantic": 0.625, "emotional": 0.175, "process": 0.2, "context": 0}
    assert world.weights("published") == pytest.approx(expected)


def test_outcomes_favour_what_was_shown_in_sessions_that_succeeded():
    world = World()
    for _ in range(300):
        shown, _ = world.recall()
        recency = matrix_of(shown)[:, SIGNALS.index("recency")]
        success = bool(recency[:10].mean() < recency[10:].mean())
        learn_from_outcome(world.pooled, world.own, shown, success, "pairwise")
    moves = {name: world.weights()[name] - DEFAULT_WEIGHTS[name] for name in SIGNALS}
    assert max(moves, key=lambda name: abs(moves[name])) == "recency" and moves["recency"] < 0


def test_learning_goes_on_the_same_after_a_restart():
    steady, restarted = World(recency=1), World(recency=1)
    for _ in range(12):
        steady.teach(1)
        restarted.teach(1)
        stored = msgspec.msgpack.encode((restarted.pooled, restarted.own))
        restarted.pooled, restarted.own = msgspec.msgpack.decode(stored, type=tuple[Learned, Learned])
    assert restarted.weights() == steady.weights() != DEFAULT_WEIGHTS


def test_two_contexts_learn_different_weights_from_opposite_feedback(tenant):
    topics = ["deploy", "backup", "invoice", "roadmap", "hiring", "outage"]
    times = {"old": "2025-01-10", "new": "2025-12-10"}
    note = {"subject": "team", "kind": "note"}
    notes = [
        note | {"id": f"{topic} {age}", "session": age, "time": time, "text": f"Notes on the {topic}."}
        for topic in topics
        for age, time in times.items()
    ]
    tenant.send(notes, wait=True)
    wanted = {"audit": "old", "briefing": "new"}

    def ask(task, topic):
        return tenant.recall("team", topic, context={"task_type": task})

    for topic in topics[:3] * 2:
        for task, age in wanted.items():
            answer = ask(task, topic)
            useful = [hit["id"] for hit in answer["hits"] if hit["event"] == f"{topic} {age}"]
            tenant.feedback(answer["recall_id"], useful, wait=True)

    for task, age in wanted.items():
        assert [ask(task, topic)["hits"][0]["event"] for topic in topics[3:]] == [
            f"{t} {age}" for t in topics[3:]
        ]
    recency = {
        each["task_type"]: each["weights"]["recency"] for each in tenant.weights()["contexts"].values()
    }
    assert recency["audit"] < 0 < recency["briefing"]
    tenant.reset_weights()
    assert ask("audit", "outage")["hits"][0]["event"] == "outage new"


@pytest.fixture
def days(tenant):
    note = {"subject": "log", "session": "s", "kind": "note"}
    tenant.send(
        [note | {"id": str(n), "time": f"2025-0{n}-01", "text": f"Entry {n}."} for n in range(1, 7)],
        wait=True,
    )
    return tenant


def test_a_blank_query_stays_newest_first_and_an_answer_names_its_weights(days):
    for _ in range(8):
        answer = days.recall("log", "entry")
        days.feedback(
            answer["recall_id"], [hit["id"] for hit in answer["hits"] if hit["event"] == "1"], wait=True
        )
    taught, blank, other = (
        days.recall("log", "entry"),
        days.recall("log"),
        days.recall("log", "entry", context={"domain": "x"}),
    )
    assert taught["weights"]["recency"] < 0
    assert [hit["event"] for hit in blank["hits"]] == list("654321")
    assert [each["weights_from"] for each in (taught, other, blank)] == ["context", "tenant", "default"]
    weights = days.weights()
    assert weights["contexts"][taught["context"]["key"]]["weights"]["recency"] == taught["weights"]["recency"]
    assert other["context"]["domain"] == "x"
    assert all(0 < len(weights["signals"][name]) < 110 for name in [*weights["default"], "copy", "same_mood"])


def test_feedback_sent_again_with_another_set_counts_the_recall_and_each_memory_once(days):
    answer = days.recall("log", "entry")
    one, two = (hit["id"] for hit in answer["hits"][-2:])
    for useful in ([one], [one, two], [two], [], [two, one]):
        days.feedback(answer["recall_id"], useful, wait=True)
    assert days.weights()["tenant"]["observations"] == 1
    assert {m["id"]: m["uses"] for m in days.memories("log")["memories"] if m["uses"]} == {one: 1, two: 1}
