"""Runs an agent of each real framework with a scripted model.

A driver takes the memory, the calls to make and a function `sql`, or None for the MCP server's. It gives what
the model was shown last, as its instructions and its conversation.
"""

import asyncio
import sqlite3
import sys
from contextlib import AsyncExitStack
from functools import wraps
from pathlib import Path

TASK = "List the countries"
SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("warehouse.py"))]}


def raising(kind, function):
    """For frameworks that show a model only their own exception."""

    @wraps(function)
    def tool(query: str) -> str:
        try:
            return function(query)
        except sqlite3.Error as error:
            raise kind(str(error)) from error

    return tool


def strands(memory, calls, sql):
    import json

    from mcp import StdioServerParameters, stdio_client
    from strands import Agent, tool
    from strands.models import Model
    from strands.tools.mcp import MCPClient

    from hark.frameworks.strands import HarkPlugin

    shown = []

    class Scripted(Model):
        update_config = structured_output = None

        def get_config(self):
            return {}

        async def stream(self, messages, tool_specs=None, system_prompt=None, **_):
            shown.append((system_prompt, str(messages)))
            yield {"messageStart": {"role": "assistant"}}
            if is_call := len(shown) <= len(calls):
                name, arguments = calls[len(shown) - 1]
                yield {
                    "contentBlockStart": {"start": {"toolUse": {"name": name, "toolUseId": str(len(shown))}}}
                }
            delta = {"toolUse": {"input": json.dumps(arguments)}} if is_call else {"text": "Done."}
            yield {"contentBlockDelta": {"delta": delta}}
            yield {"contentBlockStop": {}}
            yield {"messageStop": {"stopReason": "tool_use" if is_call else "end_turn"}}

    tools = [tool(sql) if sql else MCPClient(lambda: stdio_client(StdioServerParameters(**SERVER)))]
    agent = Agent(
        Scripted(), tools=tools, system_prompt="Use SQL.", plugins=[HarkPlugin(memory)], callback_handler=None
    )
    try:
        agent(TASK)
    finally:
        agent.cleanup()
    return shown[-1]


def openai_agents(memory, calls, sql):
    from agents import Agent, Runner, function_tool, set_tracing_disabled
    from agents.mcp import MCPServerStdio
    from agents.testing import ScriptedModel, assistant_message, function_call

    from hark.frameworks.openai_agents import with_memory

    set_tracing_disabled(True)
    script = [[function_call(*call, call_id=str(number))] for number, call in enumerate(calls)]
    model = ScriptedModel(
        [[function_call("transfer_to_analyst", {}, call_id="h")], *script, [assistant_message("Done.")]]
    )

    async def work():
        async with AsyncExitStack() as stack:
            server = MCPServerStdio(SERVER, client_session_timeout_seconds=120)
            tools = (
                {"tools": [function_tool(sql)]}
                if sql
                else {"mcp_servers": [await stack.enter_async_context(server)]}
            )
            analyst = Agent("analyst", instructions="Use SQL.", model=model, **tools)
            await Runner.run(with_memory(Agent("desk", model=model, handoffs=[analyst]), memory), TASK)

    asyncio.run(work())
    return model.last_call.system_instructions, str(model.last_call.input)


def langgraph(memory, calls, sql):
    from fastmcp import Client
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.tools import StructuredTool, ToolException

    from hark.frameworks.langgraph import HarkMiddleware

    shown = []

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *rest, **options):
            shown.append((messages[0].text, str([message.content for message in messages[1:]])))
            return super()._generate(messages, *rest, **options)

    script = [
        AIMessage("", tool_calls=[{"id": str(n), "name": name, "args": args}])
        for n, (name, args) in enumerate(calls)
    ]

    def agent(tools):
        model = Scripted(messages=iter([*script, AIMessage("Done.")]))
        return create_agent(model, tools, system_prompt="Use SQL.", middleware=[HarkMiddleware(memory)])

    async def with_mcp():
        from langchain.mcp import MCPAdapter

        async with MCPAdapter(Client({"mcpServers": {"warehouse": SERVER}})) as adapter:
            await agent(await adapter.list_tools()).ainvoke({"messages": [("user", TASK)]})

    if sql:
        tool = StructuredTool.from_function(raising(ToolException, sql), handle_tool_error=True)
        agent([tool]).invoke({"messages": [("user", TASK)]})
    else:
        asyncio.run(with_mcp())
    return shown[-1]


def pydantic_ai(memory, calls, sql):
    from fastmcp import Client
    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from hark.frameworks.pydantic_ai import HarkCapability

    shown = []

    def scripted(messages, info):
        shown.append((info.instructions, str([message.parts for message in messages])))
        return ModelResponse(
            [ToolCallPart(*calls[len(shown) - 1]) if len(shown) <= len(calls) else TextPart("Done.")]
        )

    server = {"mcpServers": {"warehouse": SERVER}}
    tools = {"tools": [raising(ModelRetry, sql)]} if sql else {"toolsets": [MCPToolset(Client(server))]}
    agent = Agent(
        FunctionModel(scripted), instructions="Use SQL.", capabilities=[HarkCapability(memory)], **tools
    )
    asyncio.run(agent.run(TASK))
    return shown[-1]
