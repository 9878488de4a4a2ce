"""What a turn is about: the people in it and the words of its topic, apart from its stance and its dates."""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import Literal, NamedTuple

from emotrace.scoring.interpret.outcomes import is_request, without_outcomes
from emotrace.scoring.text.english import IRREGULAR, STOP_WORDS
from emotrace.scoring.text.words import terms, terms_of, tokens

_MOST_CHARACTERS = 2000

# Words that could be said of any matter: stances, times, numbers and light verbs.
_GENERAL_WORDS = """
fine ok okay alright right sure yes yeah yep nah oh ah hm hmm meh ha lol well whatever anyway honestly
really guess suppose seriously totally absolutely completely quite pretty rather probably maybe perhaps
apparently obviously actually worry problem bother matter mind care deal big small little bit lot nothing
something anything everything thing stuff fuss good great nice lovely bad cool special decent usual normal
expected surprise complain understand cope manage survive happen used sound seem look feel think know mean
want need like hope try say tell ask talk mention hear see reckon go come get make take give put keep let
bring turn move change start end stop leave send set run push wait use find thanks thank please sorry hi
hello hey gonna may cannot one two three four five six seven eight nine ten eleven twelve half first second
third last next another every still even ever never always already yet back away around round soon later
earlier ago since new old long whole much many else either though enough instead way kind sort someone
everyone nobody today tonight tomorrow yesterday morning afternoon evening night day week weekend month year
time hour minute moment monday tuesday wednesday thursday friday saturday sunday january february march
april june july august september october november december mr mrs ms miss dr prof user message text call
plan news update word due busy life nearly almost otherwise
"""
_GENERAL = frozenset(terms(_GENERAL_WORDS))

# Each is one person, or pet, in a life, by any of the words joined with a slash.
_RELATIONS = """
mother/mum/mom/mam/mama father/dad/papa sister/sis brother/bro son daughter aunt/auntie uncle cousin niece
nephew husband/wife/partner/spouse/boyfriend/girlfriend/fiance/fiancee ex
grandmother/grandma/gran/granny/nan/nana grandfather/grandpa/grandad/granddad grandson granddaughter
boss/manager supervisor/advisor/adviser/professor colleague/coworker/co-worker friend
flatmate/roommate/housemate neighbour/neighbor landlord/landlady teacher tutor coach doctor/gp dentist
therapist/counsellor/counselor client builder/contractor plumber electrician mechanic
hairdresser/barber/stylist vet physio lawyer/solicitor accountant editor mentor nanny/babysitter cleaner
cat/kitten dog/puppy
"""
_RELATION_OF = {word: each.split("/")[0] for each in _RELATIONS.split() for word in each.split("/")}
_PRONOUN_OF = {
    word: words.split()[0]
    for words in (
        "she her mother sister daughter aunt niece grandmother granddaughter",
        "he him his father brother son uncle nephew grandfather grandson",
    )
    for word in words.split()
}

_CAPITALISED = re.compile(r"\b([^\W\d_a-z][^\W\d_A-Z]\w*)(?=(['’]s\b)?(?: ([\w'’&]+))?)")
_SENTENCE_START = re.compile(r"(?:^|(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)[.!?:\n\"“])\W*$")
_PLACE_BEFORE = re.compile(r"\b(?:in|the|a|an|my|our|into) $")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_POSSESSIVE = re.compile(r"['’]s\b")
_SEQUEL = re.compile(
    r"\W*(?:he|she|they|it|that|this|and|but|so|then|yes|yeah|yep|no|nope|not"
    r"|I (?:am|did|do|was|feel|felt|just|know))\b",
    re.IGNORECASE,
)
_SOMEONE = re.compile(r"\b(?:he|she|him|her|his)\b")
_SAID = re.compile(r"(\w+|'s\b)|[.,;:!?]+")
_OWNED = re.compile(r"\b(\w+)['’]s (\w+)")
_DETERMINED = re.compile(r"(?:\b(?:the|my|our|his|her|their|another) (?:(?:new|old|last|next) )?|^)(\w+)")
_AFTER_A_SUBJECT = re.compile(
    r"\w+(?:ed|n['’]t|ly|[^s]s)|is|did|had|can|will|would|could|might"
    r"|and|&|just|still|never|also|even|put|cut|let|rang|hit|hurt|quit|set|read|shut|lent|swore|blew|tore"
    r"|hung|stuck|sank|forgave|withdrew|(?:re|over|under|mis)(?:wrote|did|took|made|sent|paid|slept|stood)"
)
# Patterns over a present turn whose specific words are marked as OLD to a story, or NEW.
_DEPARTURES = {
    "another_kind": r"NEW OLD",
    "another_thing": r"OLD NEW",
    "another_owner": r"NEW 's (\w+ )?OLD|OLD 's NEW",
    "another_place": r"OLD (of|at|for|from|in|on) (\w+ ){0,2}NEW",
    "the_new": r"^the (\w+ )?NEW",
    "my_new": r"\b(my|our) NEW",
    "a_new": r"^(\S+ ){0,3}(an?|new) (OLD|NEW)",
}
# Somebody from the story, and not a namesake: "my sister", but not "Ana's sister" or "the swim coach".
_IN_PERSON = re.compile(r"(?<!'s )(?<!NEW )(?<!the )(?<!\ba )(?<!new )WHO(?! (?:of|at|from) )")


