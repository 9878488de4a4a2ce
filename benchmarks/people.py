"""How often unhappy turns are read as such, and how often calm talk is."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.shared import read_lines
from emotrace.schemas.checking import check_event
from emotrace.schemas.events import Event
from emotrace.schemas.stored.tracker import Tracker
from emotrace.scoring.episode import Rules, observe
from emotrace.scoring.text.wording import cues

# Model-labelled: for each sampled airline session, the positions of the person's unhappy turns.
LABELS = json.loads((Path(__file__).parent / "scenarios" / "unhappy_turns.json").read_text())
COLUMNS = ("frustrated", "or confused", "escalate", "by words alone")


def turns(file: str) -> Iterator[tuple[Event, int, Counter[str]]]:
    """Each turn of a person with its position, and how it was read."""
    trackers: defaultdict[str, Tracker] = defaultdict(Tracker)
    for event in map(check_event, read_lines(file)):
        tracker = trackers[event.session]
        seen = observe(tracker, event, Rules())
        if event.kind == "user" and seen.reading:
            state, escalates = seen.reading.state, any(alert.kind == "escalate" for alert in seen.raised)
            found = state == "frustrated", state in ("frustrated", "confused"), escalates
            read = zip(COLUMNS, (*found, "complaint" in cues(event.text)), strict=True)
            yield event, tracker.events - 1, Counter(["turns", *(name for name, yes in read if yes)])


def readings() -> dict[str, Counter[str]]:
    rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for event, position, read in turns("runs/airline.jsonl.gz"):
        for half, sessions in LABELS.items():
            if position and event.session in sessions:
                rows[f"airline {half}, {'unhappy' if position in sessions[event.session] else 'calm'}"] += (
                    read
                )
    for name, file in (("LoCoMo", "recall/locomo.events.jsonl"), ("BEAM", "recall/beam.events.jsonl.gz")):
        for _, _, read in turns(file):
            rows[name] += read
    return rows


def main() -> None:
    print(f"{'Turns of a person':30}{'Turns':>6}", *(f"{column:>16}" for column in COLUMNS), sep="")
    for name, row in sorted(readings().items()):
        print(f"{name:30}{row['turns']:6}", *(f"{row[c] / row['turns']:16.1%}" for c in COLUMNS), sep="")


if __name__ == "__main__":
    main()
