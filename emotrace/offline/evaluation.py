"""Scoring recall against known answers, through the API of a server that holds the events."""

import random
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Any

from emotrace.client.clients import Client
from emotrace.offline.questions import Question
from emotrace.schemas.stored.memories import memory_id
from emotrace.scoring.learning.measures import MEASURES, interval

Json = dict[str, Any]
# For each measure, its `mean` over the queries, and the `low` and `high` ends of a 95% interval.
Scores = dict[str, dict[str, float]]
# The ids of the memories to call useful, given a query and its hits.
Judge = Callable[[Question, list[Json]], list[str]]

_CURVE = (0, 10, 30, 100, 300, 1_000, 3_000)


def ask(client: Client, question: Question, strategy: str = "auto", k: int = 10) -> Json:
    return client.recall(question.subject, question.query, k=k, strategy=strategy, **question.options())


def ranked(client: Client, questions: Sequence[Question], strategy: str = "auto") -> list[list[str]]:
    """The events of each query's hits."""
    return [[hit["event"] for hit in ask(client, question, strategy)["hits"]] for question in questions]


def measured(questions: Sequence[Question], rankings: Sequence[Sequence[str]]) -> Scores:
    scores = {}
    for name, measure in MEASURES.items():
        each = [measure(ranking, asked.relevant) for asked, ranking in zip(questions, rankings, strict=True)]
        scores[name] = dict(zip(("mean", "low", "high"), (fmean(each), *interval(each)), strict=True))
    return scores


def halves(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """The same split on every run."""
    shuffled = random.Random(0).sample(questions, len(questions))
    return shuffled[1::2], shuffled[::2]


def relevant_shown(question: Question, hits: list[Json]) -> list[str]:
    return [hit["id"] for hit in hits if hit["event"] in question.relevant]


def all_relevant(question: Question, hits: list[Json]) -> list[str]:
    """Shown or not. An event became a message or a note, and feedback passes over the id that is neither."""
    missed = set(question.relevant) - {hit["event"] for hit in hits}
    guesses = [memory_id(kind, event) for event in sorted(missed)[:50] for kind in ("message", "note")]
    return relevant_shown(question, hits) + guesses


def teach(client: Client, questions: Sequence[Question], judge: Judge) -> None:
    for question in questions:
        answer = ask(client, question)
        client.feedback(answer["recall_id"], judge(question, answer["hits"]), wait=True)


def learning_curve(client: Client, questions: Sequence[Question]) -> Iterator[Json]:
    """`auto` on one half of the queries, after feedback on more and more of the other half."""
    taught, tested = halves(questions)
    given = 0
    for count in (*(count for count in _CURVE if count < len(taught)), len(taught)):
        teach(client, taught[given:count], all_relevant)
        given = count
        yield {"feedback": count, "queries": len(tested)} | measured(tested, ranked(client, tested))
