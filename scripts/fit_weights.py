"""Fit the default weights of `auto`, and report them on conversations and on whole sets that were left out.

    python -m scripts.fit_weights [--embedder fast] [--write]

The model is a softmax over each query's candidates, fitted to all the sets at once by Newton's method.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from emotrace.models.embedder import Embedder
from emotrace.models.loading import load_embedder
from emotrace.recall.candidates import Candidates
from emotrace.recall.index.columns import Mask
from emotrace.recall.ranker import signal_values
from emotrace.recall.search import Search
from emotrace.recall.shortlist import shortlist
from emotrace.recall.signals import SIGNALS
from emotrace.recall.signals.affective import AFFECTIVE_SIGNALS
from emotrace.scoring.learning.weights import DEFAULT_WEIGHTS
from scripts.recall_cases import FOLDS, Case, all_cases
from scripts.recall_report import baselines, print_table, ranked

OUTPUT = Path(__file__).resolve().parents[1] / "scoring" / "learning" / "default_weights.json"
Array = NDArray[np.float32]

# Each set's share of the loss. The sets made from the same diary have one share between them.
SHARES = {
    "locomo": 3.0,
    "beam": 2.0,
    "madial": 1.0,
    "diary-plain": 1.0,
    "diary-labelled": 0.5,
    "diary": 0.15,
    "query-labelled": 0.15,
    "diary-italian": 0.2,
    "tiny": 1.0,
    "last-turn": 1.0,
    "look-ups": 1.5,
    "assistant": 0.3,
    "unnamed": 0.2,
    # Only scored: an adjustment handles it, and no weight.
    "dated": 0.0,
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


class Problem:
    """Every case's candidates, one case after another: their signals, and which are relevant."""

    def __init__(self, cases: Sequence[Case], embedder: Embedder, names: Sequence[str]) -> None:
        self.cases, self.names = cases, list(names)
        searches = [Search(case.index, case.query, embedder) for case in cases]
        self.found = [Candidates(search, shortlist(search, DEFAULT_WEIGHTS)) for search in searches]
        self.counts = np.array([len(each.rows) for each in self.found])
        self.starts = self.counts.cumsum() - self.counts
        self.values = np.zeros((self.counts.sum(), len(names)), np.float32)
        self.truth = np.zeros(len(self.values), np.float32)
        for case, found, start in zip(cases, self.found, self.starts, strict=True):
            rows = slice(start, start + len(found.rows))
            for name, line in signal_values(found, {name: SIGNALS[name] for name in names}).items():
                self.values[rows, self.names.index(name)] = line - line.mean()
            ids = [found.index.at(row).id for row in found.rows]
            self.truth[rows] = [(id_ in case.relevant) / len(case.relevant) for id_ in ids]
        self.sets = np.array([case.set for case in cases])
        self.sources = np.array([case.source for case in cases])
        self.folds = np.array([case.fold for case in cases])
        shares = np.array([SHARES[name] / np.sum(self.sets == name) for name in self.sets], np.float32)
        self.truth *= (shares / shares.sum()).repeat(self.counts)

    def scores(self, weights: Mapping[str, float]) -> Array:
        return self.values @ np.array([weights.get(name, 0) for name in self.names], np.float32)

    def fit(self, start: Mapping[str, float], steps: int, without: Mask | None = None) -> dict[str, float]:
        """Fit the signals of `start` that are not chosen, on all cases but those `without`."""
        free = [name for name in start if name not in CHOSEN]
        values = self.values.take([self.names.index(name) for name in free], axis=1)
        truth = self.truth if without is None else self.truth * ~without.repeat(self.counts)
        fixed, mass = self.scores(CHOSEN), np.add.reduceat(truth, self.starts)
        weights = np.array([start[name] for name in free], np.float32)
        for _ in range(steps):
            chances = np.exp(self._log_softmax(values @ weights + fixed))
            expected = np.add.reduceat(values * chances[:, None], self.starts)
            gradient = mass @ expected - truth @ values + _RIDGE * weights
            scaled = values * np.sqrt(chances * mass.repeat(self.counts))[:, None]
            hessian = scaled.T @ scaled - (expected.T * mass) @ expected + _RIDGE * np.eye(len(free))
            step = np.linalg.solve(hessian, gradient)
            weights -= step / max(np.abs(step).max() / 2, 1)
        return CHOSEN | dict(zip(free, weights.tolist(), strict=True))

    def held_out(self, weights: Mapping[str, float], groups: NDArray[np.generic], steps: int = 2) -> Array:
        """Each group's scores, from weights fitted without it."""
        scores = self.scores(weights)
        for group in np.unique(groups):
            tested = (groups == group).repeat(self.counts)
            scores[tested] = self.scores(self.fit(weights, steps, groups == group))[tested]
        return scores

    def loss(self, scores: Array) -> float:
        return float(-(self.truth * self._log_softmax(scores)).sum())

    def rankings(self, scores: Array) -> list[list[str]]:
        return list(map(ranked, self.found, np.split(scores, self.starts[1:])))

    def _log_softmax(self, scores: Array) -> Array:
        shifted = np.maximum(scores - np.maximum.reduceat(scores, self.starts).repeat(self.counts), -30)
        logs: Array = shifted - np.log(np.add.reduceat(np.exp(shifted), self.starts)).repeat(self.counts)
        return logs


def fit_defaults(problem: Problem) -> dict[str, float]:
    weights = problem.fit({name: 0.0 for name in problem.names if name not in AFFECTIVE_SIGNALS}, steps=12)
    for name in problem.names:
        if name not in weights:
            tried = problem.fit(weights | {name: 0.0}, steps=3)
            before, after = (problem.loss(problem.held_out(each, problem.folds)) for each in (weights, tried))
            print(f"{name:16} weight {tried[name]:+.2f}, held-out loss lower by {before - after:+.4f}")
            weights = tried if before - after >= EARNED else weights
    return weights


def report(problem: Problem, weights: Mapping[str, float], embedder: Embedder) -> None:
    columns = {
        f"a {FOLDS}th left out": problem.held_out(weights, problem.folds),
        "its set left out": problem.held_out(weights, problem.sources, steps=6),
        "committed": problem.scores(DEFAULT_WEIGHTS),
    }
    rankings = {name: problem.rankings(scores) for name, scores in columns.items()}
    print_table(problem.cases, baselines(problem.cases, embedder) | rankings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--embedder", default="minilm")
    parser.add_argument("--quick", action="store_true", help="do not try the affective signals")
    parser.add_argument("--write", action="store_true", help=f"replace {OUTPUT.name}")
    options = parser.parse_args()
    embedder = load_embedder(options.embedder)
    names = [name for name in SIGNALS if not (options.quick and name in AFFECTIVE_SIGNALS)]
    problem = Problem(all_cases(embedder), embedder, names)
    weights = fit_defaults(problem)
    report(problem, weights, embedder)
    table = json.dumps({name: round(weights.get(name, 0.0), 2) for name in SIGNALS}, indent=2)
    if options.write:
        OUTPUT.write_text(table + "\n")
    else:
        print(table)


if __name__ == "__main__":
    main()
