"""Say which signals cannot be derived where a producer records no content."""

from msgspec import Struct

from emotrace.schemas.events import Event


class Blindness(Struct):
    tools: int = 0
    blank_tools: int = 0
    messages: int = 0
    blank_messages: int = 0

    def count(self, event: Event) -> None:
        if event.kind == "tool":
            self.tools += 1
            self.blank_tools += event.input is None and (event.output is None or event.ok is False)
        elif event.kind in ("user", "agent"):
            self.messages += 1
            self.blank_messages += not event.text

    def notice(self) -> str:
        """Empty unless content is missing as a rule: a stray blank is no setting."""
        if 2 * self.blank_tools > self.tools:
            return CONTENT_OFF
        return TEXT_OFF if 2 * self.blank_messages > self.messages else ""


_SWITCH = "for OpenTelemetry, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only"
NO_CONVENTION = (
    "no span follows the GenAI, OpenInference or Vercel AI conventions, so there are no steps to read. "
    "Most likely the agent's framework is not instrumented; docs/tracing.md has the lines for each"
)
NO_CALLS = (
    "an agent's run ended with no span of a tool call or a model call, so there are no steps to read. "
    "Most likely the model's client is not instrumented; docs/tracing.md has the lines for each framework"
)
CONTENT_OFF = (
    "content is switched off (tool calls have no arguments or results), so these signals are blind: "
    "reasoning_loops, no_progress, contradictory_results, rapid_knowledge_growth, clarification_requests. "
    "Only failures flagged by their status count, and fixes have no text. Switch on content capture in the "
    f"producer ({_SWITCH})"
)
TEXT_OFF = (
    "message content is switched off, so clarification_requests is blind, as are reasoning_loops in messages "
    f"and a person's frustration. Switch on content capture in the producer ({_SWITCH})"
)
LOG_DETAILS_OFF = (
    "tool calls have no arguments, so only failures count and fixes have no text; "
    "for Claude Code, set OTEL_LOG_TOOL_DETAILS=1"
)
CONTENT_IN_LOGS = (
    f"a model's messages came as log events, which give no step; record them on spans ({_SWITCH})"
)
NO_LOG_EVENTS = "no log record is an event of Claude Code, Gemini CLI or Codex, so there are no steps to read"

# Why an export gave no step, or blind ones, by the name under which it is counted.
CAUSES = {
    "no-convention": NO_CONVENTION,
    "no-calls": NO_CALLS,
    "content-off": CONTENT_OFF,
    "text-off": TEXT_OFF,
    "log-details-off": LOG_DETAILS_OFF,
    "content-in-logs": CONTENT_IN_LOGS,
    "no-log-events": NO_LOG_EVENTS,
}
