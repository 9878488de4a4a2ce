"""A model call's tokens, model and cost, under each convention's names."""

from emotrace.formats.otlp.spans import Attributes
from emotrace.formats.reader import Step
from emotrace.formats.values import first, label, number
from emotrace.schemas import limits

_COUNTS = {
    "input": (
        *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
        *("ai.usage.inputTokens", "ai.usage.promptTokens"),
    ),
    "output": (
        *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
        *("ai.usage.outputTokens", "ai.usage.completionTokens"),
    ),
    "cache_read": (
        *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
        *("gen_ai.usage.details.cache_read_tokens", "llm.token_count.prompt_details.cache_read"),
        *("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
    ),
    "cache_write": (
        *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_write.input_tokens"),
        *("gen_ai.usage.cache_creation_input_tokens", "gen_ai.usage.cache_write_input_tokens"),
        *("gen_ai.usage.details.cache_write_tokens", "llm.token_count.prompt_details.cache_write"),
        "ai.usage.inputTokenDetails.cacheWriteTokens",
    ),
}
_TOTALS = (
    *("gen_ai.usage.total_tokens", "llm.token_count.total"),
    *("llm.usage.total_tokens", "ai.usage.totalTokens"),
)
_MODELS = (
    "gen_ai.response.model",
    "ai.response.model",
    "llm.model_name",
    "gen_ai.request.model",
    "ai.model.id",
)
_COSTS = ("llm.cost.total", "gen_ai.usage.cost", "operation.cost")
_MOST = 10**11


def usage_of(attributes: Attributes) -> Step:
    """The fields of an event; none where the span counts nothing."""
    counts = {name: count(first(attributes, *keys)) for name, keys in _COUNTS.items()}
    return usage_step(
        counts, first(attributes, *_TOTALS), first(attributes, *_MODELS), first(attributes, *_COSTS)
    )


def usage_step(counts: dict[str, int], total: object, model: object, cost: object) -> Step:
    cached = counts["cache_read"] + counts["cache_write"]
    if cached > counts["input"]:
        # Anthropic counts cached tokens apart, and some instrumentations pass its numbers on.
        counts["input"] += cached
    tokens = counts["input"] + counts["output"]
    dollars = number(cost)
    if not (tokens or count(total) or dollars):
        return {}
    return {
        "tokens": tokens or count(total),
        "usage": counts if tokens else None,
        "model": label(model)[: limits.NAME_CHARS],
        "cost": dollars if dollars and dollars > 0 else None,
    }


def count(value: object) -> int:
    return 0 if value is None else min(max(int(number(value) or 0), 0), _MOST)
