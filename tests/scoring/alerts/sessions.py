"""Build small sessions of plain events, and run the detector over them."""

from emotrace.schemas.checking import check_event
from emotrace.schemas.stored.tracker import Tracker
from emotrace.scoring.episode import Rules, observe


def call(arguments, output, tool="shell", **fields):
    return {"kind": "tool", "tool": tool, "input": arguments, "output": output, **fields}


def fail(arguments, output, tool="shell", **fields):
    return call(arguments, output, tool, ok=False, **fields)


def user(text, **fields):
    return {"kind": "user", "text": text, **fields}


def agent(text, **fields):
    return {"kind": "agent", "text": text, **fields}


def outcome(value):
    return {"kind": "outcome", "outcome": value}


def every(seconds, steps):
    return [step | {"time": 1_800_000_000 + seconds * index} for index, step in enumerate(steps)]


def rounds(count, make):
    return [step for index in range(count) for step in make(index)]


def named(steps, session="s"):
    return [
        {"subject": "a", "session": session, "id": f"{session}.{i}", **step} for i, step in enumerate(steps)
    ]


def events(steps):
    return [check_event(raw) for raw in named(steps)]


def follow(steps, **rules):
    tracker = Tracker()
    return tracker, [observe(tracker, event, Rules(**rules)) for event in events(steps)]


def states(steps):
    return [seen.reading.state for seen in follow(steps)[1]]


def alerts(steps, kind="stuck", **rules):
    return [alert for alert in follow(steps, **rules)[0].alerts if alert.kind == kind]
