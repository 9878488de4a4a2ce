"""The guard for the OpenAI Agents SDK: run hooks report the steps, and an input filter adds the advice."""

import asyncio
import inspect
import time
from dataclasses import replace
from typing import Any, Unpack

from agents import (
    Agent,
    ItemHelpers,
    ModelResponse,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    Tool,
    TResponseInputItem,
)
from agents.run_config import CallModelData, ModelInputData
from agents.tool import default_tool_error_function

from emotrace.integrations.guard import Guard, GuardedRun, GuardOptions, Stopped, as_guard


class EmotraceGuard:
    """`Runner.run(agent, task, **guard.for_run())`, which raises `Stopped` if the policy ends the run."""

    def __init__(self, subject: str | Guard | None = None, **options: Unpack[GuardOptions]) -> None:
        self.guard = as_guard(subject, **options)

    def for_run(self, session: str | None = None, run_config: RunConfig | None = None) -> dict[str, Any]:
        """`hooks` and `run_config` for one run. Your own `run_config` is kept, its input filter too.

        The session is `session`, else the config's `group_id`, else a new one.
        """
        config = run_config or RunConfig()
        hooks = _Hooks(self.guard.run(session or config.group_id), config)
        return {"hooks": hooks, "run_config": replace(config, call_model_input_filter=hooks.add_advice)}


class _Hooks(RunHooks[Any]):
    def __init__(self, run: GuardedRun, config: RunConfig) -> None:
        self._run, self._filter = run, config.call_model_input_filter
        self._begun = False
        self._measures: dict[str, Any] = {}
        self._started: dict[str, float] = {}
        self._reporting = asyncio.Lock()
        self._waiting: list[str] = []
        self._stop: Stopped | None = None
        # The SDK keeps nothing that a filter adds, so each text is put back in its place for later calls.
        self._placed: list[tuple[int, str]] = []

    async def add_advice(self, call: CallModelData[Any]) -> ModelInputData:
        data = call.model_data
        if not self._begun:
            self._begun = True
            for text in _user_texts(data.input):
                self._run.user(text)
        await self._report()
        if self._stop:
            raise self._stop
        if self._filter:
            filtered = self._filter(call)
            data = await filtered if inspect.isawaitable(filtered) else filtered
        items = list(data.input)
        self._placed += [(len(items), text) for text in self._waiting]
        self._waiting = []
        for place, text in reversed(self._placed):
            items.insert(_between_turns(items, place), {"role": "user", "content": text})
        return replace(data, input=items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        used, model = response.usage, getattr(agent.model, "model", agent.model)
        usage = {
            "input": used.input_tokens,
            "output": used.output_tokens,
            "cache_read": used.input_tokens_details.cached_tokens,
        }
        self._measures = {"usage": usage, "model": model if isinstance(model, str) else None}
        if text := "\n".join(filter(None, map(ItemHelpers.extract_last_text, response.output))):
            self._run.agent(text, **self._measures)
            self._measures = {}

    async def on_tool_start(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool) -> None:
        self._started[getattr(context, "tool_call_id", tool.name)] = time.perf_counter()

    async def on_tool_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: object
    ) -> None:
        call = getattr(context, "tool_call_id", None)
        start = self._started.pop(call or tool.name, None)
        raised = isinstance(result, str) and result == default_tool_error_function(context, Exception())
        measures, self._measures = self._measures, {}
        self._run.tool(
            tool.name,
            getattr(context, "tool_arguments", None),
            result,
            ok=False if raised else None,
            call=call,
            duration=start and time.perf_counter() - start,
            **measures,
        )
        await self._report()

    async def on_agent_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        self._run.flush()

    async def _report(self) -> None:
        """A stop is kept for the filter, since the SDK would wrap one raised here as the tool's error."""
        async with self._reporting:
            try:
                if self._stop:
                    self._run.flush()
                elif advice := await self._run.aadvice():
                    self._waiting.append(advice)
            except Stopped as stop:
                self._stop = stop


def _user_texts(items: list[TResponseInputItem]) -> list[str]:
    """The user's messages at the end of the input; earlier ones are history."""
    texts: list[str] = []
    for item in map(dict, reversed(items)):
        if item.get("role") != "user":
            break
        content: Any = item["content"]
        texts.append(content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content))
    return [text for text in reversed(texts) if text.strip()]


def _between_turns(items: list[TResponseInputItem], place: int) -> int:
    """`place`, or the end if in a rewritten history a message there would part a call from its result."""
    before: dict[str, Any] = dict(items[place - 1]) if 0 < place <= len(items) else {}
    after: dict[str, Any] = dict(items[place]) if place < len(items) else {}
    ends_turn = before.get("role") == "user" or before.get("type", "").endswith("_output")
    return place if ends_turn and not after.get("type", "").endswith("_output") else len(items)
