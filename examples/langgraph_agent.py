"""A LangGraph agent with memory. Run it: the second task takes fewer calls than the first.

pip install langchain
python examples/langgraph_agent.py
"""

from typing import Any, Self
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from scripted import TASKS, next_query, sql

import hark
from hark.frameworks.langgraph import HarkMiddleware


class Scripted(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Any, **options: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *rest: Any, **options: Any) -> ChatResult:
        query = next_query(messages[0].text, [message.text for message in messages[1:]])
        calls = [{"id": uuid4().hex, "name": "sql", "args": {"query": query}}] if query else []
        answer = AIMessage("" if query else "Chad and Peru.", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=answer)])


memory = hark.Memory("analyst", "langgraph", "example-database")
agent = create_agent(Scripted(), [sql], system_prompt="Use SQL.", middleware=[HarkMiddleware(memory)])

for task in TASKS:
    messages = agent.invoke({"messages": [("user", task)]})["messages"]
    print(f"Tool calls: {len(messages) // 2 - 1}. Answer: {messages[-1].text}")
