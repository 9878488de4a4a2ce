"""Read a person's unhappiness from how an English dialogue goes, since unhappy people seldom say so.

Each sign in a turn scores points, and half of a turn's score carries over to the next.
"""

import re
from zlib import crc32

from msgspec import Struct

from emotrace.schemas.states import State
from emotrace.schemas.stored.tracker import Dialogue
from emotrace.scoring.text.english import STOP_WORDS
from emotrace.scoring.text.wording import cues

_POINTS = {
    "complaint": 2.0,
    "repeated_request": 2.0,
    "correction": 1.4,
    "rephrased_request": 1.4,
    "insistence": 1.0,
    "refusal": 0.7,
    "refusals": 2.0,
    "asked_again": 1.0,
}
_CONFUSED, _FRUSTRATED, _CARRIED = 1.0, 2.0, 0.5
# A longer turn is a new brief, however many words it shares with the last.
_SHORT_TURN, _KEPT_TURNS, _MOST_WORDS = 300, 3, 24
_OPENING = 240

_REFUSAL = re.compile(
    r"\b(?:unfortunately|i(?:'m| am) afraid|unsuccessful|fully booked|sold out|out of stock|cannot be\b"
    r"|(?:i|we)(?:'m|'re| am| are| was| were)? (?:still |currently |really )?(?:unable"
    r"|not able|can ?not|can't"
    r"|could ?n[o']t|wasn't able|weren't able|can only"
    r"|do(?:n't| not) (?:have|see|show|offer|find)(?! to\b| a (?:fav|pref|problem)| much| many))"
    r"(?! wait| believe| remember| agree)"
    r"|(?:sorry|apolog\w+)\b(?! to hear).{0,60}(?:\b(?:no|not|none|nothing|cannot|unable|failed|only)|n't)\b"
    r"|(?:there (?:are|is|were)|there's|i (?:have|found|see)) (?:still )?(?:no|not any|none|nothing)\b"
    r"(?! (?:problem|need|charge|fee|extra|additional|cost|entrance))|no (?:match|results|availab)"
    r"|(?:is|are)(?: not|n't) (?:available|possible|allowed|eligible|any)|does not (?:allow|cover)"
    r"|(?:still|there is) an issue|(?:did ?n[o']t|don't|do not) (?:quite )?(?:understand|catch|get that)"
    r"|(?:nothing|none(?: of \w+(?: \w+)?)?) (?:\w+ )?(?:match|fit|meet|came up|is avail|are avail)"
    r"|no (?:\w+ ){1,3}(?:found|available|left|match)|(?:is|are) (?:all |also )?(?:full|booked up)\b(?! of)"
    r"|unavailable|(?:not|\w+n't) (?:successful|go through|something (?:i|we) can)|booking (?:has )?failed"
    r"|(?:that|it) did ?n[o']t work|against (?:our|the) polic|(?:could|can) you (?:please )?(?:repeat"
    r"|rephrase))"
    r"|^\W*(?:sorry\W+)?(?:what|pardon)\W*$"
)
_CORRECTION = re.compile(
    r"\b(?:i (?:already |just |clearly |specifically )?(?:said|told you|asked (?:you )?for|meant|specified)\b"
    r"|i (?:did ?n[o']t|never) (?:say|ask|order|request|mean|want (?:you|that|it|a)\b)|not what i\b"
    r"|the wrong \w"
    r"|(?:that|this|it)(?:'s| is| was)(?: not|n't) (?:right|correct|it\b|what|the one)"
    r"|(?:that|this|it|you)(?:'s|'re| is| are) (?:\w+ )?(?:wrong|incorrect|mistaken)"
    r"|you (?:still )?(?:did ?n[o']t|have ?n[o']t|never) (?:g[ai]ve|tell|told|answer|book"
    r"|provid|sen[dt]|includ"
    r"|mention|listen|underst)|you (?:forgot|missed|ignored|misunderstood|misheard|got (?:it|that) wrong)"
    r"|(?:not|\w+n't) (?:answer(?:ing)? (?:my|the)|understanding|getting it)"
    r"|(?:this|that|you) ?(?:is|are|'s|'re)(?: not|n't) help|i(?:'ve| have)? already (?:tried|did|done|gave)"
    r"|(?:but|sorry\W+) ?i (?:wanted|needed|requested|was asking)|(?:that|it) should (?:be"
    r"|have been) (?:for )?\d"
    r"|you keep \w+ing|(?:misunderstanding|mix-?up|some confusion)\b)"
    r"|^\W*(?:no\W+no\b|wrong\b|incorrect\b|not that\b|(?:no|nope|actually)\b[^.?!]{3,}, not \w"
    r"|no\W+not (?!at|right now|now|today|really|yet|nec|that i|for|just)"
    r"|actually\W+i (?:wanted|was (?:looking|asking)))"
)
_INSISTENCE = re.compile(
    r"\b(?:(?:check|try|look|search)\w* (?:\w+ ){0,2}(?:again|one (?:more|last) time)"
    r"|are you (?:sure|certain)"
    r"|(?:you|please) double.check|any (?:other|possible) way|(?:an|any) exception|(?:isn't|not) enough"
    r"|anything (?:else |more )?(?:that )?(?:you can|can be) do|i (?:understand"
    r"|appreciate)\b[^.?!]{0,50}\bbut\b"
    r"|(?:none|neither) of (?:these|those)|why (?:can't|won't|didn't) you)"
    r"|\b(?:link|code|it|that|this|button) (?:still )?(?:doesn't|does not|isn't|is not"
    r"|won't) work(?:ing)?\W*$"
    r"|\?[?!]|^\W*(?:hello|what|huh|seriously)\W*\?\W*$"
)
# These are insistence only once something has gone wrong.
_DISMAY = re.compile(
    r"\b(?:i (?:really|still) (?:need|want|don't|do not|haven't)|i(?:'m| am| was) (?:really )?hoping for"
    r"|(?:doesn't|does not|won't|will not) (?:work|do|help)\b|too bad|disappoint|why not|oh no\b|a shame"
    r"|ugh\b|darn|bummer|forget it|never ?mind|unfortunate\b|(?:as|like) i (?:mentioned|stated))"
)
_FOR_A_HUMAN = re.compile(
    r"\b(?:speak|talk|transfer|connect|get|want|need)\w* .{0,24}\b(?:human|real person|supervisor|manager"
    r"|representative|live agent|someone else)\b|\bescalate\b|^\W*(?:agent|human|operator|representative)\W*$"
)
# With a word of the person's own last request, these set it against what they were given.
_CONTRAST = re.compile(
    r"^\W*(?:no|nope)[,.! ]|\w, not (?!too|very|sure|really|just|only|that)|^\W*that's not"
)
_GO_ON = re.compile(r"\W*(?:next|continue|more|again|go|proceed|skip|no|hi|hello|hey|\d)")
_AGREES = re.compile(
    r"\W*(?!.{0,20}\bbut\b)(?:yes|yeah|yep|sure|ok(?:ay)?|great|perfect|thank|sounds|that(?:'s| is| works"
    r"| sounds))"
)
_DECLINES = re.compile(
    r"\W*(?:no|nope)\b\W*+(?!thank|problem|worries|need|way|doubt|idea|i (?:have|had|just|think|don)"
    r"|that(?:'s| is| will| would) |i(?:'m| am) (?:good|fine|all|done))\w"
)
_CONFIRMS = re.compile(r"\bconfirm|(?:correct|right)\?|\bdid you (?:say|mean)")
_ASKS_FOR_MORE = re.compile(r"\b(?:else|further|more|next|another|other)\b")
_OFFERS = re.compile(r"\b(?:else|further|if|would you|do you|have you|can i|shall|should i|let me know)\b")
_WORD = re.compile(r"[^\W_]+")
_SPACED = re.compile(r" (?=n't\b|'(?:s|m|re|ve|d|ll)\b|[,?!.])")
_POLITE = STOP_WORDS | {
    "please", "thanks", "thank", "want", "like", "need", "help", "hi", "hello", "ok", "okay", "yes",
    "looking", "find", "get", "tell", "give", "d", "m", "ll", "ve", "re", "don", "let", "know", "no", "not",
}  # fmt: skip


