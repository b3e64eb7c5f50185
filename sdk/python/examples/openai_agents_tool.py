"""A tool for the OpenAI Agents SDK: python openai_agents_tool.py 'What is the 500th prime?'"""

import asyncio
import sys

import ctrun
from agents import Agent, Model, RunContextWrapper, Runner, function_tool


@function_tool
async def run_python(context: RunContextWrapper[ctrun.AsyncSession], code: str) -> str:
    """Runs Python in a sandbox with no network. Variables and files last.

    Args:
        code: The code. Print what you want to see.
    """
    return (await context.context.repl(code)).transcript()


async def answer(task: str, model: Model | None = None) -> str:
    agent = Agent[ctrun.AsyncSession](name="Analyst", tools=[run_python], model=model)
    async with ctrun.AsyncClient().session() as session:
        return str((await Runner.run(agent, task, context=session)).final_output)


if __name__ == "__main__":
    print(asyncio.run(answer(sys.argv[1])))
