"""A Strands agent with memory. Run it: the second task takes fewer calls than the first.

pip install strands-agents
python examples/strands_agent.py
"""

import json
from collections.abc import AsyncIterator
from typing import Any
from uuid import uuid4

from scripted import TASKS, next_query, sql
from strands import Agent, tool
from strands.models import Model

import hark
from hark.frameworks.strands import HarkPlugin


class Scripted(Model):
    update_config = structured_output = None

    def get_config(self) -> dict[str, Any]:
        return {}

    async def stream(
        self, messages: Any, tool_specs: Any = None, system_prompt: Any = None, **options: Any
    ) -> AsyncIterator[Any]:
        yield {"messageStart": {"role": "assistant"}}
        if query := next_query(system_prompt, messages):
            yield {"contentBlockStart": {"start": {"toolUse": {"name": "sql", "toolUseId": uuid4().hex}}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps({"query": query})}}}}
        else:
            yield {"contentBlockDelta": {"delta": {"text": "Chad and Peru."}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if query else "end_turn"}}


memory = hark.Memory("analyst", "strands", "example-database")

for task in TASKS:
    agent = Agent(Scripted(), tools=[tool(sql)], plugins=[HarkPlugin(memory)], callback_handler=None)
    answer = str(agent(task)).strip()
    print(f"Tool calls: {len(agent.messages) // 2 - 1}. Answer: {answer}")
