import reports
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.models.openai import OpenAIChatModel


def fetch_report(name: str) -> str:
    try:
        return reports.fetch_report(name)
    except ConnectionError as error:
        raise ModelRetry(str(error)) from error


agent = Agent(OpenAIChatModel("gpt-4o-mini"), tools=[fetch_report, reports.start_service], retries=9)
agent.run_sync(reports.TASK)
