"""Token counts, as each provider and framework writes them."""

from typing import Any

from emotrace.schemas.events import Usage

# Names are compared in lower case and without underscores.
_INPUT = ("input", "inputtokens", "prompttokens", "prompttokencount")
_OUTPUT = ("output", "outputtokens", "completiontokens", "candidatestokencount")
# Gemini counts thinking apart from the reply, and bills it as output.
_THOUGHTS = ("thoughts", "thoughtstokencount")
# Cached tokens that the producer's count of input includes.
_READ_WITHIN = ("cachedtokens", "cachedinputtokens", "cachedcontenttokencount", "cached", "cachereadtokens")
_WRITTEN_WITHIN = ("cachecreation", "cachewritetokens")
# Those that it leaves out: Anthropic's and Inspect's.
_READ_BESIDE = ("cachereadinputtokens", "inputtokenscacheread")
_WRITTEN_BESIDE = ("cachecreationinputtokens", "inputtokenscachewrite")
_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details")
_MOST = 10**12


def read_usage(fields: object) -> Usage | None:
    """None where `fields` holds no count.

    >>> read_usage({"input_tokens": 5, "cache_read_input_tokens": 90, "output_tokens": 7})
    Usage(input=95, output=7, cache_read=90, cache_write=0)
    >>> read_usage({"prompt_tokens": 95, "prompt_tokens_details": {"cached_tokens": 90}})
    Usage(input=95, output=0, cache_read=90, cache_write=0)
    """
    if not isinstance(fields, dict):
        return None
    details: dict[str, Any] = next((fields[n] for n in _DETAILS if isinstance(fields.get(n), dict)), {})
    counts = {
        str(name).lower().replace("_", ""): int(value)
        for name, value in (details | fields).items()
        if _is_count(value)
    }

    def count(*names: str) -> int:
        return next((counts[name] for name in names if counts.get(name)), 0)

    if counts.keys().isdisjoint(_INPUT + _OUTPUT):
        return None
    read, written = count(*_READ_BESIDE), count(*_WRITTEN_BESIDE)
    # LiteLLM keeps Anthropic's names beside an OpenAI count, which includes them.
    beside = 0 if "prompttokens" in counts else read + written
    return Usage(
        count(*_INPUT) + beside,
        count(*_OUTPUT) + count(*_THOUGHTS),
        read or count("cacheread", *_READ_WITHIN),
        written or count("cachewrite", *_WRITTEN_WITHIN),
    )


def _is_count(value: Any) -> bool:
    if isinstance(value, str):
        return value.isdecimal() and len(value) < 13
    return type(value) in (int, float) and 0 <= value <= _MOST
