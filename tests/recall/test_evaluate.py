import json
from statistics import fmean

import pytest

from benchmarks.recall_sets import SETS
from emotrace.offline.questions import read_questions
from emotrace.recall.query import Query
from emotrace.recall.ranker import rank
from emotrace.recall.signals import SIGNALS
from emotrace.scoring.learning.measures import MEASURES
from emotrace.scoring.learning.weights import DEFAULT_WEIGHTS
from scripts.recall_cases import build_indexes
from tests.shared import shared_file
from tests.support.processes import emotrace


def lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_evaluate_scores_every_strategy_and_names_a_bad_line(tmp_path):
    texts = {"cat": "The cat is called Miso.", "rent": "Rent is due on the first.", "tyre": "A flat tyre."}
    events = [{"subject": "me", "session": id, "kind": "note", "id": id, "text": texts[id]} for id in texts]
    queries = [
        {"subject": "me", "query": "my pet's name", "relevant": ["cat"], "category": 1},
        {"subject": "me", "query": "when to pay the landlord", "relevant": ["rent", "gone"]},
        {"subject": "me", "query": "anything"},
    ]
    done = emotrace(
        "evaluate", lines(tmp_path / "e.jsonl", events), lines(tmp_path / "q.jsonl", queries), "--json"
    )
    results = json.loads(done.stdout)
    assert done.returncode == 1 and 'q.jsonl line 3: "relevant"' in done.stderr
    assert set(results["strategies"]) == {"auto", "semantic", "fused", "vivid", "mood"}
    assert results["strategies"]["auto"]["recall@10"] == {"mean": 0.75, "low": 0.5, "high": 1.0}
    assert results["strategies"]["semantic"]["top-1"]["mean"] == 1
    assert [point["feedback"] for point in results["learning_curve"]] == [0, 1]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("text", "not a JSON object"),
        ({"subject": "you", "query": "q", "relevant": ["a"]}, 'no event has the subject "you"'),
        ({"subject": "me", "question": "q", "relevant": ["a"]}, '"query" is missing'),
        ({"subject": "me", "query": "q", "relevant": []}, '"relevant" is empty'),
        ({"subject": "me", "query": "q", "relevant": ["a"], "affect": {"valence": 7}}, '"affect.valence"'),
    ],
)
def test_a_query_that_cannot_be_scored_is_reported(tmp_path, record, cause):
    problems = []
    assert not list(
        read_questions(str(lines(tmp_path / "q.jsonl", [record])), {"me": {"a"}}, problems.append)
    )
    assert cause in str(problems[0])


def test_every_signal_has_a_default_weight():
    assert set(DEFAULT_WEIGHTS) == set(SIGNALS)


def test_auto_reaches_its_target_on_a_long_conversation(minilm):
    shared_file("recall/locomo.events.jsonl")
    locomo = SETS["locomo"]
    index = build_indexes([each for each in locomo.events() if each["subject"] == "conv-26"], minilm)[
        "conv-26"
    ]
    scores = []
    for asked in [each for each in locomo.queries() if each["subject"] == "conv-26"][::2]:
        hits = rank(index, Query(text=asked["query"]), minilm, DEFAULT_WEIGHTS).hits
        scores.append(MEASURES[locomo.measure]([hit.memory.event for hit in hits], asked["relevant"]))
    assert fmean(scores) >= locomo.target
