"""Judge whether a step got anywhere, from the steps shortly before it."""

from typing import Literal, get_args
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from emotrace.schemas.events import Event
from emotrace.schemas.stored.tracker import WINDOW, History, Rework
from emotrace.scoring.steps import calls, results, rework
from emotrace.scoring.steps.commands import Command, read_command
from emotrace.scoring.steps.failures import read_ending
from emotrace.scoring.steps.noise import call_print, numbers_of, repeat_prints, result_print

Verdict = Literal[
    "new",  # a new result, or the same operation on a new item
    "recovered",  # a call that last failed now works
    "improved",  # a test run that still fails, but less
    "neutral",  # a message, or a known result checked again after progress
    "waited",  # a slow poll or a sleep
    "failed",
    "same_error",  # the error of an earlier, different call
    "same_failure",  # the same call and the same error as last time
    "nothing",  # a search that found nothing
    "empty",  # an empty list, which may well be the answer
    "stale",  # a different call, a known result
    "repeat",  # the same call and result, with no progress between
    "polled",  # a repeat that may be a poll, but not a slow one
    "said_again",
    "no_match",  # a search of files for something else than before, which is not there
    "failed_too",  # it was sent with the call before it, and both failed
    "reminded",  # the harness could not read the call
    "variant",  # yet another script of one kind, written and run
    "cancelled",  # the call was never run
]
FRUITFUL = frozenset({"new", "recovered", "improved"})
FRUITLESS = frozenset(get_args(Verdict)) - FRUITFUL - {"neutral", "waited", "cancelled"}

# A poll is slow from this many seconds if its result says that something is under way, else from the second.
_SLOW_POLL, _SLOW_ANYTHING = 20.0, 50.0
# A sleep is a choice to wait, which a slow model is not, so a shorter one counts.
_SLOW_SLEEP = 10.0
# Taking the noise out is the dearest part, so a longer result gets it only when its call comes round again,
# or when it is one failure among several.
_ALWAYS_DENOISED = 300
# With progress between, a failure is the same trouble only if it comes back within this many calls.
_SAME_FAILURE_WITHIN, _SAME_ERROR_WITHIN = 6, 3
_FEWEST_VARIANTS = 3
_NO_TIME_TO_READ = 0.2


class Judgement(Struct, gc=False):
    verdict: Verdict
    failed: bool = False
    # What the step took, where the producer gave times or a duration.
    seconds: float | None = None
    # For a step seen before: how many times it has now been seen, and how many steps back it last was.
    times: int = 1
    period: int = 0
    # There has been no progress since it was last seen.
    looping: bool = False
    # With nothing done between, the call has stopped working or gone back to an earlier answer.
    contradicts: bool = False
    earlier_arguments: str = ""
    command: Command | None = None
    # It writes a file again, or runs a new script; and the counts of `steps/rework.py`.
    reworks: bool = False
    variants: int = 0
    retests: int = 0
    # The two calls before it gave the same output.
    third_alike: bool = False


def judge(history: History, event: Event) -> Judgement:
    """Judge `event` and add it to `history`."""
    seconds = event.duration
    if event.time is not None:
        if history.time is not None:
            seconds = max(seconds or 0.0, event.time - history.time)
        history.time = event.time
    if event.kind == "tool":
        return _judge_call(history, event, seconds)
    if event.kind == "agent" and event.text:
        return _judge_message(history, event.text, seconds)
    if event.kind == "user":
        # What a person asks for again is no loop of the agent's, and nor is a second "Done."
        history.since_progress, history.rework = -1, Rework()
        history.said = [said for said in history.said if said > 0]
    return Judgement("neutral")


def _judge_message(history: History, text: str, seconds: float | None) -> Judgement:
    # A short reply is held as a negative number, for the next person's turn to drop.
    said = crc32(text.strip().lower().encode()) * (1 if len(text) > 24 else -1)
    times, history.reasons = history.said.count(said) + 1, True
    history.said = [said, *history.said[:11]]
    if seconds is not None and seconds >= _SLOW_ANYTHING and results.is_pending(text):
        history.pause, history.since_pause, history.slept = seconds, -1, False
        return Judgement("waited")
    return Judgement("said_again" if times > 1 else "neutral", False, seconds, times, looping=times > 1)


