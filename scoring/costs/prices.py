"""Money for tokens: the producer's own figure, else the tenant's price, else that of `genai-prices`.

The library's table is the one in its package. Nothing is fetched.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from emotrace.schemas.prices import Price
from emotrace.schemas.stored.accounts import Charge

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

PriceSource = Literal["reported", "tenant", "library", "unknown"]

# Some prices depend on the time of day, and change on the half hour.
_SAME_PRICE_SECONDS = 1_800
_LAST_TIME = 4e9
_BEDROCK = re.compile(r"(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|cohere|deepseek|qwen|openai)\.")


class PriceTable:
    """A tenant's prices. A name that ends in `*` covers those that begin with it; the longest counts."""

    def __init__(self, prices: Mapping[str, Price]) -> None:
        self._prices = {name.lower(): price for name, price in prices.items()}
        self._found: dict[str, Price | None] = {}

    def money(self, charge: Charge) -> tuple[float, int]:
        """Its dollars, and the tokens that they leave out for lack of a price."""
        price = self._find(charge.model) if self._prices else None
        if price is None:
            return charge.reported + charge.listed, charge.unlisted + charge.unsplit
        dollars = charge.reported + _dollars(price, charge) + charge.unsplit * (price.unsplit or 0) / 1e6
        return dollars, charge.unsplit if price.unsplit is None else 0

    def source(self, charge: Charge) -> PriceSource:
        if self.money(charge)[1]:
            return "unknown"
        if not (charge.input or charge.output or charge.unsplit):
            return "reported"
        return "tenant" if self._find(charge.model) else "library"

    def _find(self, model: str) -> Price | None:
        if model not in self._found:
            name = model.lower()
            names = [name, *(name[:end] + "*" for end in range(len(name), -1, -1))]
            self._found[model] = next((self._prices[each] for each in names if each in self._prices), None)
        return self._found[model]


def listed_dollars(call: Charge) -> float | None:
    """Of one call, since a long prompt may pay a higher rate. With no time, at the newest price."""
    time = min(call.last or _LAST_TIME, _LAST_TIME)
    for start, price in _tiers(call.model, int(time // _SAME_PRICE_SECONDS)):
        if call.input > start:
            return _dollars(price, call)
    return None


def _dollars(price: Price, usage: Charge) -> float:
    read = price.input if price.cache_read is None else price.cache_read
    written = price.input if price.cache_write is None else price.cache_write
    fresh = usage.input - usage.cache_read - usage.cache_write
    cached = usage.cache_read * read + usage.cache_write * written
    return (fresh * price.input + cached + usage.output * price.output) / 1e6


@lru_cache(4_096)
def _tiers(model: str, half_hour: int) -> list[tuple[int, Price]]:
    """The input tokens past which each price holds, highest first. `calc_price` is too slow for each step."""
    if not model or (known := _known(model)) is None:
        return []
    listed = known.get_prices(datetime.fromtimestamp(half_hour * _SAME_PRICE_SECONDS, UTC))
    rates = {}
    for name in ("input", "output", "cache_read", "cache_write"):
        if (rate := getattr(listed, f"{name}_mtok")) is not None:
            tiers = {tier.start: tier.price for tier in getattr(rate, "tiers", ())}
            rates[name] = {-1: getattr(rate, "base", rate)} | tiers
    if "input" not in rates:
        return []
    rates.setdefault("output", {-1: 0})
    return [
        (start, Price(**{name: float(by[max(s for s in by if s <= start)]) for name, by in rates.items()}))
        for start in sorted({start for by in rates.values() for start in by}, reverse=True)
    ]


@lru_cache(4_096)
def _known(model: str) -> "ModelInfo | None":
    """Routers and frameworks put the provider first, as in `openai:gpt-5` or `gemini/gemini-2.5-pro`."""
    from genai_prices import Usage, calc_price

    name = model.lower().removeprefix("models/")
    provider, rest = split.groups() if (split := re.fullmatch(r"([\w-]+)[/:](.+)", name)) else (None, name)
    with suppress(LookupError):
        return calc_price(Usage(), rest, provider_id="aws" if _BEDROCK.match(name) else provider).model
    return None
