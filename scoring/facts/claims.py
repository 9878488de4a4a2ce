"""What a text claims to be so at present, and whether it says that this has changed."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from emotrace.scoring.facts.attributes import ATTRIBUTES, FAVOURED, SINGLE, VAGUE
from emotrace.scoring.facts.clauses import Clause, clauses
from emotrace.scoring.facts.wording import CHANGED, LIGHT
from emotrace.scoring.text.figures import figures, has_figure
from emotrace.scoring.text.words import terms

Terms = frozenset[str]
# states: it replaces nothing. restates: a value of what has one value at a time. changes: a slot has a new
# value. switches: there is a new value, and no slot is named. ends: the value holds no longer.
Act = Literal["states", "restates", "changes", "switches", "ends"]


class Claim(NamedTuple):
    act: Act
    # Empty for the speaker.
    owner: Terms
    # The words for what has the value, or the name of one of `ATTRIBUTES` after "@".
    slot: Terms
    value: Terms
    clause: Clause

    @property
    def is_figure(self) -> bool:
        return has_figure(" ".join(self.value))

    @property
    def is_name(self) -> bool:
        return not self.value.isdisjoint(terms(" ".join(_CAPITALISED.findall(self.clause.sentence, 1))))


_NONE: Terms = frozenset()
_CAPITALISED = re.compile(r"\b[a-z]?[A-Z]\w+")
_SELF = re.compile(r"(?:^$|\b(?:i|we|user)$|^(?:my|our|the) (?:whole )?(?:team|company|family)$)")
_UNKNOWN = re.compile(r"\b(?:i|we|you|your|he|she|they|it|this|that|there|who|which|to|said|says)\b")
_AUXILIARIES = re.compile(r"(?:(?:^| )(?:have|has|had|been|was|were|got|am|is|are|do|does|all|both))+$")
_POSSESSOR = re.compile(r"(.+)'s (.+)")
_VALUE_END = re.compile(
    r" (?:to|onto|with|since|for|because|after|which|where|when|and|as|due|near|at|in|on|from) .*"
)
_TO = r"(?: back| forward| up| down| over)?(?: from (?P<old>.+?))? (?:to|until) (?P<value>.+)"
_DETERMINER = r"(?:my|our|the|his|her|their|(?=user's))"
_SLOT_CHANGED = (
    re.compile(rf"^(?P<who>.*?)\b{CHANGED} (?P<slot>{_DETERMINER}.+?){_TO}"),
    re.compile(rf"^(?P<slot>.+?) {CHANGED}{_TO}"),
)
_SWITCHED = re.compile(
    r"\b(?:switched|migrated|changed|upgraded|downgraded|converted|transitioned|moved)"
    rf"(?: everything| it all| (?:all )?(?:of )?(?:our |my )?\w+s)?{_TO}"
)
_ENDED = re.compile(
    r"\b(?:stopped going to|(?:stopped|finished with)(?= \w+ing\b)|switched me from|no more|quit"
    r"|(?:gave|given) up(?: on)?|no longer|sold|cancell?ed"
    r"|got rid of|(?:broke|broken|split) up with|used to|ditched|uninstalled|resigned from"
    r"|(?P<left>left(?! (?:my|our|the) (?!job)))"
    r"|(?:moved|migrated|switched) (?:away from|off|out of)|(?:can)?not(?: stand)?(?=.* anymore)"
    r"|(?:sick|tired) of|(?P<dropped>dropped(?! .*\b(?:off|by|at|to)\b)|closed(?= (?:my|our) \w+ account))"
    r"|(?:replaced|swapped)(?=.* (?:with|for) )"
    r") (?P<value>.+)"
)
_NAME_ENDED = (
    re.compile(
        r"^(?:my |our )?(?P<value>\w+(?: \w+)?) "
        r"(?:with i (?:have )?(?:broke|broken|split) up|died|passed away)"
    ),
    re.compile(r"\b(?:(?:took|taken) over from|replaced(?= \w+ as )) (?P<value>\w+)"),
)
_INSTEAD = re.compile(r"\b(?:instead of|rather than|over) (?P<value>.+)")
_NEW_THING = re.compile(r"\b(?:got|bought|have|has) a new (?P<slot>\w+(?: number| address)?)(?P<value>.*)")
_IS = re.compile(
    r"^(?P<slot>.+?) (?:is|are|costs?|starts?|ends?|expires?|runs? (?:on|at)|stands at|(?:has|have)(?= \d))"
    r" (?P<value>.+)"
)
_HAS = re.compile(r"\b(?:have|has|have got) an? (?P<slot>.+?) (?:on|at|of) (?P<value>.+)")
_COUNTS = re.compile(r"\b(?:have|has|owns?) (?P<value>\d[\d,]*|two|three|four|five|six) (?P<slot>\w+)")
_HABIT = re.compile(
    r"\b(?:(?:use|like|love|prefer|enjoy|drink|eat|play|smoke|own|run|take|ride|host|deploy|code|write|wear"
    r"|work|teach|pay|bank|train|commute|subscribe|belong|store|keep|volunteer|sing|swim|cycle|speak|support)s?"
    r"|go(?:es)?|(?:have|has)(?= an? )|(?:am|is|are)(?= (?:an?|on|into|allergic|not|\w+ing|\w+$))|^always"
    r")\b ?(?P<value>.*)"
)
_PICKS = re.compile(r"(?:use|prefer|host|deploy|code|bank|commute|(?:am|is|are) (?:using|on))s?\b")
_JOB = frozenset(terms("job"))


def claims(text: str) -> list[Claim]:
    """
    >>> [(c.act, *c.slot, *c.value) for c in claims("I live in Porto. We gave up coffee.")]
    [('restates', '@home', 'porto'), ('ends', 'coffe')]
    """
    return [claim for clause in clauses(text) for claim in _read(clause)]


def updates(text: str) -> list[Claim]:
    """The claims that may replace an earlier one."""
    return [claim for claim in claims(text) if claim.act != "states"]


def _read(clause: Clause) -> list[Claim]:
    found = list(_endings(clause))
    if not clause.negated and not found:
        found = [*_attributes(clause), *_changes(clause)]
    found = found or list(_states(clause))
    return [claim._replace(act="states") if clause.adds and claim.act != "ends" else claim for claim in found]


def _endings(clause: Clause) -> Iterator[Claim]:
    if named := next(filter(None, (form.search(clause.text) for form in _NAME_ENDED)), None):
        yield Claim("ends", _NONE, _NONE, _value(named["value"]), clause)
        return
    ended = _ENDED.search(clause.text)
    if not ended or (owner := _owner(clause.text[: ended.start()])) is None:
        return
    # "I am used to it" ends nothing.
    if ended[0].startswith("used to") and _AUXILIARIES.search(clause.text[: ended.start()].rstrip()):
        return
    claim = Claim("ends", owner, _NONE, _value(ended["value"], whole=False) - {"account"}, clause)
    if claim.value == _JOB:
        yield from (
            claim._replace(slot=frozenset([name]), value=_NONE) for name in ("@employer", "@occupation")
        )
    elif claim.value and (not (ended["left"] or ended["dropped"]) or claim.is_name):
        yield claim


def _attributes(clause: Clause) -> Iterator[Claim]:
    for attribute in ATTRIBUTES:
        changed = attribute.changes.search(clause.text)
        said = changed or attribute.states.search(clause.text)
        if said and (owner := _owner(clause.text[: said.start()])) is not None:
            act: Act = "changes" if changed or clause.now else "restates"
            value = _value(said["value"], whole=False)
            # "The meeting was moved to Friday" is no change of home.
            if value and not (attribute.name == "home" and "date" in figures(" ".join(value))):
                yield Claim(act, owner, frozenset([f"@{attribute.name}"]), value, clause)


def _changes(clause: Clause) -> Iterator[Claim]:
    text = clause.text
    switched = _SWITCHED.search(text)
    if switched and (owner := _owner(text[: switched.start()])) == _NONE:
        if switched["old"]:
            yield Claim("ends", owner, _NONE, _value(switched["old"]), clause)
        act: Act = "states" if switched["old"] else "switches"
        yield Claim(act, owner, _NONE, _value(switched["value"], whole=False), clause)
    if changed := next(filter(None, (form.search(text) for form in _SLOT_CHANGED)), None):
        yield from _of_slot("changes", _AUXILIARIES.sub("", changed["slot"]), changed["value"], clause)
    elif (new := _NEW_THING.search(text)) and _owner(text[: new.start()]) == _NONE:
        if (words := terms(new["slot"])) and words[-1] in SINGLE - VAGUE | _JOB:
            yield from _of_slot("changes", new["slot"], new["value"] + " unnamed", clause)
    elif clause.now and (instead := _INSTEAD.search(text)):
        yield Claim("ends", _NONE, _NONE, _value(instead["value"], whole=False), clause)


def _states(clause: Clause) -> Iterator[Claim]:
    text = clause.text
    for form in (_HAS, _COUNTS):
        if (has := form.search(text)) and _owner(text[: has.start()]) == _NONE and has_figure(has["value"]):
            yield from _of_slot("changes" if clause.now else "states", has["slot"], has["value"], clause)
            return
    if (said := _IS.match(text)) and not _SELF.search(said["slot"]) and (slot := terms(said["slot"])):
        single = bool(FAVOURED.intersection(slot) or SINGLE.intersection(slot[-1:]))
        definite = re.match(r"my |our |.+'s ", text) or len(slot) > 1
        if clause.negated:
            act: Act = "states"
        elif (clause.now or "new" in slot) and (single or has_figure(said["value"])):
            act = "changes"
        else:
            act = "restates" if single and definite and slot[-1] not in VAGUE else "states"
        yield from _of_slot(act, said["slot"], said["value"], clause)
    if (habit := _HABIT.search(text)) and (owner := _owner(text[: habit.start()], negated=True)) is not None:
        picks = clause.now and not clause.negated and _PICKS.match(habit[0])
        value = _value(habit["value"]) or _value(habit[0])
        yield Claim("switches" if picks else "states", owner, _NONE, value | _value(habit[0]), clause)


def _of_slot(act: Act, slot: str, value: str, clause: Clause) -> Iterator[Claim]:
    possessed = _POSSESSOR.match(slot)
    owner = _owner(possessed[1]) if possessed else _NONE
    words = frozenset(terms(possessed[2] if possessed else slot)) - {"new", "current", "user"}
    if owner is not None and words and not _UNKNOWN.search(slot):
        named = [f"@{a.name}" for a in ATTRIBUTES if words <= set(terms(a.nouns))]
        yield Claim(act, owner, frozenset(named[:1]) or words, _value(value), clause)


def _owner(subject: str, negated: bool = False) -> Terms | None:
    """None where the words before a verb are no plain subject, or are a pronoun for who knows whom."""
    subject = subject.strip()
    subject = _AUXILIARIES.sub("", re.sub(r" ?\b(?:not|never)$", "", subject) if negated else subject)
    if re.search(r"\b(?:not|never|said|says|thinks?|told)\b", subject):
        return None
    if _SELF.search(subject):
        return _NONE
    return None if _UNKNOWN.search(subject) or subject.count(" ") > 2 else frozenset(terms(subject)) or None


def _value(words: str, whole: bool = True) -> Terms:
    """Unless `whole`, up to the first phrase that follows it."""
    every = frozenset(terms(words)) - LIGHT
    return every if whole else frozenset(terms(_VALUE_END.sub("", words))) - LIGHT or every
