from emotrace.workers.runtime.stalls import Stalls


def test_lag_without_progress_is_a_stall_and_idleness_is_not():
    stalls, partitions = Stalls(60), {0: (5, 1), 1: (9, 0)}
    assert [stalls.update(now, partitions) for now in (0, 59, 61)] == [[], [], [0]]
    assert stalls.update(62, {0: (6, 1), 1: (9, 0)}) == []


def test_a_partition_may_wait_for_its_turn_but_not_miss_it():
    stalls = Stalls(60)
    found = [stalls.update(now, {0: (now, 500), 1: (0, 500), 2: (0, 500)}) for now in range(0, 240, 50)]
    assert found == [[], [], [], [], [1, 2]]
