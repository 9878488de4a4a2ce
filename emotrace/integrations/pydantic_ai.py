"""The guard for pydantic-ai, as a capability."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Unpack

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models import ModelRequestContext

from emotrace.integrations.guard import Guard, GuardedRun, GuardOptions, as_guard

_FAILED = ("failed", "retried")


class EmotraceCapability(AbstractCapability[Any]):
    """`Agent(model, capabilities=[EmotraceCapability("sql-agent")])`.

    The session is the run's `conversation_id`. A run that the policy ends raises `Stopped`.
    """

    _run: GuardedRun
    # The calls that have no result yet, and what the reply that made them cost, until an event has it.
    _calls: dict[str, ToolCallPart]
    _measures: dict[str, Any]

    def __init__(self, subject: str | Guard | None = None, **options: Unpack[GuardOptions]) -> None:
        super().__init__()
        self.guard = as_guard(subject, **options)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> "EmotraceCapability":
        own = copy(self)
        own._run = self.guard.run(ctx.conversation_id or ctx.run_id)
        own._calls, own._measures = {}, {}
        return own

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        if text := _text(ctx.prompt or ""):
            self._run.user(text)
        try:
            result: AgentRunResult[Any] = await handler()
            self._report_results(result.new_messages())
            return result
        finally:
            self._run.flush()

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._report_results(request_context.messages)
        if advice := await self._run.aadvice():
            ctx.enqueue(UserPromptPart(advice))
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        used = response.usage
        usage = {
            "input": used.input_tokens,
            "output": used.output_tokens,
            "cache_read": used.cache_read_tokens,
            "cache_write": used.cache_write_tokens,
        }
        self._calls = {call.tool_call_id: call for call in response.tool_calls}
        self._measures = {"usage": usage, "model": response.model_name}
        if response.text:
            self._run.agent(response.text, **self._measures)
            self._measures = {}
        return response

    async def on_tool_execute_error(
        self, ctx: RunContext[Any], *, call: ToolCallPart, error: Exception, **_: Any
    ) -> Any:
        """Such an error may end the run, and then leaves no result in the messages."""
        self._report(call.tool_call_id, error, failed=True)
        raise error

    def _report_results(self, messages: Sequence[ModelMessage]) -> None:
        """From the messages, which also hold calls of unknown tools and those with invalid arguments."""
        last = max((i for i, message in enumerate(messages) if isinstance(message, ModelResponse)), default=0)
        for message in messages[last:]:
            for part in message.parts:
                if isinstance(part, ToolReturnPart) and part.outcome in ("success", *_FAILED):
                    output = part.model_response_str(wrap_if_error=False)
                    self._report(part.tool_call_id, output, part.outcome in _FAILED)

    def _report(self, id: str, output: object, failed: bool) -> None:
        if call := self._calls.pop(id, None):
            ok = False if failed else None
            self._run.tool(call.tool_name, call.args, output, ok=ok, call=id, **self._measures)
            self._measures = {}


def _text(prompt: str | Sequence[object]) -> str:
    return prompt if isinstance(prompt, str) else "\n".join(part for part in prompt if isinstance(part, str))
