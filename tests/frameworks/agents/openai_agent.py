from agents import Agent, Runner, function_tool, set_default_openai_api
from reports import TASK, TOOLS

set_default_openai_api("chat_completions")
Runner.run_sync(Agent("clerk", model="gpt-4o-mini", tools=[function_tool(tool) for tool in TOOLS]), TASK)
