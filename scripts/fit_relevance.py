"""Fit the model of `relevance`, and report it on conversations and on whole sets that were left out.

    python -m scripts.fit_relevance [--write]

It learns from the hits of the cases of `fit_weights`, of BEAM's unanswerable questions, and of queries made
to have no answer. `mentions.jsonl` is model-written: each question has a turn that answers it, and one that
only mentions its matter. Run it after `fit_weights`, whose weights it reads.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from benchmarks.recall_sets import SETS
from emotrace.models.embedder import Embedder
from emotrace.models.loading import load_embedder
from emotrace.recall.candidates import Candidates
from emotrace.recall.query import Query
from emotrace.recall.ranker import rank
from emotrace.recall.relevance import inputs
from emotrace.recall.search import Search
from emotrace.recall.speakers import speaker_of
from emotrace.scoring.learning.relevance import RelevanceModel, default_model
from emotrace.scoring.learning.weights import DEFAULT_WEIGHTS
from emotrace.scoring.text.answers import Kind
from emotrace.scoring.vectors import Numbers
from scripts.recall_cases import FOLDS, Case, Recording, all_cases, build_indexes

OUTPUT = Path(__file__).resolve().parents[1] / "scoring" / "learning" / "relevance.json"
MENTIONS = Path(__file__).resolve().parents[1] / "benchmarks" / "scenarios" / "mentions.jsonl"
INPUTS = (
    *("", "score", "behind_best", "semantic", "best_cosine", "standout", "words", "all_words", "phrases"),
    *("own_words", "window_words", "exchange_words", "known_words", "told_words", "query_words", "size"),
    *("request", "names_speaker", "speaker", "long_answer", "both_asked", "instruction_for_request"),
    *("preference", "period", "identifier", "change", "instruction", "first_mention", "lacks_focus"),
    *(f"{part}_{kind}" for part in ("asks", "gives", "prompt") for kind in get_args(Kind) if kind),
)
# Hits of these sets that are not the one named may well bear on the query too.
_SKIPPED = ("diary", "diary-labelled", "diary-italian", "query-labelled", "dated")
_BEST_HIT_WEIGHT = 3.0
_HIDDEN = 6
_RIDGE = 1e-4
_STEPS = 600
_TURNS_AROUND = 80


class Hits:
    """The model's inputs for each case's hits, one case after another."""

    def __init__(self, cases: Sequence[Case], embedder: Embedder) -> None:
        rows, truth, owners, scores = [], [], [], []
        for number, case in enumerate(cases):
            hits = rank(case.index, replace(case.query, k=24), embedder, DEFAULT_WEIGHTS).hits
            found = Candidates(
                Search(case.index, case.query, embedder),
                np.array([case.index.rows[h.memory.id] for h in hits]),
            )
            signals = {name: np.array([hit.scores[name] for hit in hits]) for name in hits[0].scores}
            given = {"": np.ones(len(hits)), **inputs(found, signals)}
            rows.append(np.array([given.get(name, np.zeros(len(hits))) for name in INPUTS]).T[:10])
            truth += [hit.memory.id in case.relevant for hit in hits[:10]]
            scores += [hit.score for hit in hits[:10]]
            owners += [number] * len(hits[:10])
        self.cases, self.values, self.truth = cases, np.vstack(rows), np.array(truth)
        self.owners, self.scores = np.array(owners), np.array(scores)
        self.first = np.diff(self.owners, prepend=-1) > 0
        self.sets = np.array([case.set for case in cases])[self.owners]
        self.sources = np.array(["written" if "written" in c.set else c.source for c in cases])[self.owners]

    def fit(self, used: NDArray[np.bool_]) -> RelevanceModel:
        """By Adam on all the hits at once. A source's share of the loss goes by the root of its size."""
        values, truth = self.values[used].astype(np.float32), self.truth[used].astype(np.float32)
        # They are few, and the only real questions on a matter that was mentioned and never explained.
        sources = np.where(self.sets == "beam abstention", self.sets, self.sources)
        _, source, sizes = np.unique(sources[used], return_inverse=True, return_counts=True)
        shares = np.where(self.first[used], _BEST_HIT_WEIGHT, 1) / np.sqrt(sizes[source])
        shares = (shares / shares.sum()).astype(np.float32)
        weights = np.random.default_rng(0).normal(0, 0.3, (len(INPUTS) + 1, _HIDDEN + 1)).astype(np.float32)
        mean, square = np.zeros_like(weights), np.zeros_like(weights)
        for step in range(1, _STEPS + 1):
            sums, outer = values @ weights[:-1], weights[-1, 1:]
            hidden = np.tanh(sums[:, 1:])
            errors = (1 / (1 + np.exp(-sums[:, 0] - hidden @ outer)) - truth) * shares
            back = np.column_stack([errors, errors[:, None] * outer * (1 - hidden**2)])
            gradient = np.vstack([values.T @ back, np.append(0, errors @ hidden)]) + _RIDGE * weights
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weights -= 0.05 * (1 - step / _STEPS) * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        table = weights.astype(float).round(3).tolist()
        return RelevanceModel(dict(zip(INPUTS, table, strict=False)), table[-1][1:])

    def held_out(self, groups: NDArray[np.generic]) -> Numbers:
        chances = np.zeros(len(self.truth))
        for group in np.unique(groups):
            values = self.values[groups == group]
            model = self.fit(groups != group)
            chances[groups == group] = model.chances(dict(zip(INPUTS, values.T, strict=True)), len(values))
        return chances