class TurnTopic(NamedTuple):
    # As terms of `scoring/text/words.py`. A name may also be that of a pet, a firm or a place.
    names: frozenset[str]
    relations: frozenset[str]
    # Each specific term, and the word that it came from. Names and relations are among them.
    words: dict[str, str]
    # A name and the relation written beside it: "my sister Ana".
    aliases: frozenset[tuple[str, str]]
    # Whether it opens as the sequel of another turn does.
    carries_on: bool
    # "he", "she" or both, in any of their forms.
    pronouns: frozenset[str]
    # All its words in order, in lower case, with "'s" as a word and "." for each mark between clauses.
    said: tuple[str, ...]

    @property
    def has_people(self) -> bool:
        return bool(self.names or self.relations)

    @property
    def topic(self) -> set[str]:
        """The terms that are not people."""
        return {term for term, word in self.words.items() if term not in self.names and not _relation(word)}

    def has(self, term: str, word: str) -> bool:
        """Whether it holds another turn's word, or another word for the same relation."""
        return term in self.words or term in self.names or _relation(word) in self.relations

    def may_mean(self, other: "TurnTopic") -> bool:
        """Whether it names nobody, and its he or she could be someone that the other speaks of."""
        if self.has_people or not self.pronouns:
            return False
        known = other.pronouns | {_PRONOUN_OF[each] for each in other.relations if each in _PRONOUN_OF}
        return not known.isdisjoint(self.pronouns) if known else other.has_people

    def known_as(self, aliases: Collection[tuple[str, str]]) -> "TurnTopic":
        """With the relation of each name, and the name of each relation that only one person has."""
        relations = self.relations | {relation for name, relation in aliases if name in self.names}
        names = {name for name, relation in aliases if relation in self.relations}
        return self._replace(
            names=self.names or frozenset(names if len(names) == 1 else ()), relations=relations
        )


def topic_of(text: str) -> TurnTopic:
    """
    >>> matter = topic_of("Priya cancelled Mum's dinner again. It's fine, honestly.")
    >>> set(matter.names), set(matter.relations), sorted(matter.words)
    ({'priya'}, {'mother'}, ['dinner', 'mum', 'priya'])
    >>> topic_of("No worries, it doesn't matter.").words
    {}
    >>> sorted(topic_of("My sister's landlord rang.").relations)
    ['sister', "sister's landlord"]
    """
    text = text[:_MOST_CHARACTERS]
    named = {
        word.lower(): term for word in _names(text) if not _relation(word) for term in _specific(word)[:1]
    }
    said = tokens(_POSSESSIVE.sub(" of", text).lower())
    relations = {word: relation for word in said if (relation := _relation(word))}
    for owner, word in _OWNED.findall(text.lower()):
        if word in relations and (whose := _relation(owner)):
            relations[word] = f"{whose}'s {relations[word]}"
    kept = [*tokens(without_outcomes(text)), *named]
    words = {term: word for word in kept for term in _specific(word)} | {terms(w)[0]: w for w in relations}
    beside = [
        *pairwise(said),
        *((a, c) for a, b, c in zip(said, said[1:], said[2:], strict=False) if b == "my"),
    ]
    aliases = {
        (named[one], relations[other])
        for pair in beside
        for one, other in (pair, pair[::-1])
        if one in named and other in relations
    }
    return TurnTopic(
        frozenset(named.values()),
        frozenset(relations.values()),
        words,
        frozenset(aliases),
        bool(_SEQUEL.match(text)),
        frozenset(_PRONOUN_OF[word] for word in _SOMEONE.findall(text.lower())),
        tuple(word or "." for word in _SAID.findall(text.lower().replace("’", "'"))),
    )