class Unhappiness(Struct, frozen=True, gc=False):
    state: State
    cause: tuple[str, ...]


def hear_agent(dialogue: Dialogue, text: str) -> None:
    """Only its latest message counts, which is the one that the person answers."""
    opening = _plain(text[:_OPENING])
    dialogue.answered = True
    dialogue.refused = _REFUSAL.search(opening) is not None
    # A "no" to a plain statement rejects it, as it does a request to confirm.
    states = "?" not in text and not dialogue.refused and not _OFFERS.search(opening)
    dialogue.confirms = len(text) <= _SHORT_TURN and (states or _CONFIRMS.search(opening) is not None)
    asks = text.endswith("?") and len(text) <= _SHORT_TURN and not _ASKS_FOR_MORE.search(opening)
    dialogue.question = crc32(opening.encode()) if asks else 0


def hear_person(dialogue: Dialogue, text: str) -> Unhappiness | None:
    """
    >>> dialogue = Dialogue()
    >>> for turn in ("A table for Tuesday", "No, I said Tuesday", "That's the wrong day"):
    ...     print(hear_person(dialogue, turn))
    ...     hear_agent(dialogue, "Booked for Friday.")
    None
    Unhappiness(state='confused', cause=('correction',))
    Unhappiness(state='frustrated', cause=('correction',))
    """
    opening = _plain(text[:_SHORT_TURN])
    words = _content_words(opening) if len(text) <= _SHORT_TURN else []
    said = crc32(text.strip().lower().encode())
    signs = []
    if said == dialogue.said and _asks_anew(dialogue, opening):
        signs.append("repeated_request")
    # What is said between two people, or before any answer, is about something other than the agent.
    if dialogue.answered:
        signs += _reactions(dialogue, opening, words, bool(signs))
    if "complaint" in cues(text):
        signs.insert(0, "complaint")
    points = sum(_POINTS[sign] for sign in signs)
    score = dialogue.friction = min(points + _CARRIED * dialogue.friction, 2 * _FRUSTRATED)

    dialogue.refusals = dialogue.refusals * _CARRIED + dialogue.refused
    dialogue.requests = [words, *dialogue.requests[: _KEPT_TURNS - 1]]
    dialogue.said, dialogue.last_question = said, dialogue.question
    dialogue.answered = dialogue.refused = dialogue.confirms = False
    if not signs or score < _CONFUSED:
        return None
    return Unhappiness("frustrated" if score >= _FRUSTRATED else "confused", tuple(signs))


