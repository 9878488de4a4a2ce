"""The trap's agent in each framework. Each takes a guard, a model and a session, and returns the answer."""

import asyncio

from emotrace.integrations.guard import Stopped
from tests.integrations.trap import sql
from tests.support.runs import GOAL

TOKENS = 110


def plain_loop(guard, model, session):
    messages = [GOAL]
    with guard.run(session) as run:
        run.user(GOAL)
        while True:
            if advice := run.advice():
                messages.append(advice)
            query, answer = model.next(messages)
            if answer:
                run.agent(answer, tokens=TOKENS)
                return answer
            messages.append(sql(query))
            run.tool("sql", {"query": query}, messages[-1], tokens=TOKENS)


def chat_model(model):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *_, **__):
            query, answer = model.next([message.content for message in messages])
            calls = [{"name": "sql", "args": {"query": query}, "id": f"call_{len(model.queries)}"}]
            usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": TOKENS}
            reply = AIMessage(answer or "", tool_calls=calls if query else [], usage_metadata=usage)
            return ChatResult(generations=[ChatGeneration(message=reply)])

    return Scripted()


def _invoke(graph, session, asynchronously):
    arguments = {"messages": GOAL}, {"configurable": {"thread_id": session}, "recursion_limit": 200}
    state = asyncio.run(graph.ainvoke(*arguments)) if asynchronously else graph.invoke(*arguments)
    return state["messages"][-1].text


def langchain(guard, model, session, asynchronously=False):
    from langchain.agents import create_agent

    from emotrace.integrations.langchain import EmotraceMiddleware

    agent = create_agent(chat_model(model), [sql], middleware=[EmotraceMiddleware(guard)])
    answer = _invoke(agent, session, asynchronously)
    if answer.startswith("emotrace stopped"):
        raise Stopped(answer)
    return answer


def langchain_async(guard, model, session):
    return langchain(guard, model, session, asynchronously=True)


def langgraph(guard, model, session):
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from emotrace.integrations.langchain import guard_node

    graph, chat = StateGraph(MessagesState), chat_model(model)
    graph.add_node("guard", guard_node(guard))
    graph.add_node("model", lambda state: {"messages": chat.invoke(state["messages"])})
    graph.add_node("tools", ToolNode([sql]))
    graph.add_edge(START, "guard").add_edge("guard", "model").add_edge("tools", "guard")
    return _invoke(graph.add_conditional_edges("model", tools_condition).compile(), session, False)


def openai_agents(guard, model, session, tool=sql):
    import json

    import agents
    from openai.types import responses

    from emotrace.integrations.openai_agents import EmotraceGuard

    class Scripted(agents.Model):
        async def get_response(self, system_instructions, input, *_, **__):
            query, answer = model.next(input)
            if answer:
                text = responses.ResponseOutputText(type="output_text", text=answer, annotations=[])
                output = responses.ResponseOutputMessage(
                    id="m", type="message", role="assistant", status="completed", content=[text]
                )
            else:
                output = responses.ResponseFunctionToolCall(
                    type="function_call",
                    call_id=f"call_{len(model.queries)}",
                    name="sql",
                    arguments=json.dumps({"query": query}),
                )
            return agents.ModelResponse([output], agents.Usage(input_tokens=100, output_tokens=10), None)

        def stream_response(self, *_, **__):
            raise NotImplementedError

    agent = agents.Agent("analyst", model=Scripted(), tools=[agents.function_tool(tool, name_override="sql")])
    options = EmotraceGuard(guard).for_run(session, agents.RunConfig(tracing_disabled=True))
    return asyncio.run(agents.Runner.run(agent, GOAL, max_turns=50, **options)).final_output


def pydantic_ai(guard, model, session, tool=sql):
    from pydantic_ai import Agent, ModelResponse, RequestUsage, TextPart, Tool, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from emotrace.integrations.pydantic_ai import EmotraceCapability

    def reply(messages, info):
        query, answer = model.next([getattr(part, "content", "") for m in messages for part in m.parts])
        part = TextPart(answer) if answer else ToolCallPart("sql", {"query": query})
        return ModelResponse([part], usage=RequestUsage(input_tokens=100, output_tokens=10))

    tools = [Tool(tool, name="sql", max_retries=50)]
    agent = Agent(FunctionModel(reply), tools=tools, capabilities=[EmotraceCapability(guard)])
    return asyncio.run(agent.run(GOAL, conversation_id=session)).output


AGENTS = [plain_loop, langchain, langchain_async, langgraph, openai_agents, pydantic_ai]
