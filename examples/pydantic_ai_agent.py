"""A Pydantic AI agent. Run it: the second run is stopped before its mistake, and told what worked.

pip install pydantic-ai-slim
python examples/pydantic_ai_agent.py
"""

import asyncio
import sqlite3

from pydantic_ai import Agent, RunContext
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

import hark


def scripted(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    """Stands in for a model, which guesses a table's name until a tool gives it the right one."""
    heard = str(getattr(messages[-1].parts[-1], "content", ""))
    if "Peru" in heard:
        return ModelResponse([TextPart(heard)])
    if "FROM country" in heard or "('country',)" in heard:
        query = "SELECT name FROM country"
    else:
        query = "SELECT name FROM sqlite_master" if "Error" in heard else "SELECT name FROM countries"
    return ModelResponse([ToolCallPart("sql", {"query": query})])


memory = hark.Memory("analyst", "pydantic-ai", "example-database", on_warning="block")
agent = Agent(FunctionModel(scripted), deps_type=sqlite3.Connection)


@agent.tool
@hark.tool(raises=ToolFailed)
def sql(context: RunContext[sqlite3.Connection], query: str) -> str:
    """Run one SQL query.

    Args:
        query: A SELECT statement.
    """
    return str(context.deps.execute(query).fetchall())


async def main() -> None:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.executescript("CREATE TABLE country (name text); INSERT INTO country VALUES ('Chad'), ('Peru')")
    for task in ("List the countries", "Which countries do we know?"):
        async with memory.run(task) as run:
            result = await agent.run(task, deps=database, instructions=run.brief)
            run.summary = result.output
        print(f"Model requests: {len(result.all_messages()) // 2}. Answer: {result.output}")


if __name__ == "__main__":
    asyncio.run(main())
