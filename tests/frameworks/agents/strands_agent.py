from reports import TASK, TOOLS
from strands import Agent, tool
from strands.models.openai import OpenAIModel

Agent(OpenAIModel(model_id="gpt-4o-mini"), tools=[tool(each) for each in TOOLS])(TASK)
