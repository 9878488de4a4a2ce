"""Langfuse's traces and observations, as its UI downloads and its API answers, as spans."""

from collections.abc import Iterator
from typing import Any

import orjson

from emotrace.formats.otlp.spans import ERROR, Attributes, Span
from emotrace.formats.otlp.usage import count
from emotrace.formats.turns import time_of
from emotrace.formats.values import first, label, mapping, mappings, parsed
from emotrace.schemas.checking import plain

_PREFIX = "langfuse.observation."
_PARENT = "parentObservationId"


def is_langfuse(value: dict[str, Any]) -> bool:
    trace = mapping(value.get("trace")) or value
    listed = mappings(value.get("observations")) or mappings(trace.get("observations"))
    return any(map(_is_observation, (listed or mappings(value.get("data")) or [value])[:1]))


def spans_of_langfuse(value: dict[str, Any]) -> Iterator[Span]:
    """`value` is a trace with its observations, a page of observations, or one of them."""
    trace = mapping(value.get("trace")) or value
    listed = mappings(value.get("observations")) or mappings(trace.get("observations"))
    if len(tops := [each for each in listed if not each.get(_PARENT)]) > 1:
        # Older SDKs hang a run's steps on the trace itself, which then stands for the agent's span.
        root = {"id": trace.get("id"), "traceId": tops[0].get("traceId"), "type": "AGENT"} | _extent(listed)
        listed = [root, *(each | {_PARENT: each.get(_PARENT) or root["id"]} for each in listed)]
    for observation in listed or mappings(value.get("data")) or [value]:
        yield _span(observation, trace if listed else {})


def _extent(observations: list[dict[str, Any]]) -> dict[str, float]:
    times = [
        time for each in observations for key in ("startTime", "endTime") if (time := time_of(each.get(key)))
    ]
    return {"startTime": min(times), "endTime": max(times) + 0.001} if times else {}


def with_standard_names(attributes: Attributes) -> Attributes:
    """A span's attributes, with those of Langfuse's SDK under the names that other conventions have."""
    usage = mapping(parsed(attributes.get(_PREFIX + "usage_details")))
    standard = {
        "input.value": attributes.get(_PREFIX + "input"),
        "output.value": attributes.get(_PREFIX + "output"),
        "gen_ai.request.model": attributes.get(_PREFIX + "model.name"),
        "gen_ai.usage.cost": mapping(parsed(attributes.get(_PREFIX + "cost_details"))).get("total"),
        # Each token is in one of the counts, and their names say on which side.
        "gen_ai.usage.input_tokens": _sum(usage, "input")
        or count(first(usage, "prompt_tokens", "promptTokens")),
        "gen_ai.usage.output_tokens": _sum(usage, "output")
        or count(first(usage, "completion_tokens", "completionTokens")),
        "gen_ai.usage.cache_read.input_tokens": _sum(usage, "cache_read") + _sum(usage, "cached"),
        "gen_ai.usage.cache_creation.input_tokens": _sum(usage, "cache_creation"),
        "gen_ai.usage.total_tokens": usage.get("total"),
    }
    if attributes[_PREFIX + "type"] == "generation":
        standard |= {"gen_ai.prompt": standard["input.value"], "gen_ai.completion": standard["output.value"]}
    return {key: value for key, value in standard.items() if value} | attributes


def _sum(usage: dict[str, Any], word: str) -> int:
    return sum(count(value) for name, value in usage.items() if word in name and "Cost" not in name)


def _is_observation(value: dict[str, Any]) -> bool:
    return "traceId" in value and "startTime" in value and isinstance(value.get("type"), str)


def _span(observation: dict[str, Any], trace: dict[str, Any]) -> Span:
    metadata = mapping(parsed(observation.get("metadata")))
    parent, kind = label(observation.get(_PARENT)), label(observation.get("type")).lower()
    if kind == "generation":
        # Even with no parent it belongs to its trace, unlike a span of a client that is traced alone.
        parent = parent or label(observation.get("traceId"))
    whole = trace if not parent else {}
    cost = first(observation, "calculatedTotalCost", "totalCost")
    fields = {
        # Before it had types for them, a run's outermost observation was a plain span.
        "type": "chain" if kind == "span" and not parent else kind,
        "input": _text(first(observation, "input") or whole.get("input")),
        "output": _text(observation.get("output", whole.get("output"))),
        "model.name": first(observation, "model", "providedModelName"),
        "usage_details": observation.get("usageDetails") or observation.get("usage"),
        "cost_details": mapping(observation.get("costDetails")) or {"total": cost},
    }
    attributes = mapping(parsed(metadata.get("attributes"))) | {
        _PREFIX + name: value for name, value in fields.items() if value is not None
    }
    attributes["session.id"] = trace.get("sessionId") or observation.get("sessionId")
    subject = first(trace, "name") or observation.get("traceName") or "langfuse"
    start = time_of(observation.get("startTime")) or 0.0
    return Span(
        label(observation.get("traceId")),
        label(observation.get("id")),
        parent,
        label(observation.get("name")),
        start,
        time_of(observation.get("endTime")) or start,
        ERROR if observation.get("level") == "ERROR" else 0,
        label(observation.get("statusMessage")),
        attributes,
        {"service.name": subject},
        [],
    )


def _text(value: object) -> object:
    """The API gives as JSON values what the UI gives as their text."""
    return orjson.dumps(plain(value)).decode() if isinstance(value, dict | list) else value
