"""Cutting advice to a number of tokens, so that its elements stay closed and its records stay JSON."""

import json
import re
from typing import Any

from emotrace.schemas.checking import clip
from emotrace.schemas.fences import FENCE_RULE, data_line, fenced
from emotrace.scoring.text.tokens import count_tokens

_ELEMENT = re.compile(r'^<data name="(\w+)">\n(.*?)\n</data>$', re.MULTILINE | re.DOTALL)
_SHORTER = (800, 400, 200, 100)


def within_budget(advice: str, budget: int) -> str:
    """The records of `advice` that fit, in order, under the rule that marks them as data.

    An element's first record is its best, so its texts are shortened if it does not fit whole.
    """
    elements = [(name, records.split("\n")) for name, records in _ELEMENT.findall(advice)]
    if advice and not elements:  # stored by a release that did not fence it
        elements = [("fixes", [data_line(text=advice)])]
    parts = [FENCE_RULE]
    for name, records in elements:
        kept: list[str] = []
        for record in records:
            forms = [record] if kept else [record, *(_shortened(record, most) for most in _SHORTER)]
            for form in forms:
                if count_tokens("\n".join([*parts, fenced(name, [*kept, form])])) <= budget:
                    kept.append(form)
                    break
        if kept:
            parts.append(fenced(name, kept))
    return "\n".join(parts) if parts[1:] else ""


def _shortened(record: str, most: int) -> str:
    def cut(value: Any) -> Any:
        if isinstance(value, list):
            return [cut(item) for item in value]
        return clip(value, most) if isinstance(value, str) else value

    return data_line(**{name: cut(value) for name, value in json.loads(record).items()})
