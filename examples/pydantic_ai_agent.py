"""A Pydantic AI agent with memory. Run it: the second task takes fewer calls than the first.

pip install pydantic-ai-slim
python examples/pydantic_ai_agent.py
"""

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from scripted import TASKS, next_query, sql

import hark
from hark.frameworks.pydantic_ai import HarkCapability


def model(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    query = next_query(info.instructions, [message.parts for message in messages])
    return ModelResponse([ToolCallPart("sql", {"query": query}) if query else TextPart("Chad and Peru.")])


memory = hark.Memory("analyst", "pydantic-ai", "example-database")
agent = Agent(FunctionModel(model), tools=[sql], capabilities=[HarkCapability(memory)])

for task in TASKS:
    result = agent.run_sync(task)
    print(f"Tool calls: {len(result.all_messages()) // 2 - 1}. Answer: {result.output}")