def _asks_anew(dialogue: Dialogue, opening: str) -> bool:
    """A word or two may be an answer or a nudge, which people give many times."""
    if len(opening) <= 12 and (dialogue.question or not dialogue.answered or _GO_ON.match(opening)):
        return False
    return len(opening) > 3 and not _AGREES.match(opening)


def _reactions(dialogue: Dialogue, opening: str, words: list[int], repeated: bool) -> list[str]:
    signs = []
    last = set(dialogue.requests[0] if dialogue.requests else ())
    told = not dialogue.question
    if (
        _CORRECTION.search(opening)
        or (dialogue.confirms and _DECLINES.match(opening))
        or (told and 2 * len(last.intersection(words)) >= len(words) > 0 and _CONTRAST.search(opening))
    ):
        signs.append("correction")
    elif (
        not repeated
        and not _AGREES.match(opening)
        and (_rephrases(dialogue, words) or (told and "?" in opening and words and last.issuperset(words)))
    ):
        signs.append("rephrased_request")
    troubled = dialogue.refused or dialogue.friction >= _CARRIED
    if _FOR_A_HUMAN.search(opening) or _INSISTENCE.search(opening) or (troubled and _DISMAY.search(opening)):
        signs.append("insistence")
    if dialogue.refused:
        signs.append("refusals" if dialogue.refusals >= _CARRIED else "refusal")
    elif dialogue.question and dialogue.question == dialogue.last_question:
        signs.append("asked_again")
    return signs


def _rephrases(dialogue: Dialogue, words: list[int]) -> bool:
    """Whether it asks for what a recent turn did. With a word swapped, it asks for something else."""
    now = set(words)
    # The answer to a question repeats the request and adds to it.
    least = 0.75 if dialogue.question and not dialogue.refused else 0.4
    for back, earlier in enumerate(dialogue.requests):
        shared, fewer = len(now.intersection(earlier)), min(len(now), len(earlier))
        if (
            shared >= 2 + (back > 0)
            and shared >= 0.85 * fewer
            and shared >= least * max(len(now), len(earlier))
        ):
            return True
        if dialogue.refused and not back and shared >= 2 and shared >= 0.6 * fewer and dialogue.friction:
            return True
    return False


def _plain(text: str) -> str:
    """Speech recognisers and tokenisers put a space before a clitic or a comma."""
    return _SPACED.sub("", text.lower().replace("’", "'"))


def _content_words(text: str) -> list[int]:
    stems = dict.fromkeys(word[:5].rstrip("s") for word in _WORD.findall(text) if word not in _POLITE)
    return [crc32(stem.encode()) & 0xFFFF for stem in stems][:_MOST_WORDS]
