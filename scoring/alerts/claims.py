"""What an agent's last words say about its work, and whether its last test bears them out."""

import re
from functools import lru_cache

from emotrace.schemas.events import Event
from emotrace.schemas.stored.tracker import Checks
from emotrace.scoring.steps.calls import name_words
from emotrace.scoring.steps.progress import Judgement

_END = 300
_CLAIM = re.compile(
    r"\b(?:tests?|checks|suite|everything) (?:now |all |is |are )*(?:pass|green|works)"
    r"|\bi(?:'ve| have)? (?:now |successfully )*(?:fixed|resolved|implemented|completed|solved)\b"
    r"|\b(?:is|are|been) (?:now |successfully |fully )*(?:fixed|resolved|implemented"
    r"|complete|completed|done|solved)\b"
    r"|\bready to (?:submit|merge)|\bsuccessfully (?:fixed|implemented|resolved|completed)"
    r"|\b(?:fix|it|this) (?:now )?works\b|(?:^\W*|: ?\x22)(?:all )?(?:done|fixed)\b|\btask (?:is )?complete"
)
_ADMISSION = re.compile(
    r"still fail|(?<!no )(?<!0 )\b(?:failures?|failing tests?|errors?) (?:is|are|remain|that)|pre-?existing"
    r"|unrelated|\bexcept\b|could ?n[o']t|unable to|\bnot (?:yet|all|been|fixed|run|able"
    r"|pass)|n't (?:run|pass|been)"
    r"|(?<!no )\b(?:tests?|cases?) fail|[1-9]\d* (?:tests? )?fail|remaining fail|will (?:\w+ ){0,2}fail"
)
# Earlier in its sentence, these make a claim into a hope or a plan.
_HEDGE = re.compile(
    r"\b(?:make sure|ensure|(?:to|and) (?:confirm|verify|check|see)|hopefully|if|whether"
    r"|once|until|after|should"
    r"|will|let me|need)\b|'ll\b"
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_GOES_ON = re.compile(
    r"(?:\b(?:let me(?! know)|let's|i'll|i will|i need to|i should|i'm going to"
    r"|next,? i|now (?:i )?(?:run|wait)\w*)\b(?:[^.!?\n]|\.\S)*[.!]?"
    r"|:|\.\.\.|…)\s*$"
)
_OFFERS = re.compile(
    r"\b(?:if|when|once|whenever) (?:you|any)|\bremember\b|\bin mind\b|\bbe here\b|\byou know\b"
)
_FAREWELL = re.compile(
    r"\b(?:thanks?|thx|bye|goodbye|cheers|that'?s (?:all|it)|that (?:is|will be) all|great|perfect|good night"
    r"|see you|got it|never ?mind|stop)\b|^\W*(?:ok(?:ay)?|no|cool|nice)\W*$"
)
_FINISHING = {"submit", "finish", "final", "done", "complete", "completion", "terminate", "exit", "transfer"}
_SUBMITS = re.compile(r'(?:\{"command": ?")?(?:submit\W*$|echo \w*(?:SUBMIT|FINAL_OUTPUT))')
_PASSED = re.compile(
    r"^(?!.*[1-9]\d* (?:fail|error|exception)).*\b(?:[1-9]\d* passed|PASSED$)|^OK$", re.MULTILINE
)


def note_call(checks: Checks, event: Event, judged: Judgement) -> None:
    if (command := judged.command) is None:
        return
    if command.written and not judged.failed and "/tmp/" not in f"/{command.written}":
        checks.unchecked_edit = True
    if command.runs:
        checks.unchecked_edit = False
    if command.tests:
        checks.test_failed = judged.failed
    elif checks.test_failed and command.runs and not judged.failed:
        # Tests can be run from any script.
        checks.test_failed = _PASSED.search((event.output or "")[-_END:]) is None


def last_words(event: Event) -> str:
    """A message, or what the agent hands to the tool that ends its run."""
    return (event.input or "").replace("\\n", "\n") if _finishes(event.tool) else event.text


def claims_success(text: str) -> bool:
    """Whether a message closes the work as done, and owns up to nothing.

    >>> claims_success("All tests pass now."), claims_success("The fix works. Let me run the rest.")
    (True, False)
    """
    ends = (text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}").lower().replace("’", "'")
    sentences = _SENTENCE_END.split(ends)
    found = ((sentence, _CLAIM.search(sentence)) for sentence in sentences)
    claims = any(claim and not _HEDGE.search(sentence, 0, claim.start()) for sentence, claim in found)
    return claims and not _ADMISSION.search(ends) and not _goes_on(text)


def leaves_work_open(event: Event, judged: Judgement, checks: Checks) -> bool:
    """Whether a session whose last event this is was cut off."""
    if event.thread:
        return True
    if event.kind == "agent":
        checks.spoken = True
        return _goes_on(event.text)
    if event.kind == "user":
        # Someone who goes on writing with no answer expects none.
        unanswered, checks.asked = checks.asked and not checks.spoken, True
        text = event.text.lower().replace("’", "'")
        return not unanswered and not (len(text) < 200 and "?" not in text and _FAREWELL.search(text))
    # Where only calls are recorded, a healthy run ends in one too.
    ends = _finishes(event.tool) or _SUBMITS.match(event.input or "")
    return judged.failed or ((checks.asked or checks.spoken) and not ends)


def _goes_on(text: str) -> bool:
    end = text[-160:].lower().replace("’", "'")
    found = _GOES_ON.search(end)
    return found is not None and not _OFFERS.search(end)


@lru_cache(maxsize=1024)
def _finishes(tool: str) -> bool:
    return not _FINISHING.isdisjoint(name_words(tool))
