"""The guard for LangChain's `create_agent`, as middleware, and for a LangGraph graph, as a node."""

import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ToolCallRequest, hook_config
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp

from emotrace.integrations.guard import Guard, GuardedRun, GuardOptions, Stopped, as_guard

# How the id of a message that the guard wrote begins.
_OURS = "emotrace-"


class EmotraceMiddleware(AgentMiddleware[Any, Any, Any]):
    """`create_agent(model, tools, middleware=[EmotraceMiddleware("sql-agent")])`.

    The session is the run's `session_id` or `thread_id`, else the id of its first message. Advice joins
    the messages. A stopped run ends with an AI message that gives the reason.
    """

    def __init__(self, subject: str | Guard | None = None, **options: Unpack[GuardOptions]) -> None:
        super().__init__()
        self.guard = as_guard(subject, **options)

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: AgentState[Any], runtime: Any) -> dict[str, Any] | None:
        try:
            return _update(_report(self.guard, state["messages"]).advice(), state["messages"])
        except Stopped as stop:
            return _ending(stop)

    @hook_config(can_jump_to=["end"])
    async def abefore_model(self, state: AgentState[Any], runtime: Any) -> dict[str, Any] | None:
        try:
            return _update(await _report(self.guard, state["messages"]).aadvice(), state["messages"])
        except Stopped as stop:
            return _ending(stop)

    def after_agent(self, state: AgentState[Any], runtime: Any) -> None:
        _report(self.guard, state["messages"]).flush()

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        with self._reporting_errors(request):
            return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        with self._reporting_errors(request):
            return await handler(request)

    @contextmanager
    def _reporting_errors(self, request: ToolCallRequest) -> Iterator[None]:
        """A tool that raises may end the run, and then leaves no message to report it by."""
        try:
            yield
        except GraphBubbleUp:
            raise
        except Exception as error:
            messages, call = request.state["messages"], request.tool_call
            failure = ToolMessage(f"{type(error).__name__}: {error}", tool_call_id=call["id"], status="error")
            _report(self.guard, [*messages, failure]).flush()
            raise


def guard_node(subject: str | Guard | None = None, **options: Unpack[GuardOptions]) -> Runnable[Any, Any]:
    """A node for a graph whose state has `messages`. Put it before the model's. It may raise `Stopped`."""
    guard = as_guard(subject, **options)

    def emotrace(state: Any) -> dict[str, Any]:
        return _update(_report(guard, _messages(state)).advice(), _messages(state)) or {}

    async def emotrace_async(state: Any) -> dict[str, Any]:
        return _update(await _report(guard, _messages(state)).aadvice(), _messages(state)) or {}

    return RunnableLambda(emotrace, emotrace_async)


def _messages(state: Any) -> Sequence[BaseMessage]:
    messages: Sequence[BaseMessage] = state["messages"] if isinstance(state, Mapping) else state.messages
    return messages


def _report(guard: Guard, messages: Sequence[BaseMessage]) -> GuardedRun:
    """Record the model's last reply and what has followed it. Ids make a second report of one harmless."""
    config = get_config()
    named = {**config.get("configurable", {}), **config.get("metadata", {})}
    run = guard.run(
        named.get("session_id") or named.get("thread_id") or (messages[0].id if messages else None)
    )
    last = max((i for i, message in enumerate(messages) if isinstance(message, AIMessage)), default=-1)
    reply = messages[last] if last >= 0 else None
    calls, measures = {}, {}
    # A reply that a person has answered is history.
    answered = all(isinstance(m, HumanMessage) for m in messages[last + 1 :]) and last + 1 < len(messages)
    if isinstance(reply, AIMessage) and not _is_ours(reply) and not answered:
        calls = {call["id"]: call for call in reply.tool_calls}
        measures = _measures(reply)
        if reply.text:
            run.agent(reply.text, id=_id(run, reply), **measures)
            measures = {}
    for message in messages[last + 1 :]:
        if isinstance(message, HumanMessage) and message.text and not _is_ours(message):
            run.user(message.text, id=_id(run, message), speaker=message.name)
        elif isinstance(message, ToolMessage) and reply and (call := calls.get(message.tool_call_id)):
            # A status of success only means that nothing was raised, so the server still reads the output.
            ok = False if message.status == "error" else None
            id = _id(run, reply, message.tool_call_id)
            output = message.text or message.content
            run.tool(call["name"], call["args"], output, ok=ok, id=id, call=call["id"], **measures)
            measures = {}
    return run


def _measures(reply: AIMessage) -> dict[str, Any]:
    about = reply.response_metadata
    return {"usage": reply.usage_metadata, "model": about.get("model_name") or about.get("model")}


def _id(run: GuardedRun, message: BaseMessage, call: str = "") -> str | None:
    return message.id and uuid.uuid5(uuid.NAMESPACE_OID, ascii((run.id, message.id, call))).hex


def _is_ours(message: BaseMessage) -> bool:
    return (message.id or "").startswith(_OURS)


def _update(advice: str, messages: Sequence[BaseMessage]) -> dict[str, Any] | None:
    """A thread that another process began may hold this text already."""
    if not advice or any(message.content == advice for message in messages):
        return None
    return {"messages": [HumanMessage(advice, id=_OURS + uuid.uuid4().hex)]}


def _ending(stop: Stopped) -> dict[str, Any]:
    return {"messages": [AIMessage(str(stop), id=_OURS + uuid.uuid4().hex)], "jump_to": "end"}