def _judge_call(history: History, event: Event, seconds: float | None) -> Judgement:
    arguments = event.input or ""
    command = read_command(event.tool, arguments)
    ending, output = read_ending(event, command, _follows_another_failure(history, event))
    if event.output and output is not event.output:
        event = replace(event, output=output)
    if ending == "cancelled" or ending == "reminded":
        history.reminders += ending == "reminded"
        history.said.clear()
        return Judgement(ending, event.ok is False or ending == "reminded", seconds, history.reminders)
    failed, history.reminders = ending == "failed", 0
    if (purpose := calls.purpose(event.tool)) == "searches":
        output = results.findings(arguments, output)
    call, raw = call_print(event.tool, arguments), crc32(output.encode(), failed)
    last = history.calls.index(call) if call in history.calls else None
    if raw in history.outputs:
        at = history.outputs.index(raw)
        result = history.steps[at] ^ history.calls[at]
    elif last is not None:
        writes, advances = purpose == "changes" or calls.creates(arguments), calls.advances(event.tool)
        result, loose = repeat_prints(output, failed, writes, advances)
        if not (failed or advances) and _counts_its_calls(history, call, output):
            result = history.steps[last] ^ call
        elif call ^ result not in history.steps:
            result = loose
    elif len(output) <= _ALWAYS_DENOISED or (failed and any(history.failures[:3])):
        result = result_print(output, failed)
    else:
        result = raw
    step = call ^ result

    _note_pause(history, event, seconds)
    judged = Judgement("new", failed, seconds, earlier_arguments=history.arguments, command=command)
    judged.third_alike = history.outputs[:2] == [raw, raw] and (
        bool(output) or command.only_prints or last == 0
    )
    if step in history.steps:
        judged.times, judged.period = history.steps.count(step) + 1, history.steps.index(step) + 1
        judged.looping = judged.period <= history.since_progress + 1
    if last is not None and last <= history.since_progress and history.steps[last] != step and arguments:
        judged.contradicts = judged.period > 0 or (failed and not history.failures[last])
    if failed:
        judged.verdict = _failure(history, judged, event, last, result)
    elif ending == "no_match" and not judged.period:
        if calls.moves_to_another_file(history.arguments, arguments):
            judged.verdict = "neutral"
        else:
            judged.verdict = (
                "stale" if calls.rewords(history.arguments, arguments) and _was_blank(history) else "no_match"
            )
    else:
        judged.verdict = _success(history, judged, event, last, raw, purpose)
    if command.changes_files or command.runs:
        _note_rework(history.rework, judged, command, output)

    history.calls.insert(0, call)
    history.outputs.insert(0, raw)
    history.steps.insert(0, step)
    history.failures.insert(0, judged.times if failed else 0)
    if len(history.calls) > WINDOW:
        del history.calls[-1], history.outputs[-1], history.steps[-1], history.failures[-1]
    history.since_progress = 0 if judged.verdict in FRUITFUL else history.since_progress + 1
    history.arguments = arguments[: calls.KEPT_CHARS]
    history.said.clear()
    return judged


def _counts_its_calls(history: History, call: int, output: str) -> bool:
    """Whether the result differs from the call's last only by a number that moved by one."""
    if (numbers := numbers_of(output)) is None:
        return False
    shape, total = call ^ numbers[0], numbers[1]
    counts = shape == history.shape and abs(total - history.total) == 1
    history.shape, history.total = shape, total
    return counts


def _follows_another_failure(history: History, event: Event) -> bool:
    return any(history.failures[:1]) and history.outputs[0] != crc32((event.output or "").encode(), True)


def _sent_together(history: History, judged: Judgement, event: Event) -> bool:
    """Whether the model had no time to read the last result. An agent with no messages may be a script."""
    instant = event.time is not None and judged.seconds is not None and judged.seconds < _NO_TIME_TO_READ
    return instant and history.reasons and not history.said


def _was_blank(history: History) -> bool:
    return history.outputs[:1] == [0]


def _note_rework(state: Rework, judged: Judgement, command: Command, output: str) -> None:
    if command.changes_files and (command.runs or not judged.failed):
        state.edited = True
        judged.reworks = bool(command.written) and rework.note_write(state, command.written)
    if command.script and (variants := rework.count_variants(state, command.script)):
        judged.reworks, judged.variants = True, variants
        if variants >= _FEWEST_VARIANTS and judged.verdict == "new":
            judged.verdict = "variant"
    if command.tests:
        judged.retests = rework.count_retests(state, output, judged.failed)


