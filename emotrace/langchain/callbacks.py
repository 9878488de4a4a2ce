"""Record LangChain and LangGraph runs as events."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config

from emotrace.client.clients import AsyncClient, Client
from emotrace.client.encoding import tool_text
from emotrace.client.session import Session, is_failure
from emotrace.langchain.messages import input_messages, trailing
from emotrace.schemas import limits


@dataclass
class _Invocation:
    """An outermost run, shared by all the runs inside it."""

    id: UUID
    session: Session[Any]
    runs: list[UUID] = field(default_factory=list)
    # A streamed chain's input shows only later, in its first step.
    awaits_input: bool = False
    heard_user: bool = False
    # A chain's `configurable` shows only in its steps. Until the first begins, the user's turn waits here.
    held: list[HumanMessage] | None = None
    # Of the latest model call, if it gave no text: they go on its first tool call.
    measures: dict[str, Any] = field(default_factory=dict)
    # What the model asked for and no tool has started on.
    calls: list[ToolCall] = field(default_factory=list)
    # Name, input and start time of each tool that is running.
    tools: dict[UUID, tuple[str, str, float]] = field(default_factory=dict)


class EmotraceCallbackHandler(BaseCallbackHandler):
    """Records the user's new turn, the model's replies and each tool call. One handler serves many runs.

    The session is `session`, else the `session_id`, `thread_id` or `conversation_id` in the run's metadata or
    `configurable`, else the outermost run's id.
    Pass `messages=False` where an `EmotraceChatMessageHistory` stores the turns.
    """

    # Recording does not block, and an executor would lose the order.
    run_inline = True

    def __init__(
        self,
        client: Client | AsyncClient,
        subject: str,
        session: str | None = None,
        *,
        context: Mapping[str, str] | None = None,
        messages: bool = True,
    ) -> None:
        self._client = client
        self._subject = subject
        self._session = session
        self._context = context
        self._messages = messages
        self._invocations: dict[UUID, _Invocation] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **run: Any) -> None:
        invocation = self._enter(run_id, run)
        invocation.awaits_input |= invocation.id == run_id
        if invocation.session.id == str(run_id):
            invocation.held = []
        self._see_input(invocation, inputs)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **run: Any) -> None:
        if (invocation := self._leave(run_id)) and "inputs" in run:
            self._see_input(invocation, run["inputs"])

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        invocation = self._leave(run_id)
        if invocation and invocation.id == run_id and _went_wrong(error):
            invocation.session.outcome("failure", metadata={"error": type(error).__name__})

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **run: Any
    ) -> None:
        invocation = self._enter(run_id, run)
        self._hear(invocation, messages[0])
        # No callback fires for a tool that does not exist, or for one that is a plain function.
        for result in trailing(messages[0], ToolMessage):
            if call := _claim(invocation, "id", result.tool_call_id):
                _record_tool(invocation, call["name"], call["args"], _result(result))

    def on_llm_start(self, serialized: Any, prompts: list[str], *, run_id: UUID, **run: Any) -> None:
        self._hear(self._enter(run_id, run), [HumanMessage(prompts[0])])

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if not (invocation := self._leave(run_id)) or not any(response.generations):
            return
        reply = response.generations[0][0]
        message = getattr(reply, "message", None)
        if isinstance(message, AIMessage):
            invocation.calls += message.tool_calls
        if self._messages and reply.text:
            invocation.session.agent(reply.text, **_measures(message))
        elif isinstance(message, AIMessage) and message.tool_calls:
            invocation.measures = _measures(message) | {"logprobs": None}

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._leave(run_id)

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **run: Any) -> None:
        invocation = self._enter(run_id, run)
        name = serialized.get("name") or "tool"
        call_id = run.get("tool_call_id")
        _claim(invocation, "id" if call_id else "name", call_id or name)
        invocation.tools[run_id] = name, tool_text(run.get("inputs") or input_str), time.perf_counter()

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._finish_tool(run_id, _result(output))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if _went_wrong(error):
            self._finish_tool(run_id, {"output": error, "ok": False})
        else:
            self._leave(run_id)

    def on_retriever_start(self, serialized: Any, query: str, *, run_id: UUID, **run: Any) -> None:
        self._see_input(self._enter(run_id, run), query)

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **_: Any) -> None:
        self._leave(run_id)

    def on_retriever_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._leave(run_id)

    def _enter(self, run_id: UUID, run: Mapping[str, Any]) -> _Invocation:
        invocation = self._invocations.get(run.get("parent_run_id") or run_id)
        if invocation is None:
            invocation = _Invocation(
                run_id, self._open(self._session or _name_in(run.get("metadata")) or run_id)
            )
        elif invocation.held is not None:
            if name := _name_in((var_child_runnable_config.get() or {}).get("configurable")):
                invocation.session = self._open(name)
            self._release(invocation)
        invocation.runs.append(run_id)
        self._invocations[run_id] = invocation
        return invocation

    def _open(self, name: object) -> Session[Any]:
        return self._client.session(self._subject, str(name), context=self._context)

    def _release(self, invocation: _Invocation) -> None:
        held, invocation.held = invocation.held or [], None
        for message in held:
            invocation.session.user(message.text, speaker=message.name)

    def _leave(self, run_id: UUID) -> _Invocation | None:
        """Inner runs are forgotten with the outermost, since a cancelled one may never report its end."""
        invocation = self._invocations.get(run_id)
        if invocation and invocation.id == run_id:
            for inner in invocation.runs:
                self._invocations.pop(inner, None)
            self._release(invocation)
        return invocation

    def _see_input(self, invocation: _Invocation, inputs: Any) -> None:
        """Take the first input that shows. The prompt would also hold all that was retrieved for it."""
        if not invocation.awaits_input or _not_yet_known(inputs):
            return
        invocation.awaits_input = False
        if (messages := input_messages(inputs)) is not None:
            self._hear(invocation, messages)

    def _hear(self, invocation: _Invocation, messages: list[BaseMessage]) -> None:
        if self._messages and not invocation.heard_user:
            invocation.heard_user = True
            waits = invocation.held is not None
            invocation.held = [message for message in trailing(messages, HumanMessage) if message.text]
            if not waits:
                self._release(invocation)

    def _finish_tool(self, run_id: UUID, result: dict[str, Any]) -> None:
        if (invocation := self._leave(run_id)) and run_id in invocation.tools:
            name, given, start = invocation.tools.pop(run_id)
            _record_tool(invocation, name, given, result | {"duration": time.perf_counter() - start})


def _name_in(fields: Mapping[str, Any] | None) -> object:
    return next(filter(None, map((fields or {}).get, ("session_id", "thread_id", "conversation_id"))), None)


def _record_tool(invocation: _Invocation, name: str, given: object, fields: dict[str, Any]) -> None:
    measures, invocation.measures = invocation.measures, {}
    invocation.session.tool(name, given, **fields, **measures)


def _not_yet_known(inputs: Any) -> bool:
    """A step that is streamed starts with this in place of its input, and reports the input as it ends."""
    return isinstance(inputs, dict) and isinstance(inputs.get("input"), str) and inputs == {"input": ""}


def _claim(invocation: _Invocation, key: str, value: str) -> ToolCall | None:
    for call in list(invocation.calls):
        if call.get(key) == value:
            # Parallel tools run in threads, and two equal calls may race for one entry.
            with suppress(ValueError):
                invocation.calls.remove(call)
                return call
    return None


def _result(output: Any) -> dict[str, Any]:
    """A status of success only means that nothing was raised, so the server still reads the output."""
    if isinstance(update := getattr(output, "update", None), Mapping):  # LangGraph's Command
        output = next((item for item in update.get("messages", ()) if isinstance(item, ToolMessage)), update)
    if isinstance(output, ToolMessage):
        return {"output": output.text or output.content, "ok": False if output.status == "error" else None}
    return {"output": "" if output is None else output}


def _measures(message: object) -> dict[str, Any]:
    if not isinstance(message, AIMessage):
        return {}
    logprobs = message.response_metadata.get("logprobs")
    tokens = logprobs.get("content") if isinstance(logprobs, Mapping) else None
    return {
        "tokens": message.usage_metadata["total_tokens"] if message.usage_metadata else None,
        "usage": message.usage_metadata,
        "model": message.response_metadata.get("model_name") or message.response_metadata.get("model"),
        "logprobs": [token["logprob"] for token in tokens[: limits.LOGPROBS]] if tokens else None,
    }


def _went_wrong(error: BaseException) -> bool:
    """LangGraph raises to interrupt or to hand over. Its class goes by name, as it may not be installed."""
    return is_failure(error) and all(kind.__name__ != "GraphBubbleUp" for kind in type(error).__mro__)