def unanswerable(cases: Sequence[Case]) -> Iterator[Case]:
    """A query without its answers, or asked of another subject, or of the other speaker; and BEAM's own."""
    chance, nothing = random.Random(0), frozenset[str]()
    subjects = {id(case.index): case for case in cases if case.set in ("locomo", "beam")}
    for case in cases[::3]:
        if case.set in ("locomo", "beam", "tiny", "diary-plain") and len(case.index) > len(case.relevant):
            query = replace(case.query, without=tuple(case.relevant))
            yield case._replace(set=f"{case.set} without", query=query, relevant=nothing)
    for number, case in enumerate(cases):
        if case.set == "beam" or (case.set == "locomo" and number % 3 == 1):
            other = chance.choice(
                [o for o in subjects.values() if o.set == case.set and o.index is not case.index]
            )
            yield other._replace(set=f"{case.set} elsewhere", query=case.query, relevant=nothing)
    for case in cases[2::3]:
        names = [name.title() for name in case.index.labels(speaker_of).numbers if name]
        if case.set == "locomo" and case.kind == "4" and sum(name in case.query.text for name in names) == 1:
            named, unnamed = sorted(names, key=lambda name: name not in case.query.text)
            query = replace(case.query, text=case.query.text.replace(named, unnamed))
            yield case._replace(set="locomo other speaker", query=query, relevant=nothing)
    for asked in SETS["beam"].unanswerable():
        case = next(each for each in subjects.values() if f"{asked['subject']}.0" in each.index.rows)
        yield case._replace(
            set="beam abstention", query=replace(case.query, text=asked["query"]), relevant=nothing
        )


def mentions(embedder: Embedder) -> Iterator[Case]:
    """Each turn takes the place of a user's, in a talk with an assistant and in one between friends."""
    chance, talks = random.Random(0), []
    for name in ("beam", "locomo"):
        subjects = defaultdict(list)
        for event in SETS[name].events():
            subjects[event["subject"]].append(event)
        talks.append([events[:_TURNS_AROUND] for events in subjects.values()])
    for number, line in enumerate(map(json.loads, MENTIONS.read_text().splitlines())):
        for talk in map(chance.choice, talks):
            at = chance.choice([place for place, event in enumerate(talk) if event["kind"] == "user"])
            for name, field, relevant in (
                ("written", "answer", ["turn"]),
                ("written mention", "mention", []),
            ):
                events = [*talk[:at], talk[at] | {"id": "turn", "text": line[field]}, *talk[at + 1 :]]
                [index] = build_indexes(events, embedder).values()
                yield Case(name, number % FOLDS, index, Query(text=line["question"]), frozenset(relevant))


def auc(high: Numbers, low: Numbers) -> float:
    return float(np.mean(np.sign(high[:, None] - low) + 1) / 2)


def calibration_error(chances: Numbers, truth: NDArray[np.bool_]) -> float:
    """The mean gap between chance and share of true hits, in ten bins."""
    return float(np.abs(np.bincount((chances * 10).astype(int), chances - truth)).sum() / len(truth))


def report(hits: Hits) -> None:
    folds = np.array([case.fold for case in hits.cases])[hits.owners]
    columns = {
        "`score`": hits.scores,
        "cosine": hits.values[:, INPUTS.index("best_cosine")],
        "a 5th left out": hits.held_out(folds),
        "its set left out": hits.held_out(hits.sources),
        "committed": default_model().chances(dict(zip(INPUTS, hits.values.T, strict=True)), len(hits.truth)),
    }
    print(f"| best hit, AUC against | queries | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 2)}")
    for name in sorted({each for each in hits.sets.tolist() if " " in each}):
        high, low = (hits.first & (hits.sets == each) for each in (name.split()[0], name))
        print(f"| {name} | {low.sum()} |", *(f"{auc(v[high], v[low]):.2f} |" for v in columns.values()))
    for name in ("locomo", "beam", "tiny"):
        own = np.char.startswith(hits.sets, name)
        errors = [calibration_error(v[own], hits.truth[own]) for v in list(columns.values())[2:]]
        print(f"| calibration error, {name} | | | |", *(f"{error:.3f} |" for error in errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--write", action="store_true", help=f"replace {OUTPUT.name}")
    options = parser.parse_args()
    embedder = Recording(load_embedder("minilm"))
    cases = [case for case in all_cases(embedder) if case.set not in _SKIPPED]
    hits = Hits([*cases, *unanswerable(cases), *mentions(embedder)], embedder)
    if options.write:
        OUTPUT.write_bytes(msgspec.json.encode(hits.fit(np.ones_like(hits.first))) + b"\n")
        default_model.cache_clear()
    report(hits)


if __name__ == "__main__":
    main()
