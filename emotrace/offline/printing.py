"""Analysed sessions as JSON Lines, and as a table for people."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice

import msgspec
import orjson

from emotrace.offline.analysis import AnalysedSession
from emotrace.offline.troubles import Findings
from emotrace.schemas.checking import printable
from emotrace.schemas.states import Step
from emotrace.scoring.episode import trajectory

_ARC_PARTS = 6
# The table is printed as it is read, so its first rows set the width of the first column.
_ROWS_MEASURED = 200


def json_line(session: AnalysedSession, steps: list[Step], findings: Findings) -> bytes:
    tracker = session.tracker
    record = {
        "subject": session.subject,
        "session": session.name,
        "outcome": tracker.outcome,
        "states": [
            {"event": step.event, **msgspec.structs.asdict(step.reading), "risk": step.risk}
            for step in steps
            if step.reading
        ],
        "alerts": msgspec.to_builtins(tracker.alerts),
        "trajectory": trajectory(tracker),
        "steps": session.steps,
        "wasted_steps": session.wasted,
        "tool_calls": tracker.tool_calls,
        "failed_calls": tracker.failed_calls,
        "tokens": tracker.tokens,
        "spending": findings.spending(session),
        "troubles": findings.troubles_of(session),
    }
    return orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


def table_lines(analysed: Iterable[tuple[AnalysedSession, list[Step]]]) -> Iterator[str]:
    rows = ((session, arc(steps)) for session, steps in analysed)
    if not (first := list(islice(rows, _ROWS_MEASURED))):
        yield "No sessions."
        return
    width = max(len("Session"), *(min(len(_title(session)), 60) for session, _ in first))
    yield f"{'Session':{width}}  Outcome  Steps  Wasted  Arc, then alerts"
    totals: Counter[str] = Counter()
    for session, states in chain(first, rows):
        outcome, alerts = session.tracker.outcome or "-", session.tracker.alerts
        yield f"{_title(session):{width}}  {outcome:7}  {session.steps:5}  {session.wasted:6}  {states}"
        for alert in alerts:
            ending = "" if alert.cleared is None else ", later cleared"
            yield f"    {alert.kind} at event {alert.position + 1}{ending}: {printable(alert.evidence)}"
        totals.update(sessions=1, stuck=session.tracker.was_stuck, steps=session.steps, wasted=session.wasted)
    yield (
        f"\n{totals['stuck']:,} of {totals['sessions']:,} sessions got stuck. {totals['wasted']:,} of "
        f"{totals['steps']:,} steps ({totals['wasted'] / max(totals['steps'], 1):.0%}) were wasted: "
        "taken under a stuck alert."
    )


def arc(steps: list[Step]) -> str:
    states = (step.reading.state for step in steps if step.reading)
    runs = ((state, len(list(run))) for state, run in groupby(states))
    parts = [f"{state} ×{count}" if count > 1 else state for state, count in runs]
    if len(parts) > _ARC_PARTS:
        parts[2 : 3 - _ARC_PARTS] = ["…"]
    return " → ".join(parts)


def _title(session: AnalysedSession) -> str:
    return printable(f"{session.subject}/{session.name}" + (f" ({session.file})" if session.file else ""))