def _failure(history: History, judged: Judgement, event: Event, last: int | None, result: int) -> Verdict:
    output = event.output or ""
    times, judged.times = judged.times, 1
    if history.since_pause < judged.period:
        # A call that waits for something and times out has not slept.
        slept = history.slept and (history.since_pause > 0 or "sleep" in (event.input or ""))
        if results.may_blow_over(output, slept and judged.looping):
            return "waited"
    recurs = judged.looping or 0 < judged.period <= _SAME_FAILURE_WITHIN
    if recurs and last is not None and history.failures[last] and (event.input or output):
        judged.times = history.failures[judged.period - 1] + 1
        return "same_failure"
    if (shortfall := results.shortfall(output)) is not None:
        earlier, history.shortfall = history.shortfall, shortfall
        if earlier is not None and shortfall < earlier and times <= 2:
            return "improved"
    if results.found_nothing(output):
        return "nothing"
    if last is None and any(history.failures[:1]) and _sent_together(history, judged, event):
        return "failed_too"
    if output and (last is None or history.failures[last]):
        reach = min(max(history.since_progress + 1, _SAME_ERROR_WITHIN), len(history.steps))
        for back in range(reach):
            if history.failures[back] and history.steps[back] ^ history.calls[back] == result:
                judged.times, judged.looping = history.failures[back] + 1, back <= history.since_progress
                return "same_error"
    return "failed"


def _success(
    history: History, judged: Judgement, event: Event, last: int | None, raw: int, purpose: calls.Purpose
) -> Verdict:
    arguments, output = event.input or "", event.output or ""
    if event.input is None and results.is_plain(output):
        return "new"  # Without content, a loop cannot be told from work.
    if purpose == "searches" and event.output is not None and results.is_void(output):
        nothing = True
    elif nothing := results.found_nothing(output):
        nothing = not (calls.writes_rows(arguments) or (purpose == "changes" and len(output) <= 4))
    if last is not None and history.failures[last] and not judged.looping and not nothing:
        history.shortfall, call = None, history.calls[last]
        history.failures = [n * (c != call) for n, c in zip(history.failures, history.calls, strict=True)]
        return "recovered"
    if judged.period:
        pending = results.is_pending(output) or calls.seconds_slept(event.tool, arguments) > 0
        slow = pending or purpose == "polls" or history.slept or history.pause >= _SLOW_ANYTHING
        if history.since_pause < judged.period and slow:
            return "waited"
        second_look = judged.times == 2 and history.failures[0] and not nothing
        if judged.looping and not second_look:
            return "polled" if pending or event.output is None else "repeat"
        return "nothing" if nothing else "neutral"
    if nothing:
        if _moves_on(history, purpose, arguments, output):
            return "neutral"
        return "empty" if len(output) <= 4 else "nothing"
    if event.output is None or (raw not in history.outputs and output.strip()) or results.is_receipt(output):
        return "new"
    if purpose == "changes" and not results.is_refusal(output):
        return "new"
    if results.is_plain(output):
        # Silence is how a change works, and how a command that has just failed comes right.
        command = judged.command
        if command and (command.changes_files or command.quiet):
            return "new"
        if command and any(history.failures[:1]) and not command.only_prints:
            return "new"
        return "stale" if calls.rewords(history.arguments, arguments) else "new"
    return "neutral" if _moves_on(history, purpose, arguments, output) else "stale"


def _moves_on(history: History, purpose: calls.Purpose, arguments: str, output: str) -> bool:
    """Whether the call is the next of a scan, in which many items may have the same short answer."""
    if calls.moves_to_another_file(history.arguments, arguments):
        return True
    looks_up = purpose in ("", "polls") and len(output) <= _ALWAYS_DENOISED
    return looks_up and calls.moves_to_another_record(history.arguments, arguments)


def _note_pause(history: History, event: Event, seconds: float | None) -> None:
    arguments = event.input or ""
    may_sleep = "sleep" in arguments or "wait" in arguments or "sleep" in event.tool or "wait" in event.tool
    slept = calls.seconds_slept(event.tool, arguments) if may_sleep else 0.0
    if slept >= _SLOW_SLEEP:
        history.pause, history.since_pause, history.slept = slept, 0, True
    elif seconds is not None and seconds >= _SLOW_POLL:
        # Where times mark the start of a call, the sleep shows in the step after it.
        history.slept = history.slept and history.since_pause == 0
        history.pause, history.since_pause = seconds, int(history.slept)
    else:
        history.since_pause = min(history.since_pause + 1, WINDOW)
