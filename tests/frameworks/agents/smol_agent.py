from reports import TASK, TOOLS
from smolagents import OpenAIServerModel, ToolCallingAgent, tool

ToolCallingAgent([tool(each) for each in TOOLS], OpenAIServerModel("gpt-4o-mini")).run(TASK)
