"""Recall on the public sets through the HTTP API, beside three other memory libraries.

    python -m benchmarks.recall [--no-peers] [--quick] [--misfit] [--embedder SPEC] [--sets NAME...]

It prints each strategy and peer, `rerank`, `auto` without each signal, and `auto` after feedback.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from statistics import fmean
from typing import get_args

from benchmarks.peers.environment import run_among_peers
from benchmarks.recall_sets import SETS, RecallSet
from emotrace import Client
from emotrace.offline import evaluation
from emotrace.offline.evaluation import Json, Judge
from emotrace.offline.questions import Question
from emotrace.recall.signals import SIGNALS, assistant, standing
from emotrace.schemas.requests import Strategy
from emotrace.scoring.learning.measures import MEASURES, interval
from emotrace.scoring.learning.weights import DEFAULT_WEIGHTS
from emotrace.server.serving import running
from emotrace.settings import Settings

# For each row, a figure for each set.
Table = dict[str, dict[str, str]]

_RERANKED = 100
_SAMPLED = 200
_WRONG_SHARE = 0.2
_TAUGHT = ("locomo", "beam", "madial")
_copies = count()
# Signals that stand in for one another are also taken away together.
_GROUPS = {
    "all turns": ("nearby_meaning", "nearby_words", "answer_meaning", "answer_words"),
    "all session": ("session_meaning", "session_topic", "session_words"),
    "all own words": ("words", "roots", "all_words", "phrases", "ruled_out"),
    "all priors": ("length", "details", "question", "impersonal"),
}


def ingest(client: Client, chosen: RecallSet) -> list[Question]:
    """Store a fresh copy of the set, since feedback leaves its mark on memories. Gives its queries."""
    prefix = f"{next(_copies)}-"
    answer = client.send(
        [event | {"subject": prefix + event["subject"]} for event in chosen.events()], wait=True
    )
    while not answer["visible"]:
        answer = client.send([], wait=True)
    return [
        Question.model_validate(query | {"subject": prefix + query["subject"]}) for query in chosen.queries()
    ]


def scored(
    chosen: RecallSet, questions: Sequence[Question], rankings: Iterable[Sequence[str]]
) -> list[float]:
    measure = MEASURES[chosen.measure]
    return [measure(ranking, asked.relevant) for asked, ranking in zip(questions, rankings, strict=True)]


def ablations(client: Client, chosen: RecallSet, questions: Sequence[Question]) -> dict[str, float]:
    """The change when the best hits are ranked again with a weight at zero, and the rest as they are."""
    answers = [evaluation.ask(client, question, k=_RERANKED) for question in questions]

    def without(names: Sequence[str]) -> float:
        rankings = []
        for answer in answers:
            weights = answer["weights"]
            total, gone = sum(map(abs, weights.values())), [name for name in names if name in weights]
            left = [
                hit["score"] * total - sum(weights[n] * hit["scores"][n] for n in gone)
                for hit in answer["hits"]
            ]
            best = sorted(range(len(left)), key=left.__getitem__, reverse=True)[:10]
            rankings.append([answer["hits"][at]["event"] for at in best])
        return fmean(scored(chosen, questions, rankings))

    weighed = dict.fromkeys(
        name for answer in answers for name, weight in answer["weights"].items() if weight
    )
    whole = without(())
    return {label: without(names) - whole for label, names in ({n: (n,) for n in weighed} | _GROUPS).items()}


def reranking(client: Client, chosen: RecallSet, questions: Sequence[Question]) -> dict[str, str]:
    """On at most 200 of the queries, since it is slow."""
    some, cells = random.Random(0).sample(questions, min(len(questions), _SAMPLED)), {}
    for label, rerank in (("a sample: `auto`", False), ("a sample: `rerank`", True)):
        began = time.process_time()
        answers = [client.recall(q.subject, q.query, k=11, rerank=rerank, **q.options()) for q in some]
        milliseconds = 1_000 * (time.process_time() - began) / len(some)
        rankings = [[hit["event"] for hit in answer["hits"][:10]] for answer in answers]
        cells[label] = f"{fmean(scored(chosen, some, rankings)):.3f} at {milliseconds:.0f} ms of CPU"
    return cells


def sometimes_wrong(seed: int) -> Judge:
    chance = random.Random(seed)

    def judge(question: Question, hits: list[Json]) -> list[str]:
        wrong = [hit["id"] for hit in hits if hit["event"] not in question.relevant]
        if wrong and chance.random() < _WRONG_SHARE:
            return [chance.choice(wrong)]
        return evaluation.relevant_shown(question, hits)

    return judge


def after_feedback(client: Client, chosen: RecallSet, rule: str, judge: Judge) -> float:
    """Each half of the queries is scored after feedback on the other."""
    scores = []
    client.update_settings(learning_rule=rule)
    for tested in (0, 1):
        halves = evaluation.halves(ingest(client, chosen))
        evaluation.teach(client, halves[1 - tested], judge)
        scores += scored(chosen, halves[tested], evaluation.ranked(client, halves[tested]))
        client.reset_weights()
    client.update_settings(learning_rule="pairwise")
    return fmean(scores)


def measure(
    client: Client, chosen: RecallSet, peers: Mapping[str, Json], tables: Sequence[Table], quick: bool
) -> None:
    overall, ablated, taught = tables
    print(f"{chosen.name}: emotrace", file=sys.stderr)
    questions = ingest(client, chosen)
    rankings = {f"`{name}`": evaluation.ranked(client, questions, name) for name in get_args(Strategy)}
    overall.setdefault("measure", {})[chosen.name] = chosen.measure
    overall.setdefault("target", {})[chosen.name] = f"{chosen.target:.2f}" if chosen.target else "`semantic`"
    for name, ranking in (rankings | {peer: found[chosen.name] for peer, found in peers.items()}).items():
        scores = scored(chosen, questions, ranking)
        overall.setdefault(name, {})[chosen.name] = f"{fmean(scores):.3f}"
        if name == "`auto`":
            overall.setdefault("its 95% interval", {})[chosen.name] = "{:.2f}-{:.2f}".format(
                *interval(scores)
            )
    if chosen.name in _TAUGHT:
        for label, cell in reranking(client, chosen, questions).items():
            overall.setdefault(label, {})[chosen.name] = cell
    for name, change in ({} if quick else ablations(client, chosen, questions)).items():
        ablated.setdefault(name, {})[chosen.name] = f"{change:+.3f}" if abs(change) >= 0.0005 else "0"
    if chosen.name in _TAUGHT:
        taught.setdefault("none", {})[chosen.name] = overall["`auto`"][chosen.name]
        for name, (rule, judge) in {
            "every relevant memory": ("pairwise", evaluation.all_relevant),
            "only those shown": ("pairwise", evaluation.relevant_shown),
            "only those shown, a fifth wrong": ("pairwise", sometimes_wrong(0)),
            "published rule, every relevant memory": ("published", evaluation.all_relevant),
        }.items():
            if quick and "wrong" not in name:
                continue
            print(f"{chosen.name}: feedback, {name}", file=sys.stderr)
            taught.setdefault(name, {})[chosen.name] = f"{after_feedback(client, chosen, rule, judge):.3f}"


def show(title: str, table: Table) -> None:
    columns = [name for name in SETS if any(name in row for row in table.values())]
    if columns:
        print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for label, row in table.items():
        print(f"| {label} | {' | '.join(row.get(name, '') for name in columns)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--no-peers", action="store_true", help="leave out the slow part")
    parser.add_argument("--quick", action="store_true", help="no ablations, and one kind of feedback")
    parser.add_argument("--misfit", action="store_true", help="defaults that know nothing of assistants")
    parser.add_argument("--embedder", default="minilm", help="ours; the peers always use MiniLM")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS), metavar="NAME")
    options = parser.parse_args()
    if options.misfit:
        unknown = (assistant.__name__, standing.__name__)
        DEFAULT_WEIGHTS.update({name: 0.0 for name, each in SIGNALS.items() if each.__module__ in unknown})
    sets = [SETS[name] for name in options.sets]
    job = {each.name: {"events": each.events(), "queries": each.queries()} for each in sets}
    peers = {} if options.no_peers else run_among_peers("benchmarks.peers.recall", job)
    tables: dict[str, Table] = {"No feedback": {}, "`auto` without": {}, "Feedback on the other half": {}}
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Settings(port=0, data=folder, embedder=options.embedder)) as server,
        Client(server.url, key="") as client,
    ):
        for each in sets:
            measure(client, each, peers, list(tables.values()), options.quick)
    for title, table in tables.items():
        show(title, table)


if __name__ == "__main__":
    main()
