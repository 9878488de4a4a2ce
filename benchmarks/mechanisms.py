"""What each affective mechanism does to recall, to false alarms, and to the cost of a write.

    python -m benchmarks.mechanisms [--parts recall alarms cost]

Recall is scored on each half of a set's queries after feedback on the other half, since most mechanisms
have no weight, or do not act, until then. That part calls the ranker and the learner directly.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from statistics import fmean, median

from msgspec.structs import replace

from benchmarks.recall import Table, show
from benchmarks.recall_sets import SETS, RecallSet
from benchmarks.shared import read_lines
from emotrace import Client
from emotrace.models.loading import load_embedder
from emotrace.offline.evaluation import Json
from emotrace.recall.index.subject import SubjectIndex
from emotrace.recall.query import Query
from emotrace.recall.ranker import Ranking, completed, rank
from emotrace.recall.signals.affective import AFFECTIVE_SIGNALS
from emotrace.schemas.events import Affect
from emotrace.schemas.stored.affect import MECHANISMS, SubjectAffect
from emotrace.schemas.stored.learning import Learned
from emotrace.schemas.stored.memories import Memory
from emotrace.scoring.affect.emotions import nearest_emotion
from emotrace.scoring.affect.window import Window
from emotrace.scoring.learning.measures import MEASURES
from emotrace.scoring.learning.weights import learn, weights_for
from emotrace.server.serving import running
from emotrace.settings import Settings
from emotrace.workers.remember.affect import AffectModel
from emotrace.workers.remember.labelling import label
from emotrace.workers.runtime.embedding import Vectorizer
from scripts.recall_cases import Recording, build_indexes

_SETS = ("locomo", "madial", "diary-labelled", "diary-plain")
# These change what is stored. The others reach recall only through a signal.
_SWITCHED = {"drift": ["drift"], "separation": ["separation"], "strengthening": ["strengthening"]}
_SWITCHED |= {"spacing": ["spacing"], "every switch": list(MECHANISMS)}
_RERANKED = 24
# One split of madial's 80 queries moves its figures by about 0.01, so it gets several.
_SEEDS = {"madial": range(0, 60, 10)}
_ROUNDS, _TEXTS = 5, 500


@contextmanager
def serving(embedder: str = "minilm") -> Iterator[Client]:
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Settings(port=0, data=folder, embedder=embedder)) as server,
        Client(server.url, key="") as client,
    ):
        yield client


class Trial:
    """A fresh copy of a set, with some mechanisms on, and weights that have yet to learn."""

    def __init__(self, stored: Mapping[str, SubjectIndex], embedder: Recording, on: frozenset[str]) -> None:
        self._embedder = embedder
        self._pooled, self._contexts = Learned(), defaultdict[str, Learned](Learned)
        self._subjects = {}
        for subject, original in stored.items():
            held, index = dict[str, Memory](), SubjectIndex(embedder.dimensions)
            imprinter = AffectModel(Window(SubjectAffect(), held, embedder.dimensions), held, on)
            memories = [replace(memory, vectors=b"") for memory in original]
            Vectorizer(embedder).fill(memories)
            for memory in memories:
                imprinter.write(memory)
            index.put([replace(memory) for memory in held.values()])
            self._subjects[subject] = index, held, imprinter

    def ask(self, asked: Json, k: int = 10, include: Sequence[str] = ()) -> tuple[Ranking, Learned]:
        affect = Affect(**asked["affect"]) if "affect" in asked else None
        own = self._contexts[nearest_emotion(affect) if affect else ""]
        query = Query(
            text=asked["query"], k=k, affect=affect, affect_supplied=bool(affect), include=(*include,)
        )
        index = self._subjects[asked["subject"]][0]
        return rank(index, query, self._embedder, weights_for(self._pooled, own, "pairwise")), own

    def teach(self, asked: Json) -> None:
        index, held, imprinter = self._subjects[asked["subject"]]
        useful = [id for id in asked["relevant"] if id in held]
        ranking, own = self.ask(asked, include=useful)
        shown = completed(index, Query(text=asked["query"]), self._embedder, ranking.shown)
        learn(self._pooled, own, shown, useful, "pairwise")
        imprinter.confirm(useful, self._embedder.vector(asked["query"]), arrived=0.0)
        index.put([replace(held[id]) for id in useful])


def without(ranking: Ranking, signal: str) -> list[str]:
    """The hits in the order that they would have with one weight at zero."""
    share = ranking.weights.get(signal, 0.0) / (sum(map(abs, ranking.weights.values())) or 1)
    hits = sorted(ranking.hits, key=lambda hit: share * hit.scores.get(signal, 0.0) - hit.score)
    return [hit.memory.event for hit in hits]


def effects_on(chosen: RecallSet, embedder: Recording) -> tuple[float, dict[str, float]]:
    """The score with everything on, and what each signal and each switch adds to it."""
    stored, measure = build_indexes(chosen.events(), embedder), MEASURES[chosen.measure]
    everything = chosen.queries()
    orders = [
        random.Random(seed).sample(everything, len(everything)) for seed in _SEEDS.get(chosen.name, [0])
    ]
    scores = defaultdict[str, list[float]](list)
    for name, off in {"": [], **_SWITCHED}.items():
        print(f"{chosen.name}: {name or 'signals'}", file=sys.stderr)
        for queries, tested in product(orders, (0, 1)):
            trial = Trial(stored, embedder, frozenset(MECHANISMS) - {*off})
            for asked in queries[1 - tested :: 2]:
                trial.teach(asked)
            for asked in queries[tested::2]:
                ranking, _ = trial.ask(asked, k=10 if off else _RERANKED)
                for signal in [name] if off else ["", *AFFECTIVE_SIGNALS]:
                    scores[signal].append(measure(without(ranking, signal), asked["relevant"]))
    whole = fmean(scores.pop(""))
    return whole, {name: whole - fmean(each) for name, each in scores.items()}


def recall() -> None:
    embedder = Recording(load_embedder("minilm"))
    table: Table = defaultdict(dict)
    for name in _SETS:
        whole, effects = effects_on(SETS[name], embedder)
        table["score with all on"][name] = f"{whole:.3f}"
        for part, effect in effects.items():
            table[part][name] = f"{effect:+.3f}" if abs(effect) >= 0.0005 else "0"
    show("What it adds", table)


def alarms() -> None:
    with serving() as client:
        for name in ("recall/locomo.events.jsonl", "runs/airline.jsonl.gz"):
            events = [event for event in read_lines(name) if event["kind"] == "user"]
            client.send(events, wait=True)
            sessions = {(event["subject"], event["session"]) for event in events}
            alerts = [alert for session in sessions for alert in client.episode(*session)["alerts"]]
            raised = sum("estimated" in alert["evidence"] for alert in alerts)
            print(f"{name}: {raised} escalations by estimated affect in {len(sessions)} sessions")


def model_seconds(spec: str, rounds: list[list[Json]]) -> Iterator[float]:
    """CPU time of the affective model alone: estimating affect, and imprinting."""
    embedder, held = load_embedder(spec), dict[str, Memory]()
    imprinter = AffectModel(Window(SubjectAffect(), held, embedder.dimensions), held, frozenset(MECHANISMS))
    blank = Memory("", "message", "", "", "", 0.0, role="user")
    for events in rounds:
        memories = [replace(blank, id=e["id"], session=e["session"], text=e["text"]) for e in events]
        Vectorizer(embedder).fill(memories)
        began = time.process_time()
        label(memories, embedder)
        for memory in memories:
            imprinter.write(memory)
        yield time.process_time() - began


def write_seconds(spec: str, rounds: list[list[Json]], bare: bool) -> Iterator[float]:
    """CPU time from the client to the commit, without Redis's own."""
    with serving(spec) as client:
        if bare:
            client.update_settings(emotional=False, mechanisms=dict.fromkeys(MECHANISMS, False))
        for events in rounds:
            began = time.process_time()
            client.send([event | {"subject": "one"} for event in events], wait=True)
            yield time.process_time() - began


def cost() -> None:
    events = SETS["locomo"].events()
    rounds = [events[start : start + _TEXTS] for start in range(0, _ROUNDS * _TEXTS, _TEXTS)]
    print("\n| CPU µs a memory | all off | all on | the model alone |\n|---|---|---|---|")
    for spec in ("minilm", "fast"):
        runs = write_seconds(spec, rounds, bare=True), write_seconds(spec, rounds, bare=False)
        # Round by round in turn, so that a busy machine slows all three alike.
        times = zip(*zip(*runs, model_seconds(spec, rounds), strict=True), strict=True)
        print(f"| `{spec}` | " + " | ".join(f"{median(each) / _TEXTS * 1e6:.0f}" for each in times) + " |")


def main() -> None:
    parts = {"recall": recall, "alarms": alarms, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
