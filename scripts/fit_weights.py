"""Fit the default weights of `auto`, and report them on held-out conversations and stories.

    python -m scripts.fit_weights [--embedder fast] [--write]

The model is a softmax over each query's candidates, fitted to all the sets at once by Newton's method.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.recall_sets import SETS
from emotrace.models.embedder import Embedder
from emotrace.models.loading import load_embedder
from emotrace.recall.candidates import Candidates
from emotrace.recall.ranker import signal_values
from emotrace.recall.search import Search
from emotrace.recall.shortlist import shortlist
from emotrace.recall.signals import SIGNALS
from emotrace.recall.signals.affective import AFFECTIVE_SIGNALS
from emotrace.scoring.learning.measures import MEASURES
from emotrace.scoring.learning.weights import DEFAULT_WEIGHTS
from scripts.recall_cases import FOLDS, Case, all_cases

OUTPUT = Path(__file__).resolve().parents[1] / "scoring" / "learning" / "default_weights.json"
Array = NDArray[np.float32]

# Each set's share of the loss. The sets made from the same diary have one share between them.
SHARES = {
    "locomo": 3.0,
    "madial": 1.0,
    "diary-plain": 1.0,
    "diary-labelled": 0.5,
    "diary": 0.15,
    "query-labelled": 0.15,
    "diary-italian": 0.2,
    "tiny": 1.0,
    "last-turn": 1.0,
    "look-ups": 1.5,
}
# Chosen, not fitted. The sets have no live session, context, importance, earlier feedback or look-alike
# identifiers; `semantic` is nearly the same as `standout` within one query; `recency` settles near ties.
CHOSEN = {
    "semantic": 3.0,
    "emotional": 0.5,
    "process": 0.5,
    "context": 0.5,
    "trouble": 1.5,
    "identifier": 4.0,
    "same_state": 0.0,
    "recency": 0.1,
    "importance": 1.5,
    "usefulness": 0.0,
}
# An affective signal keeps a weight of zero unless it lowers the held-out loss by this much.
EARNED = 0.01
_RIDGE = 3e-4
_ABSENT = -1e4


class Problem:
    """Every case's candidates, padded to one length: their signals, and which are relevant."""

    def __init__(self, cases: Sequence[Case], embedder: Embedder) -> None:
        self.cases, self.names = cases, list(SIGNALS)
        searches = [Search(case.index, case.query, embedder) for case in cases]
        found = [Candidates(search, shortlist(search, DEFAULT_WEIGHTS)) for search in searches]
        self.ids = [[each.index.at(row).id for row in each.rows] for each in found]
        shape = len(cases), max(map(len, self.ids))
        self.values = np.zeros((*shape, len(self.names)), np.float32)
        self.padding = np.full(shape, _ABSENT, np.float32)
        self.truth = np.zeros(shape, np.float32)
        for at, (case, ids) in enumerate(zip(cases, self.ids, strict=True)):
            for name, line in signal_values(found[at], SIGNALS).items():
                self.values[at, : len(ids), self.names.index(name)] = line - line.mean()
            self.padding[at, : len(ids)] = 0
            self.truth[at, : len(ids)] = [(id_ in case.relevant) / len(case.relevant) for id_ in ids]
        self.sets = np.array([case.set for case in cases])
        self.folds = np.array([case.fold for case in cases])
        shares = np.array([SHARES[name] / np.sum(self.sets == name) for name in self.sets], np.float32)
        self.truth *= shares[:, None] / shares.sum()

    def scores(self, weights: Mapping[str, float]) -> Array:
        return (
            self.values @ np.array([weights.get(name, 0) for name in self.names], np.float32) + self.padding
        )

    def fit(self, start: Mapping[str, float], truth: Array, steps: int) -> dict[str, float]:
        """Fit the signals of `start` that are not chosen."""
        free = [name for name in start if name not in CHOSEN]
        values = self.values[:, :, [self.names.index(name) for name in free]]
        fixed, mass = self.scores(CHOSEN), truth.sum(axis=1)
        weights = np.array([start[name] for name in free], np.float32)
        for _ in range(steps):
            chances = np.exp(_log_softmax(values @ weights + fixed))
            expected = np.einsum("qn,qnd->qd", chances, values)
            gradient = mass @ expected - np.einsum("qn,qnd->d", truth, values) + _RIDGE * weights
            scaled = (values * np.sqrt(chances * mass[:, None])[:, :, None]).reshape(-1, len(free))
            hessian = scaled.T @ scaled - (expected.T * mass) @ expected + _RIDGE * np.eye(len(free))
            step = np.linalg.solve(hessian, gradient)
            weights -= step / max(np.abs(step).max() / 2, 1)
        return CHOSEN | dict(zip(free, weights.tolist(), strict=True))

    def held_out(self, weights: Mapping[str, float]) -> Array:
        """Each fold's scores, from weights fitted without it."""
        scores = self.scores(weights)
        for fold in range(FOLDS):
            tested = self.folds == fold
            truth = self.truth * ~tested[:, None] * np.float32(FOLDS / (FOLDS - 1))
            scores[tested] = self.scores(self.fit(weights, truth, steps=3))[tested]
        return scores

    def loss(self, scores: Array) -> float:
        return float(-(self.truth * _log_softmax(scores)).sum())

    def measured(self, scores: Array) -> dict[str, float]:
        results = np.zeros(len(self.cases))
        for at, (case, ids) in enumerate(zip(self.cases, self.ids, strict=True)):
            ranked = [ids[place] for place in np.argsort(-scores[at, : len(ids)])[:10]]
            results[at] = MEASURES[SETS[case.set].measure if case.set in SETS else "top-1"](
                ranked, case.relevant
            )
        return {name: float(results[self.sets == name].mean()) for name in SHARES}


