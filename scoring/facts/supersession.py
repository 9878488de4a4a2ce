"""Whether a later claim replaces an earlier one, and from when. Where it is not clear, it does not."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from emotrace.scoring.facts.attributes import ATTRIBUTES
from emotrace.scoring.facts.claims import Claim
from emotrace.scoring.facts.frames import are_apart, frames
from emotrace.scoring.text.periods import Period, periods
from emotrace.scoring.text.words import terms, terms_of, tokens

# A longer text says too much else to be out of date as a whole.
LONGEST_SUPERSEDED = 400
# The least cosine between the two texts: where both name the attribute, and where the later names none.
_RELATED = 0.22
_SAME_MATTER = 0.3

_LOOKED_UP_BY = {f"@{attribute.name}": terms(attribute.words) for attribute in ATTRIBUTES}
_DATED = re.compile(
    r"\b(?:yesterday|last \w+|(?:\w+ ){1,3}ago|(?:in|since) (?:[a-z]+ )?(?:19|20)\d\d|(?:in|since) [a-z]+)\b"
)
_HAVE_PLAIN_VALUES = terms("favourite preferred default email editor language password username branch")
_FOLLOWS_A_VALUE = frozenset(
    terms("every daily any anymore main lot day morning regularly often twice weekly")
)


class Earlier(NamedTuple):
    """A claim of an earlier memory by the same speaker, with that memory's cosine to the later one."""

    id: str
    claim: Claim
    cosine: float


def search_terms(update: Claim) -> list[str]:
    """What `update` replaces holds one of these; with none, it can only be found by meaning."""
    if update.slot:
        return [term for word in sorted(update.slot) for term in _LOOKED_UP_BY.get(word, [word])]
    return sorted(update.value) if update.act == "ends" else []


def least_cosine(update: Claim) -> float:
    """Two jobs may have nothing in common, while "moved to" says little by itself."""
    return 0.0 if _is_attribute(update) and update.slot != {"@home"} else _RELATED


def replaced(update: Claim, earlier: Sequence[Earlier]) -> list[str]:
    """The ids of those that `update` puts out of date."""
    same = [each for each in earlier if each.claim.owner == update.owner and each.claim.act != "ends"]
    if update.act == "ends":
        return [each.id for each in same if _ends(update, each.claim)]
    same = [each for each in same if not each.claim.clause.negated]
    if update.act == "switches":
        fitting = [each for each in same if each.cosine >= _SAME_MATTER and _is_choice(each.claim)]
        fitting = [each for each in fitting if not _are_apart(update, each.claim)]
    else:
        fitting = [each for each in same if _same_slot(update, each.claim)]
        if exact := [each for each in fitting if each.claim.slot == update.slot]:
            return [each.id for each in exact if _differs(update, each.claim)]
    # Several things may be meant, so only the closest is, with its repetitions.
    best = max(fitting, key=lambda each: (each.cosine, each.id), default=None)
    if best is None or not _differs(update, best.claim):
        return []
    return [each.id for each in fitting if each.claim[1:4] == best.claim[1:4]]


def took_effect(update: Claim, said: float) -> Period | None:
    return None if update.act == "restates" else told_period(update.clause.sentence, said, update.value)


def told_period(sentence: str, said: float, value: frozenset[str] = frozenset()) -> Period | None:
    """The past period in which a sentence places a change, as with "last week". Its `value` is no such."""
    dates = [phrase for phrase in _DATED.findall(sentence.lower()) if value.isdisjoint(terms(phrase))]
    return next((period for date in dates for period in periods(date, said) if period[0] < said), None)


def _ends(update: Claim, old: Claim) -> bool:
    if old.clause.negated:
        return False
    if update.slot:
        return update.slot == old.slot
    if not update.value <= old.value | old.slot:
        return False
    # To give up coffee is not to give up coffee cake.
    words = [terms_of(word) for word in tokens(old.clause.text)]
    last = max((at for at, word in enumerate(words) if update.value.intersection(word)), default=len(words))
    following = {term for word in words[last + 1 : last + 2] for term in word}
    return following <= _FOLLOWS_A_VALUE.union(terms(update.clause.text)) or update.is_name


def _same_slot(update: Claim, old: Claim) -> bool:
    if not old.slot or (update.is_figure != old.is_figure and not _is_attribute(update)):
        return False
    if update.act == "restates":
        # "I live in a small flat" does not deny "I live in Porto", nor "my car is dirty" that it is a Fiat.
        alike = update.is_figure == old.is_figure and update.is_name == old.is_name
        clear = update.is_figure or update.is_name or not _describes(update)
        return update.slot == old.slot and alike and clear
    if update.slot == old.slot and update.slot in ({"@home"}, {"@employer"}):
        return update.is_name or "@employer" in old.slot or not _describes(old)
    # "My manager is happy now" names no other manager.
    if old.is_name and not update.is_name and " is " in update.clause.text and _describes(update):
        return False
    return update.slot <= old.slot and (old.is_name or old.is_figure or not _describes(old))


def _describes(claim: Claim) -> bool:
    """Whether a value in plain words may be a remark on the thing, and not which one it is."""
    plain = claim.clause.sentence.islower() and not re.search(
        r" (?:in|at) (?:a|an|the|my) ", claim.clause.text
    )
    if claim.slot in ({"@home"}, {"@employer"}):
        return not plain and claim.act != "changes"
    if _is_attribute(claim):
        return bool(re.match(r"(?:my|our|the) \w+ is (?!an? )", claim.clause.text))
    return claim.slot.isdisjoint(_HAVE_PLAIN_VALUES)


def _is_attribute(claim: Claim) -> bool:
    return any(word.startswith("@") for word in claim.slot)


def _are_apart(update: Claim, old: Claim) -> bool:
    return any(are_apart(a, b) for a in frames(update.clause.sentence) for b in frames(old.clause.sentence))


def _is_choice(claim: Claim) -> bool:
    """Whether it says which one is in use, as opposed to what something is like or where someone lives."""
    if claim.slot:
        return not _is_attribute(claim) and (claim.is_name or not _describes(claim))
    return not claim.owner


def _differs(update: Claim, old: Claim) -> bool:
    return bool(update.value and old.value) and not (update.value <= old.value or old.value <= update.value)