def about_whom(one: TurnTopic, other: TurnTopic) -> Literal["same", "other", "unsaid"]:
    """Names settle it before relations do, since one can have two aunts."""
    if one.names & other.words.keys() or other.names & (one.names | one.words.keys()):
        return "same"
    if one.names and other.names:
        return "other"
    if one.relations and other.relations:
        return "same" if one.relations & other.relations else "other"
    return "unsaid"


def departures(present: TurnTopic, new: Collection[str]) -> dict[str, bool]:
    """How the terms that are `new` to a story stand to those that it shares with the present.

    >>> found = departures(topic_of("The swim coach rang."), {"swim", "rang"})
    >>> [name for name, holds in found.items() if holds]
    ['another_kind', 'another_thing', 'the_new']
    """
    marks = {word: "NEW" if term in new else "OLD" for term, word in present.words.items()}
    shape = " ".join(marks.get(word, word) for word in present.said)
    people = {word for term, word in present.words.items() if term not in present.topic and term not in new}
    cast = " ".join("WHO" if word in people else marks.get(word, word) for word in present.said)
    found = {name: bool(re.search(pattern, shape)) for name, pattern in _DEPARTURES.items()}
    return found | {"in_person": bool(_IN_PERSON.search(cast))}


def is_vague(text: str) -> bool:
    """Whether it leans on what was said just before.

    >>> [is_vague(text) for text in ("It's fine, I'm not fussed.", "He chose a venue.", "The rota is fine.")]
    [True, True, False]
    """
    matter, text = topic_of(text), text[:_MOST_CHARACTERS].lower()
    pointed = any(term in matter.words for word in _DETERMINED.findall(text) for term in terms(word))
    return not matter.has_people and (bool(matter.pronouns) or (len(matter.words) < 2 and not pointed))


def without_stance(text: str) -> str:
    """The sentences that name something, less any that only change the subject with a question or an order.

    >>> without_stance("The rota is up. It's fine, really. How long do I boil an egg?")
    'The rota is up.'
    """
    matters = ((each, topic_of(each)) for each in _SENTENCE_END.split(text[:_MOST_CHARACTERS]))
    telling = (
        each for each, matter in matters if matter.has_people or (matter.words and not is_request(each))
    )
    return " ".join(telling) or text


def shape_of(text: str) -> str:
    """What is left once the matter is taken out.

    >>> shape_of("The pottery class was moved to Monday.")
    'The was moved to Monday.'
    """
    named = topic_of(text).words.keys()
    return " ".join(word for word in text[:_MOST_CHARACTERS].split() if named.isdisjoint(terms(word)))


def search_terms(matter: TurnTopic) -> list[str]:
    """Its terms, with every word for each of its relations."""
    synonyms = (word for word, relation in _RELATION_OF.items() if relation in matter.relations)
    return sorted({*matter.words, *matter.names, *terms(" ".join(synonyms))})


def _relation(word: str) -> str | None:
    return _RELATION_OF.get(word.lower().removesuffix("s")) or _RELATION_OF.get(word.lower())


def _specific(word: str) -> list[str]:
    return [term for term in terms_of(word) if term not in _GENERAL and not term.isdigit()]


def _names(text: str) -> list[str]:
    """A capital shows a name, except at the start of a sentence, where a verb must follow too."""
    found = []
    for match in _CAPITALISED.finditer(text):
        word, possessive, following = match[1], match[2], match[3] or ""
        before = text[max(0, match.start() - 8) : match.start()]
        if not word[0].isupper() or word.lower() in STOP_WORDS or _PLACE_BEFORE.search(before):
            continue
        acts = possessive or following in IRREGULAR or _AFTER_A_SUBJECT.fullmatch(following)
        is_verb = word.lower() in IRREGULAR or (len(word) > 5 and word.endswith(("ing", "ed")))
        if not _SENTENCE_START.search(before) or (acts and not is_verb):
            found += tokens(word)
    return found