def _log_softmax(scores: Array) -> Array:
    shifted = np.maximum(scores - scores.max(axis=1, keepdims=True), -40)
    logs: Array = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs


def fit_defaults(problem: Problem, try_affective: bool) -> dict[str, float]:
    start = dict.fromkeys((name for name in SIGNALS if name not in AFFECTIVE_SIGNALS), 0.0)
    weights = problem.fit(start, problem.truth, steps=14)
    for name in AFFECTIVE_SIGNALS if try_affective else ():
        if name not in CHOSEN:
            tried = problem.fit(weights | {name: 0.0}, problem.truth, steps=3)
            gain = problem.loss(problem.held_out(weights)) - problem.loss(problem.held_out(tried))
            print(f"{name:16} weight {tried[name]:+.2f}, held-out loss lower by {gain:+.4f}")
            weights = tried if gain >= EARNED else weights
    return weights


def report(problem: Problem, weights: Mapping[str, float]) -> None:
    columns = {
        "held out": problem.held_out(weights),
        "fitted": problem.scores(weights),
        "committed": problem.scores(DEFAULT_WEIGHTS),
    }
    results = [problem.measured(scores) for scores in columns.values()]
    print(f"{'set':16}{'queries':>8}" + "".join(f"{name:>11}" for name in columns))
    for name in SHARES:
        print(
            f"{name:16}{np.sum(problem.sets == name):8}" + "".join(f"{each[name]:11.3f}" for each in results)
        )
    print(f"{'loss':24}" + "".join(f"{problem.loss(scores):11.3f}" for scores in columns.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--embedder", default="minilm")
    parser.add_argument("--quick", action="store_true", help="do not try the affective signals")
    parser.add_argument("--write", action="store_true", help=f"replace {OUTPUT.name}")
    options = parser.parse_args()
    embedder = load_embedder(options.embedder)
    problem = Problem(all_cases(embedder), embedder)
    weights = fit_defaults(problem, try_affective=not options.quick)
    report(problem, weights)
    table = json.dumps({name: round(weights.get(name, 0.0), 2) for name in SIGNALS}, indent=2)
    if options.write:
        OUTPUT.write_text(table + "\n")
    else:
        print(table)


if __name__ == "__main__":
    main()
