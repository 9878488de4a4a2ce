"""Running a stage by hand."""

from emotrace.workers.runtime.turns import Turns


def work_off(runner, start, records):
    runner.take(start, records)
    turns = Turns()
    while turns.take([runner]):
        pass
