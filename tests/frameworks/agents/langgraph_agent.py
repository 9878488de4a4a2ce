from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from reports import TASK, TOOLS

model = ChatOpenAI(model="gpt-4o-mini").bind_tools(TOOLS)
graph = StateGraph(MessagesState)
graph.add_node("agent", lambda state: {"messages": model.invoke(state["messages"])})
graph.add_node("tools", ToolNode(TOOLS, handle_tool_errors=True))
graph.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
graph.compile().invoke({"messages": [("user", TASK)]}, {"configurable": {"thread_id": "run-1"}})
