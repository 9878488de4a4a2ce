"""Lessons, fixes and the alarm on agents' real runs, beside their baselines: `python -m benchmarks.lessons`.

No model is run, so each figure for lessons is a proxy: whether advice held what the run went on to do.
"""

import argparse
import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple
from zlib import crc32

from rich.console import Console
from rich.table import Table

from benchmarks import alarm, fixes
from benchmarks.fix_sets import Run, Runs, read_runs, succeeded
from benchmarks.shared import read_lines
from emotrace import Client
from emotrace.offline.lessons import LessonMiner
from emotrace.schemas.checking import check_event
from emotrace.scoring.fixes.advice import lesson_line
from emotrace.scoring.fixes.briefing import brief
from emotrace.scoring.fixes.lessons import Lesson
from emotrace.server.serving import running
from emotrace.settings import Settings

SETS = ("opus", "gemini", "bash", "sql")
_BRIEFING_TOKENS = 600
_CASES_OF_AN_ERROR = 8
_TEST = re.compile(r"pytest|runtests|unittest|bin/test|python3? (?:-c|- ?<<|\S*(?:repro|test)\S*\.py)")
_OWN = re.compile(r"AssertionError|\b[1-9]\d* failed\b|\(failures=")


class Case(NamedTuple):
    """A run up to a failing call, and the words that it went on to add."""

    run: Run
    needs: set[str]


def words(text: str) -> set[str]:
    return set(re.findall(r"[a-z_][\w-]{2,}", text.lower()))


def holds(text: str, needs: set[str]) -> bool:
    return 2 * len(words(text) & needs) >= len(needs)


def failures(run: Run) -> Iterator[int]:
    return (at for at, event in enumerate(run) if event.get("ok") is False)


def next_that_worked(run: Run, at: int) -> list[str]:
    return [event["input"] for event in run[at + 1 :] if event.get("ok")][:3]


def last_line(event: dict[str, Any]) -> str:
    return re.sub(r"\S*/\S+|\d+", "#", event["output"].strip().rpartition("\n")[2])


class Nearest:
    """The baseline: the failed call of a successful run that shares most words, and what worked next."""

    def __init__(self) -> None:
        self._calls: list[tuple[set[str], str]] = []

    def add(self, run: Run) -> None:
        if succeeded(run):
            self._calls += [
                (self._words(run[at]), " ".join(next_that_worked(run, at))) for at in failures(run)
            ]

    def steps(self, event: dict[str, Any]) -> str:
        own = self._words(event)
        return max(self._calls, key=lambda c: len(c[0] & own) / (len(c[0] | own) or 1), default=(own, ""))[1]

    @staticmethod
    def _words(event: dict[str, Any]) -> set[str]:
        return words(f"{event['input']} {event['output'][-600:]}")


def published_cases(runs: Runs) -> tuple[Runs, list[Case]]:
    past = {line["session"]: runs[line["session"]] for line in read_lines("fixes/opus.past.jsonl")}
    cuts = [
        (line["session"].split("@"), set(line["needs"])) for line in read_lines("fixes/opus.answers.jsonl")
    ]
    return past, [Case(runs[name][: int(at) + 1], needs) for (name, at), needs in cuts]


def scripted_cases(runs: Runs) -> tuple[Runs, list[Case]]:
    """Half of the tasks are past. A case's error ended as one of theirs, and was met the same way."""
    past = {name: run for name, run in runs.items() if crc32(re.findall(r"\d+$", name)[0].encode()) % 2}
    known: dict[str, list[str]] = {}
    for run in filter(succeeded, past.values()):
        for at in failures(run):
            known.setdefault(last_line(run[at]), []).append(" ".join(next_that_worked(run, at)))
    cases, counts = [], Counter[str]()
    for run in (run for name, run in runs.items() if name not in past):
        for at in failures(run):
            error, tried, later = last_line(run[at]), words(run[at]["input"]), next_that_worked(run, at)
            retry = next(
                (i for i, call in enumerate(later) if 2 * len(words(call) & tried) > len(tried)), None
            )
            needs = set() if retry is None else words(" ".join(later[: retry + 1])) - tried
            if (
                error
                and 0 < len(needs) <= 8
                and counts[error] < _CASES_OF_AN_ERROR
                and any(holds(steps, needs) for steps in known.get(error, ()))
            ):
                counts[error] += 1
                cases.append(Case(run[: at + 1], needs))
    return past, cases


def own_failures(runs: Runs, past: Runs) -> list[Run]:
    """Other runs, each up to its first test or script that fails an assertion."""
    cuts = []
    for run in (run for name, run in runs.items() if name not in past):
        own = (
            at for at in failures(run) if _TEST.search(run[at]["input"]) and _OWN.search(run[at]["output"])
        )
        cuts += [run[: at + 1] for at in own][:1]
    return cuts


def new_failures(runs: Runs, past: Runs) -> list[Run]:
    """Other runs, each up to its first failure whose last line no past run had printed."""
    seen = {last_line(run[at]) for run in past.values() for at in failures(run)}
    cuts = [
        [run[: at + 1] for at in failures(run) if last_line(run[at]) not in seen]
        for name, run in runs.items()
        if name not in past
    ]
    return [each[0] for each in cuts if each]


def served(client: Client, subject: str, past: Runs, live: list[Run]) -> Iterator[tuple[str, str]]:
    """For each live run, the first fix's steps and the advice. It is erased before the next is sent."""

    def send(name: str, run: Run) -> None:
        # An agent's messages play no part here, and take most of the time to embed.
        kept = [(n, event) for n, event in enumerate(run) if event["kind"] != "agent"]
        sent = client.send(
            [e | {"subject": subject, "session": name, "id": f"{name}.{n}"} for n, e in kept],
            wait=name == "live",
        )
        if sent["rejected"]:
            raise SystemExit(f"{subject} was not ingested in full: {sent}")

    for name, run in past.items():
        send(name, run)
    while not client.send([], wait=True)["visible"]:
        pass
    for run in live:
        send("live", run)
        hits = client.recall(subject, kind="fix", session="live", k=1)["hits"]
        yield (
            "".join(hit["text"].partition("\nWorked:")[2] for hit in hits),
            client.now(subject, "live")["advice"],
        )
        client.forget(subject, session="live", wait=True)


