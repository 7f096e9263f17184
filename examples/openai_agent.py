"""An agent of the OpenAI Agents SDK with memory. Run it: the second task takes fewer calls than the first.

pip install openai-agents
python examples/openai_agent.py
"""

from typing import Any
from uuid import uuid4

from agents import Agent, ModelResponse, RunConfig, Runner, Usage, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from scripted import TASKS, next_query, sql

import hark
from hark.frameworks.openai_agents import with_memory


class Scripted(ScriptedModel):
    async def get_response(
        self, system_instructions: str | None, input: Any, *rest: Any, **options: Any
    ) -> ModelResponse:
        query = next_query(system_instructions, input)
        call = query and function_call("sql", {"query": query}, call_id=uuid4().hex)
        return ModelResponse([call or assistant_message("Chad and Peru.")], Usage(), None)


memory = hark.Memory("analyst", "openai-agents", "example-database")
agent = with_memory(Agent("analyst", model=Scripted(), tools=[function_tool(sql)]), memory)

for task in TASKS:
    result = Runner.run_sync(agent, task, run_config=RunConfig(tracing_disabled=True))
    print(f"Tool calls: {len(result.new_items) // 2}. Answer: {result.final_output}")
