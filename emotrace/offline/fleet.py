"""Gather a fleet's labelled runs from its events, as `calibrate` needs them."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from hashlib import sha256

import numpy as np
from msgspec import Struct, field

from emotrace.errors import EmotraceError
from emotrace.offline.histories import Histories
from emotrace.schemas.events import Event, Outcome
from emotrace.schemas.stored.tracker import Tracker
from emotrace.scoring.alerts import baselines, risk
from emotrace.scoring.alerts.calibration import Calibration
from emotrace.scoring.alerts.fitting import Run
from emotrace.scoring.episode import Rules, observe

# Gives the task that an event shows its session to be working on, or "".
TaskOf = Callable[[Event], str]

_DEFAULT = Rules(emotional=False)
# It never alerts, so the detector gives the features of every step.
_UNFITTED = Rules(
    emotional=False,
    calibration=Calibration(weights={}, threshold=math.inf, false_alarms=0, successes=0, failures=0),
)


class LabelledRun(Run):
    """With the index of the step at which each fixed rule first alerts."""

    default: int | None
    repetition: int | None
    same_output: int | None


class _Session(Struct):
    task: str = ""
    outcome: Outcome | None = None
    steps: int = 0
    default: int | None = None
    repetition: int | None = None
    same_output: int | None = None
    rows: "array[float]" = field(default_factory=lambda: array("d"))
    by_default: Tracker = field(default_factory=Tracker)
    unfitted: Tracker = field(default_factory=Tracker)
    outputs: Counter[int] = field(default_factory=Counter)
    recent: baselines.Recent = []


def task_rule(pattern: str | None = None, metadata: str | None = None) -> TaskOf:
    """By a pattern in the session's name, by a field of metadata, or else by what the user first said."""
    if pattern is not None and metadata is not None:
        raise EmotraceError("--task-pattern and --task-field both say what a task is; give one of them")
    if metadata is not None:
        return lambda event: str((event.metadata or {}).get(metadata, ""))
    if pattern is None:
        return _what_was_asked
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise EmotraceError(f"--task-pattern is not a regular expression ({error}); try '\\d+$'") from None

    def by_name(event: Event) -> str:
        found = compiled.search(event.session)
        return (found[min(compiled.groups, 1)] or "") if found else ""

    return by_name


def gather(events: Iterable[Event], task_of: TaskOf) -> tuple[list[LabelledRun], list[str]]:
    """The sessions that succeeded or failed, and warnings about them."""
    sessions: dict[tuple[str, str, str], _Session] = {}
    histories = Histories()
    for event in events:
        key = event.tenant, event.subject, event.session
        session = sessions.get(key) or sessions.setdefault(key, _Session())
        session.task = session.task or task_of(event)
        _follow(session, event, histories)
    labelled = {key: one for key, one in sorted(sessions.items()) if one.outcome in ("success", "failure")}
    runs = [
        LabelledRun(
            one.task or repr(key),
            one.outcome == "success",
            np.array(one.rows).reshape(-1, len(risk.FEATURES)),
            one.default,
            one.repetition,
            one.same_output,
        )
        for key, one in labelled.items()
    ]
    warnings = []
    if unlabelled := len(sessions) - len(runs):
        warnings.append(
            f"{unlabelled:,} of {len(sessions):,} sessions have no known outcome, and were left out"
        )
    if taskless := sum(not one.task for one in labelled.values()):
        warnings.append(
            f"{taskless:,} of {len(runs):,} runs show no task, so each counts as a task of its own; "
            "if they share tasks, say how with --task-pattern or --task-field"
        )
    return runs, warnings


def _what_was_asked(event: Event) -> str:
    if event.kind != "user" or not (words := event.text.lower().split()):
        return ""
    return sha256(" ".join(words).encode()).hexdigest()[:16]


def _follow(session: _Session, event: Event, histories: Histories) -> None:
    histories.observe(session.by_default, event, _DEFAULT)
    seen = observe(session.unfitted, event, _UNFITTED)
    session.outcome = session.unfitted.outcome
    if seen.features is None:
        return
    if session.by_default.stuck and session.default is None:
        session.default = session.steps
    if baselines.repeats(session.recent, event, seen.failed) and session.repetition is None:
        session.repetition = session.steps
    if event.kind == "tool" and baselines.same_output(session.outputs, event) and session.same_output is None:
        session.same_output = session.steps
    session.rows.extend(seen.features)
    session.steps += 1
