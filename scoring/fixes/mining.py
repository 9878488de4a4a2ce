"""Follow a session's attempt at its goal, and draft a fix when it gets past a failing step or a loop.

A call that merely works, such as a listing, gets past nothing. A struggle is over when another try at
the failing call works, when the loop ends, or when the task ends well on a call that worked.
"""

from itertools import pairwise
from zlib import crc32

from msgspec.structs import replace

from emotrace.schemas.events import Event, Outcome
from emotrace.schemas.stored.attempts import ERRORS, Attempt, Quote, Struggle
from emotrace.schemas.stored.memories import Memory, memory_id
from emotrace.scoring.fixes.quotes import error_texts, is_like, one_line, quote

_GOAL_CHARS = 600
_GOAL_WORDS = 4
_STRUGGLES = 3
_STEPS = 8
_TOOLS = 8
_CYCLE = 8
# Likeness from which a call is another try at an earlier one, and from which it merely refines it.
_RETRY = 0.35
_REFINEMENT = 0.7
# Counts of calls that worked: a struggle is no longer failing now; a solved one is left as it is;
# an unsolved one is given up.
_FRESH_FOR = 2
_SETTLES_AFTER = 5
_LAPSES_AFTER = 40


def follow(
    attempt: Attempt, event: Event, position: int, failed: bool, stuck: bool, arrived: float
) -> list[Memory]:
    """Take in one event and return drafts of fixes; a draft replaces an earlier one with its id."""
    if not attempt.first_event:
        attempt.first_event, attempt.first_time = event.id, event.time
    newly_stuck, attempt.stuck = stuck and not attempt.stuck, stuck
    if event.kind == "tool":
        solved = _take_call(attempt, event, quote(event, position), failed, newly_stuck)
        return [_draft(attempt, each, event.session, arrived) for each in solved] if solved else []
    if event.kind == "user":
        return _hear_user(attempt, event, arrived)
    if event.kind == "outcome":
        attempt.asked = False
        return _finish(attempt, event.session, arrived) if event.outcome == "success" else []
    if event.kind == "agent":
        ending = event.text[-300:].lower()
        attempt.asked = "?" in ending or "please" in ending
        if newly_stuck and not _is_failing(attempt):
            _struggle(attempt, event, quote(event, position), loop=True)
    return []


def _take_call(
    attempt: Attempt, event: Event, call: Quote, failed: bool, newly_stuck: bool
) -> list[Struggle]:
    attempt.calls += 1
    if call.tool not in attempt.tools and len(attempt.tools) < _TOOLS:
        attempt.tools.append(call.tool)
    checksum = crc32(f"{call.tool} {call.input}".encode(errors="replace"))
    another_lap = attempt.stuck and checksum in attempt.recent
    attempt.recent.append(checksum)
    del attempt.recent[:-_CYCLE]
    if failed:
        attempt.failures += 1
        attempt.last_error = call
        _struggle(attempt, event, call, loop=False)
    elif newly_stuck and not _is_failing(attempt):
        _struggle(attempt, event, call, loop=True)
    elif not (another_lap and any(each.loop and not each.solved for each in attempt.struggles)):
        return _advance(attempt, call)
    return []


def _is_failing(attempt: Attempt) -> bool:
    return any(not each.solved and each.since < _FRESH_FOR for each in attempt.struggles)


def _hear_user(attempt: Attempt, event: Event, arrived: float) -> list[Memory]:
    """A later message is a new goal unless it is brief, an answer, or a remark on a step that is failing."""
    text = one_line(event.text, _GOAL_CHARS)
    drafts = []
    if attempt.goal.count(" ") + 1 >= _GOAL_WORDS or (attempt.goal and attempt.calls):
        if attempt.asked or _is_failing(attempt) or text.count(" ") + 1 < _GOAL_WORDS:
            return []
        drafts = _finish(attempt, event.session, arrived)
    if text:
        attempt.goal, attempt.goal_event = text, event.id
    return drafts


def _struggle(attempt: Attempt, event: Event, error: Quote, loop: bool) -> None:
    """Add the error to the struggle that it is another try in, or begin one."""
    struggles = attempt.struggles
    for place in reversed(range(len(struggles))):
        each = struggles[place]
        if not each.solved and _retries(error, each):
            others = [known for known in each.errors if known.result != error.result]
            if len(others) >= ERRORS:
                del others[1]
            each.errors, each.since, each.loop = [*others, error], 0, loop
            struggles.append(struggles.pop(place))
            return
    if len(struggles) == _STRUGGLES:
        del struggles[next((place for place, each in enumerate(struggles) if each.solved), 0)]
    struggles.append(Struggle(event.id, error.position, event.time, [error], loop))


def _retries(call: Quote, struggle: Struggle) -> bool:
    return is_like(call, struggle.errors, _RETRY)


