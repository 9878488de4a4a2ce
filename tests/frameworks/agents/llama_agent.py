import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI
from reports import TASK, TOOLS


async def main():
    await FunctionAgent(tools=TOOLS, llm=OpenAI("gpt-4o-mini"), streaming=False).run(TASK)


asyncio.run(main())
