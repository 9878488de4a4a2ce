"""Facts that change, and statements that only add, each among eight turns on other matters.

    python -m benchmarks.changed_facts

The pairs are model-written and model-labelled. One with no questions is an addition.
"""

import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.recall_sets import SETS
from emotrace.models.embedder import Embedder
from emotrace.models.loading import load_embedder
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.query import Query
from emotrace.recall.ranker import rank
from emotrace.schemas.requests import Strategy
from emotrace.scoring.learning.weights import DEFAULT_WEIGHTS
from scripts.recall_cases import build_indexes

PAIRS = Path(__file__).parent / "scenarios" / "changed_facts.jsonl"
_OTHER_MATTERS = (
    "The ferry was late again.",
    "I baked a plum cake.",
    "My umbrella has a broken spoke.",
    "We saw a play about astronomers.",
    "Work was exhausting today.",
    "I changed the batteries in the smoke alarm.",
    "My neighbour is away now.",
    "We had friends over for dinner.",
)


def history(pair: dict[str, str], embedder: Embedder) -> SubjectIndex:
    turns = {"old": ("2025-01-10", pair["old"]), "new": ("2025-10-20", pair["new"])}
    turns |= {text: (f"2025-{month:02}-02", text) for month, text in enumerate(_OTHER_MATTERS, 4)}
    events: list[dict[str, Any]] = [
        {"id": id, "subject": "one", "session": id, "kind": "user", "time": time, "text": text}
        for id, (time, text) in sorted(turns.items(), key=lambda turn: turn[1])
    ]
    return build_indexes(events, embedder)["one"]


def results(pair: dict[str, str], embedder: Embedder) -> dict[str, bool]:
    index = history(pair, embedder)
    if "present" not in pair:
        return {"additions that supersede": bool(index.ends)}
    found = {"changes that supersede": "old" in index.ends}
    strategies: tuple[Strategy, ...] = ("auto", "semantic")
    for strategy in strategies:
        for tense, answer in (("present", "new"), ("past", "old")):
            hits = rank(index, Query(text=pair[tense], strategy=strategy), embedder, DEFAULT_WEIGHTS).hits
            found[f"{tense} value first, `{strategy}`"] = hits[0].memory.id == answer
    return found


def main() -> None:
    embedder = load_embedder("minilm")
    table = defaultdict[tuple[str, str], list[bool]](list)
    for pair in map(json.loads, PAIRS.read_text().splitlines()):
        for name, right in results(pair, embedder).items():
            table[pair["split"], name].append(right)
    for (split, name), each in table.items():
        print(f"| {split} | {name} | {sum(each)} of {len(each)} | {fmean(each):.2f} |")
    for name in ("locomo", "beam"):
        indexes = build_indexes(SETS[name].events(), embedder).values()
        ended, stored = sum(len(index.ends) for index in indexes), sum(map(len, indexes))
        print(f"| {name} | turns superseded | {ended} of {stored} | |")


if __name__ == "__main__":
    main()
