from crewai import Agent, Crew, Task
from crewai.tools import tool
from reports import TASK, TOOLS

tools = [tool(each.__name__)(each) for each in TOOLS]
clerk = Agent(role="clerk", goal="Answer", backstory="A clerk", llm="gpt-4o-mini", tools=tools, cache=False)
Crew(
    agents=[clerk], tasks=[Task(description=TASK, expected_output="A number", agent=clerk)], cache=False
).kickoff()
