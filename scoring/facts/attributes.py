"""What a person or a thing has only one of at a time, and the ways of saying so."""

import re
from typing import NamedTuple

from emotrace.scoring.text.words import terms

SINGLE_NOUNS = """
address email phone number postcode timezone manager boss landlord employer title role salary wage rent
budget deadline limit goal target price rate cost fee weight size dose dosage age status plan tier version
port password pin username surname doctor dentist therapist bank provider database editor ide language
framework car laptop computer job gym school team office region branch currency airline shift schedule
major owner lead colour color date time url endpoint host browser os stack score count balance
"""
SINGLE = frozenset(terms(SINGLE_NOUNS))
# "My favourite part" is of whatever is being talked about.
VAGUE = frozenset(terms("part thing one memory moment bit way goal plan target time team job role schedule"))
FAVOURED = frozenset(terms("favourite preferred default main primary current usual"))

_NO_PLACE = (
    r"(?!(?:\w+ ){0,3}(?:tears|team|role|position|department|step|stage|phase|plan|desk|seat|room|table"
    r"|version"
    r"|shift|class|chapter|topic|question|tier|branch|cloud|system|platform|model|schedule|fear|hope"
    r"|world)\b)"
)
_TRADES = (
    r"(?:\w+ ){0,2}(?:\w+(?:ist|ian|eer|yst|tect|ant)|teacher|nurse|doctor|developer|manager|designer|lawyer"
    r"|chef|writer|editor|driver|student|professor|researcher|programmer|director|pilot|barista|intern)\b"
)
_DIETS = r"(?:vegetarian|vegan|pescatarian|pescetarian)\b"
_AM = r"(?:am|is|are)"


class Attribute(NamedTuple):
    name: str
    # Words of which every way of saying it has one, to look earlier statements up by.
    words: str
    # Each follows the clause's subject, and has the group `value`.
    states: re.Pattern[str]
    changes: re.Pattern[str]
    # The things that name it in "my ... is".
    nouns: str = ""


def _attribute(name: str, words: str, states: str, changes: str, nouns: str = "") -> Attribute:
    forms = (re.compile(rf"(?:^|(?<= ))(?:{form})(?P<value>.*)") for form in (states, changes))
    return Attribute(name, f"{words} {nouns}", next(forms), next(forms), nouns)


ATTRIBUTES = (
    _attribute(
        "home",
        "live reside based moved relocated emigrated settled",
        rf"(?:lives?|resides?|{_AM} (?:living|based)|been living|lived(?=.* (?:for|since) )) (?:in|at|on) "
        + _NO_PLACE,
        r"(?:(?:moved|relocated|emigrated)(?: house| home| back| out| over| away)?(?: from .+?)? (?:to|into)"
        r"(?: (?:an?|my|our) (?:\w+ )?(?:house|flat|apartment|place) in)?"
        r"|settl(?:ed|ing) in(?:to)?(?: (?:my|our) new \w+ in)?"
        r"|(?:my|our) new (?:place|home|flat|apartment|house)"
        rf"(?: is)? in) {_NO_PLACE}",
        "home city",
    ),
    _attribute(
        "employer",
        "work employed joined job hired started",
        rf"(?:works?|{_AM} (?:working|employed)|been working)(?: as .+?)? (?:at|for|by) (?!home|night|\d)"
        rf"|{_AM} an? {_TRADES} at ",
        r"(?:(?:started|got|took|taken|accepted|landed|began|have|has) (?:a|my|her|his|their) (?:new )?"
        r"(?:job|position|role)(?: as .+?)?|(?:started|began) (?:working|work)(?: as .+?)?|(?:got|was) hired"
        r"|(?:changed|switched) jobs?|started(?= at \D)|(?:is |was |had )?my first (?:day|week))"
        r" (?:at|with|for|by|to) |joined (?=.+ as an? )",
        "employer company workplace",
    ),
    _attribute(
        "occupation",
        "work job promoted became retrained teacher nurse doctor developer manager designer engineer lawyer "
        "analyst student scientist accountant chef writer",
        rf"(?:works?|{_AM} working)(?: (?:at|for) .+?)? as |{_AM} an? (?!{_DIETS})(?={_TRADES}(?:$| at| in))",
        r"(?:(?:was |got |been )?promoted to|retrained as|(?:started|got|took|have|has) (?:a new job|working)"
        rf"(?: at .+?)? as|(?:became|become)(?= an? {_TRADES})) ",
        "job title occupation profession",
    ),
    _attribute(
        "car",
        "drive traded",
        r"drives? (?=an? )",
        r"(?:traded|swapped) (?:in )?(?:my|our|the) (?:old )?car (?:in )?for ",
        "car",
    ),
    _attribute(
        "studies",
        "study transferred",
        rf"(?:study|studies|{_AM} studying) at ",
        r"transferred to (?=.*(?:university|college|school))",
        "university college",
    ),
    _attribute(
        "field of study",
        "study major",
        rf"(?:{_AM} (?:studying|majoring in)|major in) (?!at |for |in |hard|with )",
        r"(?:changed|switched) (?:my major|majors|my degree) to ",
        "major",
    ),
    _attribute(
        "relationship",
        "single married engaged divorced separated widowed",
        rf"{_AM} (?=(?:single|married|engaged|divorced|separated|widowed)(?:$| to ))",
        r"(?:got|gotten) (?=(?:married|engaged|divorced)(?:$| to | in | on ))",
    ),
    _attribute(
        "diet",
        "vegetarian vegan pescatarian pescetarian",
        rf"{_AM} (?:an? )?(?={_DIETS})",
        rf"(?:went|gone|became|become|turned) (?:an? |fully )?(?={_DIETS})"
        r"|(?:started|am|been|back to) eating (?=meat\b)",
    ),
    _attribute("age", "years turned", rf"{_AM} (?=\d+ years old|\d\d$)", r"turned (?=\d+$)", "age"),
    _attribute(
        "weight", "weigh kg pounds lbs", r"weighs? (?=\d)", rf"{_AM} (?:down|up) to (?=\d+ ?(?:kg|lb|pou))"
    ),
    _attribute("form of address", "call go", r"(?:call me|go by|goes by) (?=\w+$)", r"changed my name to "),
)
