"""Say in plain words why an alert was raised. Users' text appears only in one quotation, at the end."""

from emotrace.schemas.events import Event
from emotrace.scoring.alerts.alarm import RETESTS, VARIANTS
from emotrace.scoring.fixes.signatures import signature_of
from emotrace.scoring.steps.progress import Judgement

_OPENING = ": “"
_QUOTED_CHARS = 160


def stuck_evidence(event: Event, judged: Judgement, losses: int) -> str:
    tool, times = event.tool, judged.times
    if judged.verdict == "said_again":
        return quote(f"the agent sent the same message {times} times", event.text)
    if judged.variants >= VARIANTS and judged.command:
        return quote(
            f"the agent wrote and ran {judged.variants} variants of one script", judged.command.script
        )
    if judged.retests >= RETESTS:
        words = f"the same tests failed {judged.retests} times in a row, with edits between"
        return quote(words, (event.output or "")[-_QUOTED_CHARS:])
    if judged.period > 1 and judged.looping and not judged.failed:
        return quote(
            f"a cycle of {judged.period} calls came round again with the same results, most lately {tool}",
            event.input,
        )
    what = {
        "failed": f"{tool} failed",
        "same_error": f"{tool} gave the same error {times} times under changing arguments",
        "same_failure": f"{tool} gave the same error {times} times, and the call was repeated unchanged",
        "nothing": f"{tool} found nothing",
        "failed_too": f"{tool} failed",
        "no_match": f"{tool} matched nothing",
        "reminded": f"the harness could not read {times} calls in a row",
        "empty": f"{tool} came back empty",
        "stale": f"{tool} was called differently and gave nothing new",
        "repeat": f"the same {tool} call gave the same result {times} times",
        "polled": f"{tool} was polled {times} times with no change and no sign of a long wait",
    }.get(judged.verdict, f"{tool or 'the agent'} is still going")
    lead = f"{losses} steps in a row got nowhere, and " if losses > times else ""
    return quote(lead + what, _error_in(event) if judged.failed else event.output or event.input)


def drag_evidence(event: Event, setbacks: int, steps: int) -> str:
    words = f"{setbacks} of {steps} steps got nowhere or redid work, which few of this subject's runs come to"
    return quote(words, _error_in(event) or event.text)


def budget_evidence(event: Event, spent: int, budget: int) -> str:
    words = f"{event.tool} made {spent} fruitless calls in a row, and its budget is {budget}"
    return quote(words, _error_in(event))


def _error_in(event: Event) -> str | None:
    """Of an output that is too long to quote, the line that names its error."""
    output = event.output or ""
    found = len(output) > _QUOTED_CHARS and signature_of(event.tool, event.input or "", output)
    return found.line if found else output or event.input


def quote(words: str, text: str | None) -> str:
    """
    >>> quote("make failed", "no rule\\n  for all")
    'make failed: “no rule for all”'
    """
    line, half = " ".join((text or "").split()), _QUOTED_CHARS // 2
    if len(line) > _QUOTED_CHARS:
        line = f"{line[: half - 1]}…{line[-half:]}"
    return f"{words}{_OPENING}{line}”" if line else words


def without_quotation(evidence: str) -> str:
    return evidence.partition(_OPENING)[0]
