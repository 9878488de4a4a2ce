import asyncio
import json

import pytest

import emotrace
from tests.support.scripted_api import ScriptedApi

pytest.importorskip("langgraph")

from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.language_models import FakeListChatModel, FakeListLLM, FakeMessagesListChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

from emotrace.langchain import EmotraceCallbackHandler


@tool
def divide(by: int) -> float:
    """Divide twelve."""
    return 12 / by


@tool
def refuse() -> str:
    """Fail in a way that the tool handles itself."""
    raise ToolException("not today")


refuse.handle_tool_error = True


@tool
def approve() -> str:
    """Ask a person."""
    return interrupt("May I?")


def calling(name, **args):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": "reused"}])


def agent(*replies, handle_tool_errors=True):
    model = FakeMessagesListChatModel(responses=[AIMessage(r) if isinstance(r, str) else r for r in replies])
    graph = StateGraph(MessagesState)
    graph.add_node("model", (lambda state: state["messages"]) | model | (lambda reply: {"messages": reply}))
    graph.add_node("tools", ToolNode([divide, refuse, approve], handle_tool_errors=handle_tool_errors))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile(checkpointer=InMemorySaver())


class Listener:
    def __init__(self, api, client):
        self.api, self.client = api, client
        self.handler = EmotraceCallbackHandler(client, "a")

    def config(self, thread="t"):
        return {"callbacks": [self.handler], "configurable": {"thread_id": thread}}

    @property
    def events(self):
        assert self.client.flush()
        return self.api.events

    @property
    def story(self):
        return [(e["kind"], e.get("text") or e.get("tool") or e["outcome"]) for e in self.events]


@pytest.fixture
def heard():
    with ScriptedApi() as api, emotrace.Client(api.url) as client:
        listener = Listener(api, client)
        yield listener
        assert listener.handler._invocations == {}, "finished runs are kept"


@pytest.fixture(params=["invoke", "ainvoke", "stream", "astream"])
def run(request):
    async def drain(stream):
        return [chunk async for chunk in stream]

    return {
        "astream": lambda runnable, *args: asyncio.run(drain(runnable.astream(*args))),
        "invoke": lambda runnable, *args: runnable.invoke(*args),
        "ainvoke": lambda runnable, *args: asyncio.run(runnable.ainvoke(*args)),
        "stream": lambda runnable, *args: list(runnable.stream(*args)),
    }[request.param]


def test_each_turn_of_a_thread_is_recorded_once(heard, run):
    graph = agent(calling("divide", by=0), calling("divide", by=4), "Three.", "Welcome.")
    run(graph, {"messages": [("user", "go")]}, heard.config())
    run(graph, {"messages": [{"role": "user", "content": "go"}]}, heard.config())
    assert heard.story == [
        ("user", "go"),
        ("tool", "divide"),
        ("tool", "divide"),
        ("agent", "Three."),
        ("user", "go"),
        ("agent", "Welcome."),
    ]
    failed, worked = heard.events[1:3]
    assert (json.loads(failed["input"]), failed["ok"]) == ({"by": 0}, False)
    assert "ZeroDivisionError" in failed["output"]
    assert (worked["output"], worked["ok"]) == ("3.0", None)
    assert {event["session"] for event in heard.events} == {"t"}


@pytest.mark.parametrize("call", [calling("refuse"), calling("imagined"), calling("divide", by="many")])
def test_handled_unknown_and_invalid_calls_are_one_failed_step(heard, call):
    agent(call, "Sorry.").invoke({"messages": "go"}, heard.config())
    assert [event["ok"] for event in heard.events if event["kind"] == "tool"] == [False]


def test_exception_that_ends_the_graph_is_a_failure(heard, run):
    with pytest.raises(ZeroDivisionError):
        run(agent(calling("divide", by=0), handle_tool_errors=False), {"messages": "go"}, heard.config())
    assert heard.story == [("user", "go"), ("tool", "divide"), ("outcome", "failure")]


def test_interrupt_is_no_failure_and_resuming_repeats_nothing(heard):
    graph = agent(calling("approve"), "Done.")
    graph.invoke({"messages": "go"}, heard.config())
    graph.invoke(Command(resume="yes"), heard.config())
    assert heard.story == [("user", "go"), ("tool", "approve"), ("agent", "Done.")]
    assert heard.events[1]["output"] == "yes"