def _advance(attempt: Attempt, call: Quote) -> list[Struggle]:
    """Note a call that worked, and return the struggles whose fix it completes or improves."""
    if not attempt.struggles:
        attempt.worked = [call]
        return []
    repeated = any(step.line == call.line for step in attempt.worked[-1:])
    advanced = []
    for each in attempt.struggles:
        each.since += 1
        if each.solved:
            if each.since <= _SETTLES_AFTER and not repeated and _retries(call, each):
                advanced.append(each)
        elif (not attempt.stuck) if each.loop else _retries(call, each):
            each.solved, each.since = True, 0
            advanced.append(each)
    attempt.struggles = [
        each for each in attempt.struggles if each.since <= (_SETTLES_AFTER if each.solved else _LAPSES_AFTER)
    ]
    others = [step for step in attempt.worked if (step.tool, step.input) != (call.tool, call.input)]
    attempt.worked = [*others[1 - _STEPS :], call]
    return advanced


def _finish(attempt: Attempt, session: str, arrived: float) -> list[Memory]:
    """The task is done, so whatever worked after a struggle's last error got past it."""
    finished = [each for each in attempt.struggles if each.since and _steps(attempt, each)]
    attempt.struggles.clear()
    return [_draft(attempt, each, session, arrived) for each in finished]


def _steps(attempt: Attempt, struggle: Struggle) -> list[str]:
    """What worked since the struggle began, less the tries that the next one refined."""
    steps = [step for step in attempt.worked if step.position > struggle.position]
    kept = [
        step
        for step, then in pairwise(steps)
        if not is_like(step, [then], _REFINEMENT) or not _retries(step, struggle)
    ]
    return [step.line for step in kept + steps[-1:]]


def _draft(attempt: Attempt, struggle: Struggle, session: str, arrived: float) -> Memory:
    fix = Memory(
        id=memory_id("fix", struggle.event),
        kind="fix",
        event=struggle.event,
        session=session,
        text="",
        arrived=arrived,
        time=struggle.time,
        position=struggle.position,
        goal=attempt.goal,
        goal_event=attempt.goal_event,
        trouble="\n".join(error.line for error in struggle.errors),
        steps=_steps(attempt, struggle),
    )
    fix.text = _text(fix)
    return fix


def episode_memory(attempt: Attempt, session: str, outcome: Outcome | None, arrived: float) -> Memory:
    summary = [f"Last call that worked: {step.line}" for step in attempt.worked[-1:]]
    if attempt.calls:
        summary.append(f"Calls: {attempt.calls} ({', '.join(attempt.tools)}), {attempt.failures} failed")
    episode = Memory(
        id=memory_id("episode", session),
        kind="episode",
        event=attempt.first_event,
        session=session,
        text="",
        arrived=arrived,
        time=attempt.first_time,
        goal=attempt.goal,
        goal_event=attempt.goal_event,
        trouble=attempt.last_error.line if attempt.last_error else "",
        steps=[*summary, f"Outcome: {outcome or 'none'}"],
    )
    episode.text = _text(episode)
    return episode


def _text(memory: Memory) -> str:
    lines = [f"Goal: {memory.goal}"] if memory.goal else []
    lines += [f"Trouble: {line}" for line in memory.trouble.splitlines()]
    lines += [f"Worked: {step}" if memory.kind == "fix" else step for step in memory.steps]
    return "\n".join(lines)


def erase(attempt: Attempt, event: str | None) -> None:
    """Drop the text quoted from `event`, or with None from every tool step."""
    if event is not None and event == attempt.goal_event:
        attempt.goal = attempt.goal_event = ""
    attempt.worked = [step for step in attempt.worked if event not in (None, step.event)]
    for each in attempt.struggles:
        each.errors = [error for error in each.errors if event not in (None, error.event)]
    attempt.struggles = [each for each in attempt.struggles if each.errors]
    if attempt.last_error and event in (None, attempt.last_error.event):
        attempt.last_error = None


def with_goal(memory: Memory, goal: str) -> Memory:
    changed = replace(memory, goal=one_line(goal, _GOAL_CHARS), vectors=b"")
    changed.text = _text(changed)
    return changed


def without_goal(memory: Memory) -> Memory:
    return replace(with_goal(memory, ""), goal_event="")


def embedding_texts(memory: Memory) -> list[str]:
    """The goal if there is one, then a fix's first and last errors.

    None of them changes between drafts, and they recur across sessions, so most are embedded already.
    """
    goal, errors = [memory.goal] if memory.goal else [], error_texts(memory.trouble)
    if memory.kind == "fix":
        return goal + list(dict.fromkeys(errors[:1] + errors[-1:]))
    return goal or errors or memory.steps[:1]
