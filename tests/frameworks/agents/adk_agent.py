import asyncio

import reports
from google.adk.agents import Agent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part


def fetch_report(name: str) -> dict:
    """Fetch a report. An exception would end ADK's run, so it becomes the result."""
    try:
        return reports.fetch_report(name)
    except ConnectionError as error:
        return {"error": str(error)}


async def main():
    tools = [fetch_report, reports.start_service]
    runner = InMemoryRunner(Agent(name="clerk", model=LiteLlm("openai/gpt-4o-mini"), tools=tools))
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="u")
    asking = Content(role="user", parts=[Part(text=reports.TASK)])
    async for _ in runner.run_async(user_id="u", session_id=session.id, new_message=asking):
        pass


asyncio.run(main())