def test_concurrent_threads_share_a_handler(heard):
    async def main():
        runs = [
            agent(calling("divide", by=n), "ok").ainvoke({"messages": "go"}, heard.config(n)) for n in "123"
        ]
        await asyncio.gather(*runs)

    asyncio.run(main())
    outputs = {event["session"]: event["output"] for event in heard.events if event["kind"] == "tool"}
    assert outputs == {"1": "12.0", "2": "6.0", "3": "4.0"}


def test_model_called_with_its_history_adds_only_the_new_turn(heard, run):
    history = [SystemMessage("Be brief."), HumanMessage("old"), AIMessage("older"), HumanMessage("new")]
    run(FakeListChatModel(responses=["reply"]), history, {"callbacks": [heard.handler]})
    assert heard.story == [("user", "new"), ("agent", "reply")]


@pytest.mark.parametrize(("key", "text"), [("question", "why?"), ("topic", "Explain: why?")])
def test_chain_records_its_question_or_else_its_first_prompt(heard, key, text):
    prompt = ChatPromptTemplate([("user", f"Explain: {{{key}}}")])
    chain = prompt | FakeListLLM(responses=["draft"]) | FakeListChatModel(responses=["final"])
    chain.invoke({key: "why?"}, {"callbacks": [heard.handler], "metadata": {"session_id": "s"}})
    assert [kind for kind, _ in heard.story] == ["user", "agent", "agent"]
    assert heard.events[0]["text"].removeprefix("Human: ") == text
    assert heard.events[0]["session"] == "s"


def test_tokens_and_logprobs_are_passed_on(heard):
    reply = AIMessage(
        [{"type": "text", "text": "Hi"}],
        usage_metadata={"input_tokens": 5, "output_tokens": 1, "total_tokens": 6},
        response_metadata={"logprobs": {"content": [{"token": "Hi", "logprob": -0.5}]}},
    )
    FakeMessagesListChatModel(responses=[reply]).invoke("hello", heard.config())
    assert [heard.events[1][name] for name in ("text", "tokens", "logprobs")] == ["Hi", 6, [-0.5]]


def test_a_model_call_without_text_puts_its_usage_on_its_first_tool_call(heard):
    calls = [{"name": "divide", "args": {"by": by}, "id": str(by)} for by in (1, 2)]
    used = {"input_tokens": 5, "output_tokens": 1, "total_tokens": 6}
    reply = AIMessage("", tool_calls=calls, usage_metadata=used, response_metadata={"model_name": "m"})
    agent(reply, "Done.").invoke({"messages": "go"}, heard.config() | {"max_concurrency": 1})
    paid = [(event.get("tokens"), event.get("model")) for event in heard.events if event["kind"] == "tool"]
    assert paid == [(6, "m"), (None, None)]


@pytest.mark.filterwarnings("ignore::langchain_core._api.LangChainDeprecationWarning")
@pytest.mark.parametrize("prompted", [False, True])
def test_a_conversation_with_message_history_is_one_session(heard, run, prompted):
    history, model = InMemoryChatMessageHistory(), FakeListChatModel(responses=["1", "2"])
    prompt = ChatPromptTemplate([("placeholder", "{past}"), ("user", "{input}")])
    keys = {"input_messages_key": "input", "history_messages_key": "past"} if prompted else {}
    chat = RunnableWithMessageHistory(prompt | model if prompted else model, lambda _: history, **keys)
    for text in ("one", "two"):
        config = {"callbacks": [heard.handler], "configurable": {"session_id": "s"}}
        run(chat, {"input": text} if prompted else text, config)
    assert heard.story == [("user", "one"), ("agent", "1"), ("user", "two"), ("agent", "2")]
    assert {event["session"] for event in heard.events} == {"s"}


def test_messages_can_be_left_to_a_chat_history(heard):
    heard.handler = EmotraceCallbackHandler(heard.client, "a", "s", messages=False)
    agent(calling("divide", by=1), "Twelve.").invoke({"messages": "go"}, heard.config())
    assert heard.story == [("tool", "divide")]


@pytest.mark.parametrize("given", ["Which cat?", {"question": "Which cat?"}])
def test_a_streamed_chain_records_the_question_and_not_what_was_retrieved_for_it(client, subject, given):
    retrieve = {"found": lambda _: "Biscuit is grey.", "asked": RunnablePassthrough()}
    chain = (
        retrieve | ChatPromptTemplate.from_template("{found} {asked}") | FakeListChatModel(responses=["Him"])
    )
    list(chain.stream(given, {"callbacks": [EmotraceCallbackHandler(client, subject, "s")]}))
    client.flush(wait=True)
    assert [step["text"] for step in client.episode(subject, "s")["steps"]] == ["Which cat?", "Him"]
