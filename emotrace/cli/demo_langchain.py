"""The demo's second agent as a LangChain agent. Only its model is scripted."""

from collections.abc import Sequence
from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from emotrace.cli.demo_agent import Agent
from emotrace.integrations.guard import Guard
from emotrace.integrations.langchain import EmotraceMiddleware


class _ScriptedModel(BaseChatModel):
    agent: Agent

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        steps = sum(isinstance(message, ToolMessage) for message in messages)
        if query := self.agent.next_query(steps, _advice(messages)):
            reply = AIMessage(
                "", tool_calls=[{"name": "sql", "args": {"query": query}, "id": f"call_{steps}"}]
            )
        else:
            reply = AIMessage("Done." if self.agent.solved else "I cannot find it.")
        return ChatResult(generations=[ChatGeneration(message=reply)])


def run_with_langchain(agent: Agent, guard: Guard, session: str) -> str:
    """Returns the advice that the model read."""
    graph = create_agent(_ScriptedModel(agent=agent), [agent.sql], middleware=[EmotraceMiddleware(guard)])
    state = graph.invoke({"messages": [HumanMessage(agent.goal)]}, {"metadata": {"session_id": session}})
    return _advice(state["messages"])


def _advice(messages: Sequence[BaseMessage]) -> str:
    """What the guard added after the first call. The scripted model pays no heed to the briefing."""
    first = next((i for i, message in enumerate(messages) if isinstance(message, ToolMessage)), len(messages))
    return "\n".join(message.text for message in messages[first:] if isinstance(message, HumanMessage))
