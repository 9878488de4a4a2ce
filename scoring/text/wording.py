"""What the wording of an English message shows. Only its two ends are read."""

import re
from typing import Literal

Cue = Literal["complaint", "clarification", "contradiction", "doubt", "realisation", "relief"]

_PHRASES: dict[Cue, tuple[str, ...]] = {
    "complaint": (
        "frustrat", "ridiculous", "useless", "unacceptable", "annoy", "infuriat", "fed up",
        "terrible service", "waste of", "wasting my", "already told", "already said", "i told you",
        "how many times", "in circles", "not listening", "not helping", "not helpful", "still not",
        "still doesn't", "still does not", "still broken", "still wrong", "still fail", "still isn't",
        "wrong again", "third time", "wtf", "i am angry", "i'm angry", "furious", "not what i asked",
        "didn't work", "did not work",
    ),
    "clarification": (
        "what do you mean", "do you mean", "did you mean", "you clarify", "please clarify", "you rephrase",
        "don't understand", "do not understand", "didn't understand", "not sure what you", "i'm confused",
        "i am confused", "makes no sense", "doesn't make sense", "be more specific", "misunderst",
        "ambiguous",
    ),
    "contradiction": (
        "contradict", "inconsistent", "but you said", "you just said", "earlier you said", "that's wrong",
        "that is wrong", "that's not right", "doesn't add up",
    ),
    "doubt": (
        "not sure", "unsure", "not certain", "uncertain", "unclear", "maybe", "perhaps", "possibly",
        "might be", "i guess", "i don't know", "hard to say",
    ),
    "realisation": (
        "i see now", "now i see", "now i understand", "found it", "found the cause", "found the bug",
        "root cause is", "that explains", "aha!", "aha,", "the problem is", "the issue is",
    ),
    "relief": (
        "that worked", "that works", "works now", "that fixed", "that solved", "perfect", "thank", "great",
    ),
}  # fmt: skip
_CUE_OF = {phrase: cue for cue, phrases in _PHRASES.items() for phrase in phrases}


def _branches(phrases: list[str]) -> str:
    """One branch for each first letter, which `re` skips far faster than a flat list."""
    letters = sorted({phrase[0] for phrase in phrases})
    rests = ("|".join(re.escape(p[1:]) for p in phrases if p[0] == letter) for letter in letters)
    return "|".join(f"{letter}(?:{rest})" for letter, rest in zip(letters, rests, strict=True))


_ANY = re.compile(rf" ({_branches(list(_CUE_OF))})")
_END = 300


def cues(text: str) -> list[Cue]:
    """One for each phrase found.

    >>> cues("Maybe. What do you mean?")
    ['doubt', 'clarification']
    """
    ends = text if len(text) <= 2 * _END else f"{text[:_END]} {text[-_END:]}"
    return [
        _CUE_OF[phrase] for phrase in _ANY.findall(" " + ends.lower().replace("’", "'").replace("\n", " "))
    ]
