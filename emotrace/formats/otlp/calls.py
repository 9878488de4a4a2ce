"""A tool span's call: its name, arguments, result and whether it failed."""

import re

from emotrace.formats.otlp.spans import ERROR, OK, Attributes, Span
from emotrace.formats.otlp.wrappers import unwrap_arguments, unwrap_result
from emotrace.formats.reader import Step
from emotrace.formats.values import first, label, mapping, mappings, parsed, tool_result

INPUTS = ("input.value", "traceloop.entity.input", "langfuse.observation.input")
OUTPUTS = ("output.value", "traceloop.entity.output", "langfuse.observation.output")
_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments"),
    *("ai.toolCall.args", "ai.toolCall.input", *INPUTS, "gen_ai.prompt"),
)
_RESULTS = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response"),
    *("ai.toolCall.result", "ai.toolCall.output", *OUTPUTS, "gen_ai.completion"),
)
_IDS = (
    *("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id"),
    "traceloop.association.properties.lc_tool_call_id",
)
# Exceptions by which a framework pauses for a person or hands over, as a class's name or its repr.
_CONTROL_FLOW = re.compile(
    r"(?:[\w.]*\.)?(?:(?:Graph|Node)?Interrupt(?:Exception)?|GraphBubbleUp|ParentCommand"
    r"|ApprovalRequired|CallDeferred|WaitingForEvent)(?:$|[(:])"
)


def call_of(span: Span) -> tuple[Step, str]:
    """The step and the call's id. A call that is put off has no step: it gets a span when it runs."""
    attributes = span.attributes
    tool = label(first(attributes, *_NAMES)) or span.name.removeprefix("execute_tool ").strip() or "tool"
    # Google's ADK sums up parallel calls, each of which has its own span.
    if tool.startswith("(merged") or is_paused(span):
        return {}, ""
    raised = _exception(span)
    failed = span.status == ERROR or attributes.get("gen_ai.tool.status") == "error"
    failed |= span.status != OK and ("error.type" in attributes or bool(raised))
    arguments, output = first(attributes, *_ARGUMENTS), first(attributes, *_RESULTS)
    if arguments == output == attributes.get("gcp.vertex.agent.tool_response") == "{}":
        # How ADK hides content.
        arguments = output = None
    elif arguments is None and output is None:
        arguments, output = _from_messages(span)
    output, flagged = unwrap_result(output)
    if failed and not output:
        output = label(raised.get("exception.message")) or span.status_message or output
    # Instrumentations set OK whenever the function returns, so where there is a result, that is the judge.
    result = tool_result(output, False if failed or flagged else True if output is None else None)
    duration = round(span.end - span.start, 6) if 0 < span.start <= span.end else None
    step = {"kind": "tool", "tool": tool, "input": unwrap_arguments(arguments), "duration": duration}
    call = first(attributes, *_IDS) or mapping(parsed(attributes.get("metadata"))).get("lc_tool_call_id")
    return step | result, label(call)


def is_paused(span: Span) -> bool:
    causes = (_exception(span).get("exception.type"), span.attributes.get("error.type"), span.status_message)
    return "pydantic_ai.tool.deferral.name" in span.attributes or any(
        isinstance(cause, str) and _CONTROL_FLOW.match(cause) for cause in causes
    )


def _exception(span: Span) -> Attributes:
    return next((fields or {"": ""} for name, fields in reversed(span.events) if name == "exception"), {})


def _from_messages(span: Span) -> tuple[object, object]:
    """Strands tells of a call as of a chat: its arguments are a message, and its result the reply."""
    fields = {key: value for _, each in span.events for key, value in each.items()} | span.attributes
    asked, answered = (_part(fields.get(f"gen_ai.{side}.messages")) for side in ("input", "output"))
    events = dict(span.events)
    arguments = mapping(events.get("gen_ai.tool.message")).get("content", asked.get("arguments"))
    result = mapping(events.get("gen_ai.choice")).get("message", first(answered, "response", "result"))
    return arguments, parsed(result)


def _part(messages: object) -> Attributes:
    return next(
        (part for message in mappings(parsed(messages)) for part in mappings(message.get("parts"))), {}
    )
