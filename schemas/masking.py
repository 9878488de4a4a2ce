"""Replace credentials in text, and personal details too in text that goes to someone else."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import re2
from msgspec.structs import replace

from emotrace.schemas.credentials import RULES, SECRET_NAME, START, Rule
from emotrace.schemas.events import Event

MASK = "[masked]"

_SECRET_KEY = re.compile(rf"(?i)(?:{SECRET_NAME}|authorization|cookie|^token|^pwd)$")
# No rule matches a short word or a hexadecimal id by itself, and traces are full of them.
_PLAIN_VALUE = re.compile(r"[a-z]{0,8}|[0-9a-f]+")
_DFA_BYTES = 64 * 2**20


class _Masker:
    """One pass, in linear time, finds which rules match at all. On most text none does."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._options = re2.Options()
        self._options.encoding, self._options.max_mem = re2.Options.Encoding.LATIN1, _DFA_BYTES

    @cached_property
    def _patterns(self) -> list[Any]:
        return [re2.compile(rule.pattern.encode(), self._options) for rule in self._rules]

    @cached_property
    def _any(self) -> Any:
        patterns = re2.Set.SearchSet(self._options)
        for rule in self._rules:
            patterns.Add(rule.pattern.encode())
        patterns.Compile()
        return patterns

    def mask(self, text: str) -> str:
        data = text.encode(errors="surrogatepass")
        if not (matching := self._any.Match(data)):
            return text
        pieces, done = [], 0
        for start, end in sorted(span for index in matching for span in self._secrets(index, data)):
            if start >= done:
                pieces += [data[done:start], MASK.encode()]
            done = max(done, end)
        return b"".join([*pieces, data[done:]]).decode(errors="surrogatepass")

    def _secrets(self, index: int, data: bytes) -> list[tuple[int, int]]:
        applies = self._rules[index].applies
        return [
            match.span(match.lastindex)
            for match in self._patterns[index].finditer(data)
            if applies(match[0].decode("latin-1"), match[match.lastindex].decode("latin-1"))
        ]


def _is_card(whole: str, number: str) -> bool:
    """By Luhn's check digit."""
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_phone(whole: str, number: str) -> bool:
    return 9 <= sum(map(str.isdigit, number)) <= 15 and not re.match(
        r"\+\d+\.\d+$|\d\d[ .-]\d\d[ .-]\d{4}", number
    )


_NUMBER_START = r"(?:^|[^\w.+/-]|\\[nrt])"
_PERSONAL = (
    Rule(
        rf"{START}([\w.%+-]+(?:@|%40)(?:[A-Za-z0-9-]+\.)+[A-Za-z]{{2,}})\b",
        lambda whole, address: not re.match(r"git@|.*@\dx\.|\W*@|.*\.(?:service|py|js)$", address),
    ),
    Rule(
        rf"{_NUMBER_START}((?:[2-6]\d{{3}}(?:[ -]?\d{{4}}){{3}}|3\d{{3}}[ -]?\d{{6}}[ -]?\d{{4,5}}))\b",
        _is_card,
    ),
    Rule(rf"{_NUMBER_START}(\+[1-9]\d*(?:[ .-]?\(\d+\)\d*|[ .-]\d+)*)\b", _is_phone),
    Rule(
        rf"{_NUMBER_START}((?:1[ .-])?(?:\(\d{{3}}\) ?\d{{3}}[ .-]|\d{{3}}-\d{{3}}-"
        r"|\d{3}\.\d{3}\.)\d{4})\b"
    ),
    Rule(rf"{_NUMBER_START}(0[1-9]\d{{0,3}}(?: \d{{3,8}}){{1,2}}|0[1-9](?:[ .]\d\d){{4}})\b", _is_phone),
    Rule(r"(?i)(?:phone|mobile|\btel|\bcall)(?:[ _]?number)?[\\\"':= ]+(\d[\d -]+\d)\b", _is_phone),
)
_CREDENTIALS, _PERSONAL_DETAILS = _Masker(RULES), _Masker(_PERSONAL)


def mask(text: str) -> str:
    """
    >>> mask("psql postgres://app:hunter2@db/shop")
    'psql postgres://app:[masked]@db/shop'
    """
    return _CREDENTIALS.mask(text)


def mask_shared(text: str, personal: bool = True) -> str:
    """For advice and alerts, which quote one person's run to another.

    >>> mask_shared("No account for ada@example.com or +44 20 7946 0958")
    'No account for [masked] or [masked]'
    """
    return _PERSONAL_DETAILS.mask(mask(text)) if personal else mask(text)


def mask_json(value: Any) -> Any:
    """Mask every string in a JSON value, and whatever stands under a name such as `password`."""
    if isinstance(value, str):
        return value if _PLAIN_VALUE.fullmatch(value) else mask(value)
    if isinstance(value, list):
        return [mask_json(item) for item in value]
    if isinstance(value, dict):
        return {key: MASK if _names_a_secret(key) else mask_json(item) for key, item in value.items()}
    return value


@lru_cache(1_024)
def _names_a_secret(key: str) -> bool:
    return _SECRET_KEY.search(key) is not None


def mask_event(event: Event) -> Event:
    return replace(
        event,
        text=event.text and mask(event.text),
        input=event.input and mask(event.input),
        output=event.output and mask(event.output),
        metadata=event.metadata and mask_json(event.metadata),
    )
