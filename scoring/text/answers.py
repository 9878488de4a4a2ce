"""What a question asks to be told, and whether a text has something of that kind. Both go by English wording.

A text that only mentions a matter shares most of a question's words, and lacks just this.
"""

import re
from typing import Literal, NamedTuple

from emotrace.scoring.text.figures import has_figure

# A `description` is whatever takes a clause or a list; `whether` is answered by any word on the matter.
Kind = Literal["figure", "reason", "feeling", "name", "description", "whether", "overview", ""]

_LEAD = r"(?:^|[,.?] |\b(?:me|know|remember|recall) )"
_ASKS: tuple[tuple[Kind, str], ...] = (
    (
        "overview",
        r"\bsummar(?:y|i[sz]e)\b|\brecap\b|\boverview\b|\bin (?:what |which )?order\b|\bthe order\b",
    ),
    ("figure", rf"{_LEAD}when\b|\bhow (?:many|much|long|often|old|far|big|fast|soon)\b"),
    ("reason", r"\bwhy\b|\b(?:reasons?|rationale|motiv\w+)\b|\bwhat (?:made|caused|led|prompted|inspired)\b"),
    (
        "feeling",
        r"\b(?:feel|felt|react\w*|respond|emotion\w*|mood|opinion|think (?:of|about))\b"
        r"|\b(?:was|were) .* like\b",
    ),
    ("name", rf"{_LEAD}(?:who|where)\b"),
    ("whether", r"^\W*(?:do|does|did|have|has|had|is|are|was|were|am)\b"),
)
_KINDS = [(kind, re.compile(form)) for kind, form in _ASKS]
_ENDS = (
    "is|are|was|were|am|do|does|did|has|have|had|can|could|should|would|will|of|for|in|on|at|to|about|behind"
    "|during|from|with|after|that|when|where|like|i|we"
)
_FOCUS = re.compile(
    r"\b(?:(?:what|which)(?: is| are| was| were|'s)?(?: (?:kinds?|types?|sorts?) of)?"
    r"|tell me about|details of)"
    r"(?: (?:the|my|our|his|her|their|any|some|\w+'s|specific|exact|main))*"
    rf"((?: (?!(?:{_ENDS})\b)[\w-]+){{0,4}})"
)
_FIGURE_NOUN = re.compile(
    r"\b(?:time|date|day|year|month|deadline|age|price|cost|fee|budget|salary|rent|rate|amount|number|size|dose"
    r"|percentage|score|count|total|goal|target|limit)\b"
)
_NAME_NOUN = re.compile(
    r"\b(?:name|title|city|town|country|place|company|brand|model|breed|school|university|book|film|movie|game)\b"
)
_DESCRIBES = re.compile(r"\bhow (?:did|was|were|has|have)\b|\btell me about\b|\b(?:what|details?|describe)\b")
_HAS = {
    "reason": re.compile(
        r"\b(?:because|since|so that|so (?:i|we) (?:can|could)|due to|thanks to|reason|caused|in order to"
        r"|inspir\w+|motivat\w+|that's why|wanted to)\b|, as\b",
        re.IGNORECASE,
    ),
    "feeling": re.compile(
        r"\b(?:felt|feel\w*|love[ds]?|hate[ds]?|liked|happy|glad|proud|relieved|delighted|thrilled|excited|sad"
        r"|upset|angry|furious|annoyed|tense|nervous|scared|worried|disappointed|wonderful|amazing|awesome"
        r"|great|lovely|awful|dreadful|terrible|boring)\b",
        re.IGNORECASE,
    ),
    # A list, a way of doing it, or what was said.
    "description": re.compile(
        r"\w: |, [^,.?]{2,40},? and |\b(?:by \w+ing|including|such as|said|says|told me)\b"
    ),
}
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")


class Asked(NamedTuple):
    kind: Kind
    # The words that name what is wanted.
    focus: str


def asked(question: str) -> Asked:
    """
    >>> asked("What were the side effects of my tablets?"), asked("Why did I move?").kind
    (Asked(kind='description', focus='side effects'), 'reason')
    """
    text = question.lower().replace("’", "'")
    focus = found[1].strip() if (found := _FOCUS.search(text)) else ""
    kind = next((kind for kind, form in _KINDS if form.search(text)), None)
    if kind is None and _FIGURE_NOUN.search(focus):
        kind = "figure"
    elif kind is None and (_NAME_NOUN.search(focus) or re.search(rf"{_LEAD}which\b", text)):
        kind = "name"
    return Asked(kind or ("description" if _DESCRIBES.search(text) else ""), focus)


def offers(text: str, kind: Kind, question: str) -> bool:
    """Whether it has something of the kind. A name must be one that the question lacks.

    >>> [offers(text, "name", "Who fixed the Volvo?") for text in ("It was Ida.", "The old Volvo is fixed.")]
    [True, False]
    """
    if kind == "figure":
        return has_figure(text)
    if kind == "name":
        return any(name not in question for name in _NAME.findall(text))
    return kind in _HAS and _HAS[kind].search(text) is not None
