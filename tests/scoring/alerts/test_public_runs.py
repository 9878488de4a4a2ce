import pytest

from benchmarks.alarm import labelled_runs
from emotrace.offline.comparison import measure
from tests.shared import shared_file


@pytest.mark.parametrize(
    ("name", "target", "baseline"), [("sql", 0.60, 0.30), ("bash", 0.42, 0.23), ("airline", 0, 0)]
)
def test_the_default_alarm_meets_its_targets(name, target, baseline):
    shared_file(f"runs/{name}.jsonl.gz")
    runs = labelled_runs(name)
    ours = measure(runs, [run.default for run in runs])
    assert ours.saved.value >= target
    assert ours.false_alarms.value <= 0.05
    assert round(measure(runs, [run.repetition for run in runs]).saved.value, 2) == baseline
