"""The public recall sets, each with its measure and its target."""

from typing import Any, NamedTuple

from benchmarks.shared import read_lines


class RecallSet(NamedTuple):
    name: str
    measure: str
    # None where the target is not to fall below cosine.
    target: float | None

    def events(self) -> list[dict[str, Any]]:
        return read_lines(f"recall/{self.name}.events.jsonl{'.gz' * (self.name == 'beam')}")

    def queries(self) -> list[dict[str, Any]]:
        """Those that have an answer."""
        return [query for query in read_lines(f"recall/{self.name}.queries.jsonl") if query["relevant"]]

    def unanswerable(self) -> list[dict[str, Any]]:
        return [query for query in read_lines(f"recall/{self.name}.queries.jsonl") if not query["relevant"]]


SETS = {
    each.name: each
    for each in (
        RecallSet("locomo", "recall@10", 0.80),
        RecallSet("beam", "recall@10", 0.62),
        RecallSet("madial", "nDCG@5", 0.55),
        RecallSet("diary-labelled", "top-1", 0.53),
        RecallSet("diary-plain", "top-1", 0.91),
        RecallSet("diary", "top-1", None),
        RecallSet("diary-italian", "top-1", None),
    )
}
