"""`emotrace evaluate`."""

import json
import signal
import sys
import tempfile
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from emotrace.cli.options import AsJson, EmbedderSpec
from emotrace.errors import EmotraceError
from emotrace.settings import Settings, load_settings

if TYPE_CHECKING:
    from emotrace.client.clients import Client
    from emotrace.offline.questions import Question
    from emotrace.schemas.events import Event

_SENT_AT_ONCE = 1_000


def evaluate(
    events: Annotated[str, typer.Argument(help="A file or folder of events; - is standard input.")],
    queries: Annotated[
        str, typer.Argument(help="JSON Lines: subject, query, and relevant, a list of event ids.")
    ],
    embedder: EmbedderSpec = None,
    as_json: AsJson = False,
) -> None:
    """Score every recall strategy on your own events and queries, on a private server that leaves nothing."""
    from emotrace.client.clients import Client
    from emotrace.server.serving import running

    stored, questions, refused = _read(events, queries)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="emotrace-evaluate-") as folder:
        # Other settings could send the events to the user's own Redis, broker or webhook.
        settings = Settings(port=0, data=folder, embedder=load_settings(embedder=embedder).embedder)
        with running(settings) as server, Client(server.url, key="") as client:
            refused |= _store(client, stored)
            results = _score(client, questions)
    print(json.dumps(results) if as_json else _tables(results))
    if refused:
        raise typer.Exit(1)


def _read(events: str, queries: str) -> tuple[list["Event"], list["Question"], bool]:
    from emotrace.formats import Problem, read_events
    from emotrace.offline.questions import read_questions
    from emotrace.schemas.checking import printable
    from emotrace.schemas.events import DEFAULT_TENANT

    fatal: list[bool] = []

    def report(problem: Problem) -> None:
        fatal.append(problem.fatal)
        _say(printable(str(problem)))

    stored, ids = list(read_events([events], report=report)), defaultdict[str, set[str]](set)
    for event in stored:
        event.tenant = DEFAULT_TENANT
        ids[event.subject].add(event.id)
    if not stored:
        raise EmotraceError(f"{events}: no events could be read; give the events first, and then the queries")
    if not (questions := list(read_questions(queries, ids, report))):
        raise EmotraceError(
            f'{queries}: no query can be scored; each needs "subject", "query" and "relevant"'
        )
    return stored, questions, any(fatal)


def _store(client: "Client", events: list["Event"]) -> bool:
    """Whether any event was refused."""
    refused = False
    for start in range(0, len(events), _SENT_AT_ONCE):
        _say(f"storing events: {start:,} of {len(events):,}")
        answer = client.send(events[start : start + _SENT_AT_ONCE], wait=True)
        for rejected in answer["rejected"]:
            refused = True
            _say(f"event {start + rejected['index'] + 1:,} was refused: {rejected['reason']!a}")
        while not answer["visible"]:
            answer = client.send([], wait=True)
    return refused


def _score(client: "Client", questions: list["Question"]) -> dict[str, Any]:
    from emotrace.offline.evaluation import learning_curve, measured, ranked
    from emotrace.schemas.requests import Strategy

    strategies, curve = {}, []
    for strategy in get_args(Strategy):
        _say(f"asking {len(questions):,} queries: {strategy}")
        strategies[strategy] = measured(questions, ranked(client, questions, strategy))
    for point in learning_curve(client, questions):
        _say(f"learned from {point['feedback']:,} queries")
        curve.append(point)
    return {"queries": len(questions), "strategies": strategies, "learning_curve": curve}


def _tables(results: dict[str, Any]) -> str:
    from emotrace.scoring.learning.measures import MEASURES

    def table(title: str, rows: dict[str, Any]) -> list[str]:
        lines = [f"{title:10}" + "".join(f"  {name:20}" for name in MEASURES)]
        for label, scores in rows.items():
            cells = ("  {mean:.3f} ({low:.3f}-{high:.3f}) ".format(**scores[name]) for name in MEASURES)
            lines.append(f"{label:10}" + "".join(cells))
        return [line.rstrip() for line in lines]

    curve = results["learning_curve"]
    return "\n".join(
        [
            f"{results['queries']:,} queries with no feedback; 95% intervals in brackets",
            *table("strategy", results["strategies"]),
            f"\nauto on {curve[0]['queries']:,} of them, after feedback on the others",
            *table("feedback", {f"{point['feedback']:,}": point for point in curve}),
        ]
    )


def _say(line: str) -> None:
    print(line, file=sys.stderr)
