"""Telling a partition that has stalled from one that waits for its turn."""

from collections.abc import Mapping


class Stalls:
    """Of one stage. A worker takes its partitions in turn, and with a backlog each turn is long."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        # Each partition's position, and when it last moved or had no lag.
        self._seen: dict[int, tuple[object, float]] = {}
        self._any_moved = float("-inf")

    def update(self, now: float, partitions: Mapping[int, tuple[object, int]]) -> list[int]:
        """Takes the position and the lag of each partition. Returns those that have stalled."""
        for partition, (position, lag) in partitions.items():
            before = self._seen.get(partition)
            if before and before[0] != position:
                self._any_moved = now
            if not lag or not before or before[0] != position:
                self._seen[partition] = position, now
        turns = sum(lag > 0 for _, lag in partitions.values()) if now - self._any_moved < self._seconds else 1
        patience = max(1, turns) * self._seconds
        return [partition for partition, (_, since) in self._seen.items() if now - since > patience]
