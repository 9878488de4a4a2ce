"""Rankings of the fitting cases, scored by set and by kind of question, beside three simple baselines."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from benchmarks.recall_sets import SETS
from emotrace.models.embedder import Embedder
from emotrace.recall.candidates import Candidates
from emotrace.recall.ranker import adjusted
from emotrace.recall.search import Search
from emotrace.scoring.learning.measures import MEASURES
from emotrace.scoring.vectors import Floats
from scripts.recall_cases import Case

Rankings = Sequence[Sequence[str]]

_LOCOMO_KINDS = {"1": "several turns", "2": "time", "3": "inference", "4": "one turn"}
_FUSION_OFFSET = 60
_DEPTH = 100


def ranked(found: Candidates, scores: Floats) -> list[str]:
    """The ids as `auto` would order them, given the weighted sums of their signals."""
    order = np.argsort(-adjusted(found, scores)[0], kind="stable")
    return [found.index.at(row).id for row in found.rows[order[:_DEPTH]]]


def baselines(cases: Sequence[Case], embedder: Embedder) -> dict[str, Rankings]:
    """By cosine, BM25, and their reciprocal ranks added. Each is stronger for taking speakers' names out."""
    rankings = defaultdict[str, list[list[str]]](list)
    for case in cases:
        index, search = case.index, Search(case.index, replace(case.query, strategy="semantic"), embedder)
        scores = {"cosine": search.cosines[:-1], "BM25": search.bm25}
        ranks = np.argsort(np.argsort(-np.array(list(scores.values())), kind="stable"))
        for name, values in (scores | {"fusion": (1 / (_FUSION_OFFSET + ranks)).sum(axis=0)}).items():
            rankings[name].append([index.at(row).id for row in np.argsort(-values, kind="stable")[:_DEPTH]])
    return dict(rankings)


def measured(cases: Sequence[Case], rankings: Rankings) -> dict[str, list[float]]:
    """Each case's result, under its set and under its kind of question."""
    results = defaultdict[str, list[float]](list)
    for case, ranking in zip(cases, rankings, strict=True):
        result = MEASURES[SETS[case.set].measure if case.set in SETS else "top-1"](ranking, case.relevant)
        results[case.set].append(result)
        if case.kind and case.set in SETS:
            results[f"{case.set}: {_LOCOMO_KINDS.get(case.kind, case.kind)}"].append(result)
        if case.set == "beam":
            results["beam, top-1"].append(MEASURES["top-1"](ranking, case.relevant))
        if case.outdated:
            first = next((id for id in ranking if id in case.relevant | case.outdated), None)
            results["beam, newer above older"].append(first in case.relevant)
    return results


def print_table(cases: Sequence[Case], columns: Mapping[str, Rankings]) -> None:
    results = [measured(cases, rankings) for rankings in columns.values()]
    print(f"| | queries | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 2)}")
    for name in sorted(results[0]):
        print(f"| {name} | {len(results[0][name])} |", *(f"{fmean(each[name]):.3f} |" for each in results))
