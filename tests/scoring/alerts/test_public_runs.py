import pytest

from benchmarks.alarm import labelled_runs
from emotrace.offline.comparison import measure
from tests.shared import shared_file


@pytest.mark.parametrize(
    ("file", "target", "baseline"),
    [
        ("sql.jsonl.gz", 0.60, 0.30),
        ("bash.jsonl.gz", 0.48, 0.23),
        ("airline.jsonl.gz", 0, 0),
        ("gemini.jsonl.xz", 0.04, 0),
        ("opus.jsonl.xz", 0, 0),
    ],
)
def test_the_default_alarm_meets_its_targets(file, target, baseline):
    shared_file(f"runs/{file}")
    name = file.partition(".")[0]
    runs = labelled_runs(name)
    ours = measure(runs, [run.default for run in runs])
    assert ours.saved.value >= target
    assert ours.false_alarms.value <= 0.05
    assert round(measure(runs, [run.repetition for run in runs]).saved.value, 2) == baseline
