"""Follow a session's troubles: what failed, what it tried next, and whether that worked."""

from collections.abc import Callable, Sequence

import orjson
from msgspec.structs import replace

from emotrace.schemas.events import Event
from emotrace.schemas.stored.troubles import Failure, Repair, Trouble, Troubles
from emotrace.scoring.fixes.invocations import MOST_CHARS, Invocation, commands_of, tool_role
from emotrace.scoring.fixes.quotes import one_line
from emotrace.scoring.fixes.repairs import asked_for, repair_of
from emotrace.scoring.fixes.retries import culprit_of, is_named, likeness
from emotrace.scoring.fixes.safety import without_ids
from emotrace.scoring.fixes.signatures import Signature, signature_id, signature_of, template
from emotrace.scoring.fixes.steps import asks_for, may_repair

_MET = 60
_OPEN = 5
_TRIES = 6
_STEPS = 10
_OUTPUT_CHARS = 1_200
_CALL_CHARS = 240
# Calls after a failure: the session is no longer in that trouble; a later try no longer counts.
_STANDS_FOR = 8
_LAPSES_AFTER = 20
# A run's failure speaks against a repair only if the run ended within this many calls of it.
_LAST_CALLS = 2

_Sign = Callable[[str, str, str], Signature | None]


def follow(
    troubles: Troubles,
    event: Event,
    failed: bool,
    stuck: bool,
    time: float,
    domain: str = "",
    sign: _Sign = signature_of,
) -> list[Trouble]:
    """Take in one event, and return the records that it changed or pushed out of `troubles.met`.

    `sign` is for a caller that has worked out some signatures already.
    """
    changed: list[Trouble] = []
    if event.kind == "outcome":
        return _end(troubles, event)
    if event.kind == "tool":
        troubles.calls += 1
        signature = sign(event.tool, event.input or "", event.output or "") if failed else None
        _take_call(troubles, event, failed, signature, time, domain, changed)
    elif event.kind != "agent":
        return changed
    current = troubles.met.get(troubles.current)
    if current and current.loop and not stuck:
        current.over, troubles.current = True, ""
        changed.append(current)
    elif stuck and not current and not failed:
        line = (
            f"loop of {event.tool}: {one_line(event.input or '', 120)}" if event.tool else "loop of messages"
        )
        text = template(line)[0]
        loop = Signature(signature_id(text), text, line, "")
        _meet(troubles, event, loop, time, domain, changed).loop = True
    if current := troubles.met.get(troubles.current):
        _spend(current, event)
        changed.append(current)
    return changed


def erase_text(troubles: Troubles) -> None:
    troubles.met, troubles.failures, troubles.current = {}, [], ""


def _take_call(
    troubles: Troubles,
    event: Event,
    failed: bool,
    signature: Signature | None,
    time: float,
    domain: str,
    changed: list[Trouble],
) -> None:
    arguments, output = event.input or "", event.output or ""
    if not failed and not troubles.failures:
        return
    # Most calls only read, and can matter only to a failure of the same tool.
    idle = not signature and tool_role(event.tool) == "looks"
    idle = idle and all(
        each.tool != event.tool and not asks_for(each.line, event.tool) for each in troubles.failures
    )
    commands = () if idle else commands_of(event.tool, arguments)
    for failure in list(troubles.failures):
        failure.since += 1
        index = _retry(failure, event.tool, commands) if signature or not failed else None
        if index is not None:
            _judge(troubles, failure, commands, index, signature, output)
            changed.append(troubles.met[failure.signature])
        elif commands and _judge_step(troubles, failure, commands, signature, output):
            changed.append(troubles.met[failure.signature])
        elif failure.since > _LAPSES_AFTER:
            troubles.failures.remove(failure)
        elif not failed and not failure.own and any(may_repair(each, failure.line) for each in commands):
            failure.steps = [*failure.steps[1 - _STEPS :], (event.tool, _kept(arguments, commands))]
        failure.looked |= not failed and (idle or any(each.role == "looks" for each in commands))
    if signature:
        _note_next(troubles, signature, changed)
        _fail(troubles, event, commands, signature, _meet(troubles, event, signature, time, domain, changed))
    elif troubles.current and not troubles.met[troubles.current].loop:
        standing = troubles.standing
        if not standing or standing.passed or standing.since >= _STANDS_FOR:
            troubles.current = ""


def _note_next(troubles: Troubles, signature: Signature, changed: list[Trouble]) -> None:
    """Note the error that a repair only just led to."""
    for trouble in troubles.met.values():
        led = any(each.worked and troubles.calls - each.position <= _LAST_CALLS for each in trouble.tries)
        if led and not (trouble.then or signature.own or signature.id == trouble.signature):
            trouble.then = signature.id
            changed.append(trouble)


def _kept(arguments: str, commands: Sequence[Invocation]) -> str:
    """As much of a call as is read again later."""
    if len(arguments) <= MOST_CHARS or not arguments.startswith("{"):
        return arguments[:MOST_CHARS]
    if commands and commands[0].json:
        return orjson.dumps(dict(word.split("=", 1) for word in commands[0].words if "=" in word)).decode()
    return " && ".join(command.text for command in commands)[:MOST_CHARS]


def _retry(failure: Failure, tool: str, commands: Sequence[Invocation]) -> int | None:
    """Which of the commands is another try at the one that failed."""
    if tool != failure.tool or not (before := commands_of(failure.tool, failure.input)):
        return None
    alike = [likeness(before[failure.culprit], command, failure.line) for command in commands]
    return next((alike.index(kind) for kind in ("same", "other program") if kind in alike), None)


