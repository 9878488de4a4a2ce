"""The smallest change between a failing call and the next try at it, in words."""

import re
from collections.abc import Iterable, Sequence
from itertools import starmap
from zlib import crc32

from emotrace.schemas.stored.troubles import Failure, Repair, RepairKind
from emotrace.scoring.fixes.changes import Change, head, script_changes, start_changes, word_changes
from emotrace.scoring.fixes.invocations import Invocation, commands_of
from emotrace.scoring.fixes.quotes import one_line
from emotrace.scoring.fixes.retries import is_named
from emotrace.scoring.fixes.safety import destroys, is_private, without_ids
from emotrace.scoring.fixes.signatures import template
from emotrace.scoring.fixes.steps import NeededSteps, needed_steps

_EXAMPLE_CHARS = 240
_TEXT_CHARS = 400
_MOST_CHANGES = 3

# Errors that end by themselves, whatever a run does meanwhile; and those that may.
_PASSES = re.compile(
    r"held by|another process|\blocked\b|try again|rate.?limit|too many requests|\b429\b|busy|deadlock"
    r"|(?:get|to) lock",
    re.IGNORECASE,
)
_MAY_PASS = re.compile(
    r"timed? ?out|temporar|unavailable|\b50[234]\b|connection (?:reset|refused)|ECONNRESET", re.IGNORECASE
)
_LACKS_FILE = re.compile(r"no such file|not found|cannot find|not exist|denied|failed opening", re.IGNORECASE)


def checksums(terms: Iterable[str]) -> list[int]:
    return sorted({crc32(term.lower().encode()) for term in terms})


def repair_of(failure: Failure, commands: Sequence[Invocation], index: int) -> Repair | None:
    """`commands[index]` is the next try. None if nothing changed that may be passed on."""
    failed, later = commands_of(failure.tool, failure.input)[failure.culprit], commands[index]
    steps = _steps(failure, commands[:index])
    kind: RepairKind = "change"
    first, asked = steps.kept, any(each.named for each in steps.kept)
    passes = _PASSES.search(failure.line) is not None
    if not asked and (passes or later.role == "edits" or (later.role == "looks" and later.shell)):
        first = []
    if failed.program != later.program:
        missing = is_named(failed.program.split()[0], failure.line)
        text = f"use {head(later)} instead of {head(failed)}"
        kind, first, own = "instead", [], [Change(text, ("instead", later.program), missing)]
    else:
        script = script_changes(failure, failed, later) if failed.body else []
        start = start_changes(failure, failed, later) if later.shell and not asked else []
        words = word_changes(failure, failed, later, alone=not (first or script or start))
        if (script is None or words is None) and not asked:
            return None
        kind, own = "script" if script else "change", [*(script or ()), *start, *(words or ())]
        if failure.vague and "time" in failure.line and later.patience not in ((), failed.patience):
            own.append(Change(f"set {' '.join(later.patience)}", ("patience",), True))
    if any(each.named for each in first + own):
        first, own = ([each for each in some if each.named] for some in (first, own))
    elif own and later.role in ("looks", "edits"):
        # A search or an edit that was reworded is the task's own.
        return None
    elif own and steps.guessed:
        first = []
    if not first and not own:
        if steps.dropped or later.words != failed.words or not (passes or _MAY_PASS.search(failure.line)):
            return None
        kind, own = "retry", [Change("wait, then make the same call again", ("retry",), passes)]
    if first:
        kind = "edit" if steps.edits else "first"
    # Where the culprit is a `cd`, what follows it is the work.
    shown = commands[index : index + 1 + (later.role == "sets")]
    repair = _repair(failure, kind, first + own, shown)
    if repair and not repair.named:
        several = len(own) + bool(first) > 1
        repair.local = steps.local or later.is_query or kind == "script" or (several and steps.edits)
        repair.weak = repair.local or several or failure.vague or kind == "instead"
        repair.weak |= steps.doubtful if first else not later.shell and kind != "retry"
    elif repair and later.is_query and not failure.looked and any(each.unlike for each in own):
        repair.weak = True
    return repair


def asked_for(failure: Failure, commands: Sequence[Invocation]) -> Repair | None:
    """The step that the error itself asked for, if it is among `commands` or came before them."""
    named = [each for each in _steps(failure, commands).kept if each.named]
    return _repair(failure, "first", named, ()) if named else None


def _steps(failure: Failure, before_it: Sequence[Invocation]) -> NeededSteps:
    before = commands_of(failure.tool, failure.input)
    known = {command.words for command in before}
    # A folder or a variable lasts only if it is all that a call sets.
    between = [
        command
        for call in starmap(commands_of, failure.steps)
        for command in call
        if command.role != "sets"
        or (command.words not in known and all(each.role == "sets" for each in call))
    ]
    between += [each for each in before_it if each.words not in known]
    return needed_steps(failure, before[failure.culprit], between)


def _repair(
    failure: Failure, kind: RepairKind, changes: list[Change], shown: Sequence[Invocation]
) -> Repair | None:
    text = "; ".join(each.text for each in changes).replace("; first run ", " && ")
    example = " && ".join(each.text for each in shown)
    if len(changes) > _MOST_CHANGES or len(text) > _TEXT_CHARS or is_private(text):
        return None
    if destroys(text) or any(destroys(each.text) or destroys(each.program) for each in shown):
        return None
    # A repair that names the error's own path or number is of no use with another.
    values = template(failure.line)[1]
    quoted = [(sort, value) for sort, value in values if len(value) > 3 and value in text]
    if kind == "first" and any(sort in ("n", "id") and value.isdigit() for sort, value in quoted):
        return None
    needs = [need for each in changes for need in each.needs] or [value for _, value in quoted]
    if not needs and kind in ("first", "edit") and _LACKS_FILE.search(failure.line):
        needs = [value.rstrip("/").rpartition("/")[2] for sort, value in values if sort == "path"][:1]
    if any(each.body or each.role == "edits" for each in shown):
        example = ""
    terms = checksums(term for each in changes for term in each.terms)
    named = any(each.named for each in changes)
    return Repair(kind, text, without_ids(one_line(example, _EXAMPLE_CHARS)), terms, needs, named=named)
