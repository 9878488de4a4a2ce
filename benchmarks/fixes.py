"""How often the first fix recalled for a stuck run is a relevant one: `python -m benchmarks.fixes`.

Each set goes through a server of this benchmark's own, by the public API, under a subject of its own.
"""

import statistics
import tempfile
import time

from rich.console import Console
from rich.progress import track
from rich.table import Table

from benchmarks.fix_sets import Runs, Trial, cut, folds, published, read_runs, recovered, task
from emotrace import Client
from emotrace.models.embedder import Embedder
from emotrace.models.loading import load_embedder
from emotrace.server.serving import running
from emotrace.settings import Settings


def first_hits(
    client: Client, subject: str, past: Runs, live: Runs, seconds: list[float]
) -> list[str | None]:
    """The past session of each live run's first hit. The time of each recall is added to `seconds`.

    Live runs share a subject, so one may be offered what another has got past; those hits are passed over.
    """
    events = [{**event, "subject": subject} for run in (past | live).values() for event in run]
    sent = client.send(events, wait=True)
    if sent["rejected"] or not sent["visible"]:
        raise SystemExit(f"{subject} was not ingested in full: {sent}")
    found = []
    for session in live:
        start = time.perf_counter()
        hits = client.recall(subject, kind="fix", session=session)["hits"]
        seconds.append(time.perf_counter() - start)
        found.append(next((hit["session"] for hit in hits if hit["session"] not in live), None))
    return found


def baseline(embedder: Embedder, trial: Trial) -> list[str]:
    """The run with the nearest goal, among those that got past a failing step."""
    names = [name for name, run in trial.past.items() if recovered(run)]
    past = embedder.embed([trial.past[name][0]["text"] for name in names])
    return [names[(past @ embedder.embed([run[0]["text"]])[0]).argmax()] for run in trial.live.values()]


def hit_table(client: Client, progress: Console) -> Table:
    given, embedder, seconds = published(), load_embedder("minilm"), list[float]()
    tested = {task(name) for name in given.live}
    others = {name: run for name, run in read_runs("runs/sql").items() if task(name) not in tested}
    sets = {
        "fixes": [given],
        "sql, other tasks": folds(others),
        "bash, no outcomes": folds(read_runs("runs/bash"), outcomes=False),
    }
    table = Table("set", "live runs", "emotrace", "MiniLM", "no result", title="The fix: hit@1")
    for name, trials in sets.items():
        rows = []
        for number, trial in enumerate(track(trials, name, console=progress, transient=True)):
            ours = first_hits(client, f"{name} {number}", trial.past, trial.live, seconds)
            for session, found, nearest in zip(trial.live, ours, baseline(embedder, trial), strict=True):
                relevant = trial.relevant[session]
                rows.append((found in relevant, nearest in relevant, found is None))
        table.add_row(
            name, str(len(rows)), *(f"{statistics.fmean(each):.3f}" for each in zip(*rows, strict=True))
        )
    table.caption = f"median recall {statistics.median(seconds) * 1000:.1f} ms, uncached"
    return table


def precedent_table(client: Client) -> Table:
    """Live runs of one domain against the fixes of another, where the right answer is none."""
    runs = {name: read_runs(f"runs/{name}") for name in ("sql", "bash", "airline")}
    table = Table("live", "past", "live runs", "offered a fix", title="No precedent")
    for live_name, past_name in ("bash", "sql"), ("airline", "sql"), ("sql", "bash"), ("bash", "airline"):
        past = {name: run for name, run in runs[past_name].items() if recovered(run)}
        cuts = list(cut(runs[live_name]).items())
        live = dict(cuts[:: max(1, len(cuts) // 150)])
        found = first_hits(client, f"{live_name} against {past_name}", past, live, [])
        table.add_row(live_name, past_name, str(len(live)), str(len(found) - found.count(None)))
    return table


def print_tables() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Settings(port=0, data=folder)) as server,
        Client(server.url) as client,
    ):
        Console().print(hit_table(client, Console(stderr=True)), precedent_table(client))


if __name__ == "__main__":
    print_tables()
