"""Decide whether a call failed. A pipe hides an exit code, and `grep` gives a false one."""

import re
from typing import Literal

from emotrace.schemas.events import Event
from emotrace.scoring.steps import results
from emotrace.scoring.steps.commands import Command
from emotrace.scoring.steps.envelopes import unwrap

Ending = Literal[
    "worked",
    "failed",
    "no_match",  # a search of files that found none
    "cancelled",  # never run, because a call beside it failed or a person declined it
    "reminded",  # never run, because the harness could not read it
]

_NO_MATCH = re.compile(
    r"\W*(?:(?:error: )?(?:\w+ ){0,3}exit(?:ed with)?(?: exit)? (?:code|status):? 1|0|none|not found"
    r"|(?:\w+ ){0,8}(?:no|any) output|(?:found )?(?:no|0) (?:match(?:es)?|files|results)\b.*"
    r"|(?:matches|files|results)\W+\[\].*)?\W*",
    re.IGNORECASE,
)
_CANCELLED = re.compile(
    r"(?:cancel|skipp|abort|interrupt|not (?:run|executed)).{0,60}\b(?:sibling|parallel|in (?:the|this) batch"
    r"|(?:previous|earlier|another|other|prior) (?:\w+ )?(?:call|tool|command))"
    r"|sibling (?:tool )?call|(?:parallel|previous|earlier"
    r"|another) (?:tool )?call.{0,40}(?:cancel|skip|abort)"
    r"|^\W*(?:the )?user (?:doesn't want to proceed|declined|rejected|cancell?ed) (?:with )?(?:th|tool)"
    r"|^\W*(?:request |command |tool (?:call|use) )?(?:was )?(?:interrupted|cancell?ed) by (?:the )?user"
)
# Straight after a failure, such a message is the harness's if it blames another call or has no other words.
_STOPPED = re.compile(
    r"cancel|abort|skip|interrupt|drop|halt|stop|not (?:be )?(?:run|executed|attempted|started)"
)
_OTHER_CALL = re.compile(
    r"sibling|parallel|\bbatch\b"
    r"|(?:other|previous|earlier|prior|preceding) (?:\w+ )?(?:tool|call|step|command)"
)
_STOPPING_WORDS = re.compile(
    r"(?:\W|(?:(?:cancel|abort|skip|interrupt|execut|fail|error|reject|attempt|depend|preced|concurren)\w*+"
    r"|tool|call|use|command|operation|request|action|step|task|batch|turn|user|one|previous|prior|earlier"
    r"|another|other|same|parallel|upstream|run|started|not|the|this|an?|was|were|has|been|be|by|due|to|of|in"
    r"|for|after|because|since|as|it)s?\b)*+"
)
_REMINDER = re.compile(
    r"(?:exactly|only) one (?:\w+ )?(?:action|command|tool call|code block|bash)"
    r"|\byour (?:last |previous )?(?:response|reply|output|message|answer|action)\b.{0,60}"
    r"(?:format|pars|(?:did not|must) (?:contain|include|use))"
    r"|no (?:\w+ )?(?:tool calls?|action|command|code(?: block)?)s? (?:was "
    r"|were )?(?:found|detected) in (?:your|the)"
    r"|^\W*(?:format ?error|invalid format: missing)|could not parse (?:llm|your"
    r"|the model)|please format your"
    r"|did not (?:use|call) (?:a|any) tool|(?:response|reply) (?:had|has|was|could) .{0,20}(?:pars|format)"
    r"|error in code parsing|^\W*(?:system.)?reminder\b|please continue (?:working|with the task)"
    r"|expected (?:a single|one|exactly one) (?:\w+ ){0,2}(?:block|action|command|tool call)"
)
_FAILED_TESTS = re.compile(
    r"^\W*(?:(?:\w+:? +){0,3}(?:\d+ \w+[,;] ){0,3}[1-9]\d* (?:tests? )?(?:failed|failing)\b(?! to)"
    r"|[1-9]\d* errors? in \d|FAILED[ (]|FAIL\b|FAILURES!|Failed!|test result: FAILED|BUILD FAIL"
    r"|fail [1-9]\d*$|\d+% tests passed, [1-9]|Tests run: \d+, Failures: [1-9]"
    r"|\d+ examples?, [1-9]\d* failures?)",
    re.MULTILINE,
)
_PASSED_TESTS = re.compile(r"^\W*(?:OK\b|\d+ passed(?!.*[1-9]\d* (?:fail|error)))", re.MULTILINE)
_LAST_ERROR = re.compile(
    r"[\w.]{1,60}(?:Error|Exception)(?:: |$)|(?:error|ERROR|E|fatal): |npm (?:ERR!|error)"
    r"|(?i:exit(?:[ _](?:code|status))?|rc)(?:=|: ?)[1-9]\d*$"
)
_COMPILER_ERROR = re.compile(
    r"^(?:error\[\w+\]: |\S{1,200}(?:\(\d+,\d+\)|:\d+): (?:fatal )?error\b)", re.MULTILINE
)
_TAIL = 400
_HARNESS_WORDS = ("tool call", "tool use", "format")


def ending_of(event: Event, command: Command) -> Ending:
    """
    >>> ending_of(Event("a", "s", "tool", output="2 failed", ok=True), Command(tests=True))
    'failed'
    >>> ending_of(Event("a", "s", "tool", output="", ok=False), Command(searches=True))
    'no_match'
    """
    return read_ending(event, command, after_failure=False)[0]


def read_ending(event: Event, command: Command, after_failure: bool) -> tuple[Ending, str]:
    """How the call ended, and its output less a harness's wrapping."""
    output, bad_exit = unwrap(event.output or "") if command.shell else (event.output or "", False)
    ending = _ending(event, command, output, bad_exit)
    if after_failure and ending == "failed" and len(output) < 160:
        words = output.lower()
        if _STOPPED.search(words) and (_OTHER_CALL.search(words) or _STOPPING_WORDS.fullmatch(words)):
            ending = "cancelled"
    return ending, output


def _ending(event: Event, command: Command, output: str, bad_exit: bool) -> Ending:
    if command.searches and event.output is not None and len(output) < 200 and _NO_MATCH.fullmatch(output):
        return "no_match"
    if event.ok is False or (event.ok is None and (bad_exit or results.looks_failed(event.output or ""))):
        return _never_ran(output) or "failed"
    if (command.tests or command.hides_exit) and _ends_in_failure(output, command):
        return "failed"
    # Harnesses word these as plain text, and only a short one is worth the search.
    if event.ok is None and len(output) < 2 * _TAIL and any(word in output for word in _HARNESS_WORDS):
        return _never_ran(output) or "worked"
    return "worked"


def _never_ran(output: str) -> Ending | None:
    head = output[:160].lstrip().partition("\n")[0].lower()
    if len(output) < _TAIL and _CANCELLED.search(head):
        return "cancelled"
    return "reminded" if _REMINDER.search(head) else None


def _ends_in_failure(output: str, command: Command) -> bool:
    tail = output[-_TAIL:]
    if "fail" in tail or "FAIL" in tail or "error" in tail:
        failure = max((found.start() for found in _FAILED_TESTS.finditer(tail)), default=None)
        if failure is not None:
            return not _PASSED_TESTS.search(tail, failure + 1)
    if not command.hides_exit:
        return False
    if "error" in output[:_TAIL] and _COMPILER_ERROR.search(output, 0, _TAIL):
        return True
    last = tail.rstrip().rpartition("\n")[2]
    return bool(_LAST_ERROR.match(last)) or (len(output) < _TAIL and results.looks_failed(output))