def _judge(
    troubles: Troubles,
    failure: Failure,
    commands: Sequence[Invocation],
    index: int,
    error: Signature | None,
    output: str,
) -> None:
    """Note how another try went. `error` is None if it worked."""
    trouble = troubles.met[failure.signature]
    again = failure.line in output or (error is not None and error.id == failure.signature)
    if not again and error and _may_be_same(failure, error):
        return
    # Tests that now run and fail are past whatever kept them from running.
    worked = not again and (error is None or (error.own and not failure.own))
    repair = None if failure.own or failure.passed else repair_of(failure, commands, index)
    if repair and (worked or again or (error and _blames(error, repair))):
        repair.worked = worked
        _note(troubles, trouble, repair)
    elif repair and error and repair.kind in ("change", "first") and not commands[index].is_query:
        # A database names one fault at a time, in an order of its own, so there another error proves nothing.
        failure.trusted = not repair.weak
        repair.worked, repair.weak = True, repair.weak or not repair.named
        _note(troubles, trouble, repair)
        failure.passed = trouble.over = True
    elif failure.passed and trouble.tries and (worked or again):
        trouble.tries[-1].position = troubles.calls
        trouble.tries[-1].worked, trouble.tries[-1].weak = worked, not failure.trusted
    if worked:
        trouble.over = True
    if worked or (again and failure.passed):
        troubles.failures.remove(failure)
    elif again:
        failure.steps = []


def _judge_step(
    troubles: Troubles, failure: Failure, commands: Sequence[Invocation], error: Signature | None, output: str
) -> bool:
    """Whether a call that is no try at the failing one shows how the step that the error asked for went.

    Either it is that step and fails, or it runs something after that step and works.
    """
    if failure.own or failure.passed or not commands_of(failure.tool, failure.input):
        return False
    if error:
        repair = asked_for(replace(failure, steps=[]), commands)
        if not repair or error.id == failure.signature or not _blames(error, repair):
            return False
    else:
        work = [at for at, each in enumerate(commands) if each.role == "runs" and each.shell]
        if not work or failure.line in output or not (repair := asked_for(failure, commands[: work[-1]])):
            return False
        # The failing call may yet be tried again, and then that counts.
        repair.worked = repair.weak = True
        failure.steps = [*failure.steps, ("shell", "\n".join(each.text for each in commands[: work[-1]]))][
            -_STEPS:
        ]
    _note(troubles, troubles.met[failure.signature], repair)
    return True


def _may_be_same(failure: Failure, error: Signature) -> bool:
    """Where either output hides its cause and they end alike, the try shows nothing."""
    hidden = failure.signature == failure.ending or error.id == error.ending
    return hidden and error.ending == failure.ending


def _blames(error: Signature, repair: Repair) -> bool:
    """Whether the new error is about the repair itself."""
    return any(is_named(word, error.line) for word in repair.text.split()[1:] if len(word) > 4)


def _note(troubles: Troubles, trouble: Trouble, repair: Repair) -> None:
    repair.position = troubles.calls
    # A try replaces an earlier one with its result, and one that was only thought to have worked.
    others = [
        each
        for each in trouble.tries
        if each.terms != repair.terms or (each.worked != repair.worked and not (each.worked and each.weak))
    ]
    if len(others) >= _TRIES:
        others.remove(next((each for each in others if not each.worked), others[0]))
    trouble.tries = [*others, repair]


def _meet(
    troubles: Troubles, event: Event, signature: Signature, time: float, domain: str, changed: list[Trouble]
) -> Trouble:
    met = troubles.met
    if signature.id not in met:
        if len(met) >= _MET:
            oldest = min(met.values(), key=lambda each: each.repaired)
            changed.append(met.pop(oldest.signature))
            troubles.failures = [each for each in troubles.failures if each.signature in met]
        met[signature.id] = Trouble(
            signature.id, signature.text, signature.line, event.tool, event.id, time, time, signature.ending
        )
    trouble = met[signature.id]
    trouble.last, trouble.over, trouble.own, trouble.domain = time, False, signature.own, domain
    troubles.current = signature.id
    return trouble


def _fail(
    troubles: Troubles, event: Event, commands: Sequence[Invocation], signature: Signature, trouble: Trouble
) -> None:
    arguments = _kept(event.input or "", commands)
    commands = commands_of(event.tool, arguments)
    output = (event.output or "")[-_OUTPUT_CHARS:]
    culprit = culprit_of(commands, signature.line) if commands else 0
    trouble.failures += 1
    if commands and not trouble.repaired:
        trouble.program = commands[culprit].program
        trouble.call = without_ids(one_line(call_text(commands, culprit), _CALL_CHARS))
    others = [each for each in troubles.failures if each.signature != signature.id]
    failure = Failure(signature.id, signature.ending, event.tool, arguments, culprit, signature.line, output)
    failure.own, failure.vague = signature.own, signature.vague
    if len(others) >= _OPEN:
        others.remove(next((each for each in others if each.own or each.passed), others[0]))
    troubles.failures = [*others, failure]


def call_text(commands: Sequence[Invocation], culprit: int) -> str:
    """The command at fault, and the folder that it ran in."""
    folders = [each.text for each in commands[:culprit] if each.program == "cd"]
    return " && ".join([*folders[-1:], commands[culprit].text])


def _spend(trouble: Trouble, event: Event) -> None:
    trouble.steps += 1
    trouble.tokens += event.tokens or 0


def _end(troubles: Troubles, event: Event) -> list[Trouble]:
    troubles.failures, troubles.current = [], ""
    changed = []
    for trouble in troubles.met.values():
        for repair in trouble.tries:
            if repair.needs and repair.kind == "change" and troubles.calls - repair.position < _LAST_CALLS:
                repair.refuted = event.outcome == "failure"
                changed.append(trouble)
    return changed