def unseen_tasks(client: Client) -> Table:
    columns = ("set", "cases", "first fix", "advice", "baseline", "advised: own test", "advised: new error")
    table = Table(*columns, title="On tasks that it has not seen: the share that holds the repair")
    for name in SETS[:3]:
        runs, nearest = read_runs(f"runs/{name}"), Nearest()
        past, cases = published_cases(runs) if name == "opus" else scripted_cases(runs)
        for run in past.values():
            nearest.add(run)
        answers = list(served(client, name, past, [case.run for case in cases]))
        texts = [(*pair, nearest.steps(case.run[-1])) for pair, case in zip(answers, cases, strict=True)]
        hits = [[holds(text, case.needs) for text in each] for each, case in zip(texts, cases, strict=True)]
        miner = LessonMiner(check_event(event) for run in past.values() for event in run)
        advised = [
            [_is_advised(miner, run) for run in cuts(runs, past)] for cuts in (own_failures, new_failures)
        ]
        shares = [f"{sum(each) / len(cases):.2f}" for each in zip(*hits, strict=True)] or ["-"] * 3
        table.add_row(name, str(len(cases)), *shares, *(f"{sum(each)} of {len(each)}" for each in advised))
    table.caption = "Proxies: no model was run. The baseline takes the nearest failed call by word overlap."
    return table


def _is_advised(miner: LessonMiner, run: Run) -> bool:
    own = LessonMiner()
    failure = [own.take(check_event(event)) for event in run][-1].standing
    return bool(failure and failure.since == 0 and miner.catalogue.advise(failure))


def replay(runs: Runs) -> Counter[str]:
    """A repair was on hand if a lesson offered before the call is part of what then got the run past it."""
    miner, nearest, counts = LessonMiner(), Nearest(), Counter[str]()
    for run in runs.values():
        goal = run[0].get("text", "")[:2_000]
        briefed = brief(miner.catalogue.all_lessons(), _BRIEFING_TOKENS, goal)[1]
        failed: list[tuple[str, list[Lesson], str]] = []
        for event in run:
            state = miner.take(check_event(event))
            counts["tokens"] += event.get("tokens", 0)
            counts["failed"] += event.get("ok") is False
            if event.get("ok") is False and (failure := state.standing) and failure.since == 0:
                failed.append((failure.signature, miner.catalogue.advise(failure), nearest.steps(event)))
        at_stake = set()
        for signature, advice, steps in failed:
            repairs = [r for r in state.met[signature].tries if r.worked] if signature in state.met else []
            counts["advised"] += bool(advice)
            counts["repaired"] += bool(repairs)
            counts["baseline"] += any(
                holds(steps, _added(r.text, state.met[signature].call)) for r in repairs
            )
            for name, lessons in ("advice", advice), ("briefing", briefed):
                if any({*lesson.terms} <= {*repair.terms} for lesson in lessons for repair in repairs):
                    counts[name] += 1
                    at_stake.add(signature)
        counts["steps at stake"] += sum(state.met[each].steps for each in at_stake)
        counts["tokens at stake"] += sum(state.met[each].tokens for each in at_stake)
        nearest.add(run)
    return counts


def _added(repair: str, call: str) -> set[str]:
    return words(repair) - words(f"{call} first run add replace with use instead leave out the script") or {
        ""
    }


def replayed() -> Table:
    columns = ("failed", "advised", "repaired", "advice", "briefing", "baseline", "steps at stake")
    table = Table("set", *columns, "tokens at stake", title="Runs replayed in order: failed calls")
    for name in SETS:
        counts = replay(read_runs(f"runs/{name}"))
        tokens = (
            f"{counts['tokens at stake']:,} of {counts['tokens']:,}" if counts["tokens"] else "none recorded"
        )
        table.add_row(name, *(f"{counts[column]:,}" for column in columns), tokens)
    table.caption = (
        "Proxies. Repaired: the run itself found a repair. Advice, briefing (600 tokens) and baseline: "
        "that repair was already on hand there. At stake: spent on those troubles."
    )
    return table


def print_sample(names: list[str], seed: int) -> None:
    """Fifty lessons, to be read and judged."""
    lessons = []
    for name in names:
        miner = LessonMiner(check_event(event) for run in read_runs(f"runs/{name}").values() for event in run)
        lessons += [(name, each) for each in miner.catalogue.all_lessons() if each.is_offered]
    print(Counter(name for name, _ in lessons))
    for name, lesson in random.Random(seed).sample(lessons, min(50, len(lessons))):
        print(name, lesson_line(lesson))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["unseen", "replay", "fixes", "alarm"], help="which tables"
    )
    parser.add_argument("--sample", nargs="+", choices=SETS, help="print 50 lessons of these sets instead")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.sample:
        return print_sample(options.sample, options.seed)
    if "unseen" in options.parts:
        with (
            tempfile.TemporaryDirectory() as folder,
            running(Settings(port=0, data=folder)) as server,
            Client(server.url) as client,
        ):
            Console(width=140).print(unseen_tasks(client))
    if "replay" in options.parts:
        Console(width=140).print(replayed())
    for name, module in ("fixes", fixes), ("alarm", alarm):
        if name in options.parts:
            module.print_tables()
    return None


if __name__ == "__main__":
    main()
