"""The OpenAI Agents SDK: `agent = with_memory(Agent(...), memory)`.

Its hooks can watch a call and cannot answer it, so the copy wraps the tools that the runner asks it for.
"""

import copy
import inspect
import json
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from agents import Agent, AgentHooks, FunctionTool, RunConfig, RunContextWrapper, Tool, function_tool
from agents.tool_context import ToolContext

from hark.client.sdk.calls import with_advice
from hark.client.sdk.link import off_the_loop
from hark.client.sdk.memory import Memory
from hark.client.sdk.remembering import REMEMBER_DESCRIPTION, remember_in
from hark.client.sdk.runs import REMEMBER_TOOL
from hark.client.sdk.values import Report, is_failure, report_of_error
from hark.frameworks._invocation import Invocation, report_of

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])

# The runner hands the model a failure as it would any result. The call under way is told of it here.
_FAILURES: ContextVar[list[Exception | None]] = ContextVar("hark_failures")


def with_memory(agent: AnyAgent, memory: Memory) -> AnyAgent:
    """A copy of the agent, and of the agents that it hands off to, that has memory."""
    return _Integration(memory).copy_of(agent)


class _Integration:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._copies: dict[int, Any] = {}
        # By the identity of a run's usage, the one object that all its contexts share.
        self._open: dict[int, Invocation] = {}

    def copy_of(self, agent: AnyAgent) -> AnyAgent:
        if id(agent) not in self._copies:
            copied = self._copies[id(agent)] = agent.clone(
                hooks=_Hooks(agent.hooks or AgentHooks(), self._end), tools=[*agent.tools, self._remember()]
            )
            copied.__class__ = self._subclass(type(agent))
            copied.handoffs = [self.copy_of(to) if isinstance(to, Agent) else to for to in agent.handoffs]
        found: AnyAgent = self._copies[id(agent)]
        return found

    def _subclass(self, base: Any) -> Any:
        async def get_system_prompt(agent: Any, run_context: RunContextWrapper[Any]) -> str | None:
            prompt: str | None = await base.get_system_prompt(agent, run_context)
            brief = (await self._invocation(run_context)).run.brief
            return with_advice(prompt, brief) if prompt else brief or prompt

        async def get_all_tools(agent: Any, run_context: RunContextWrapper[Any]) -> list[Tool]:
            for server in agent.mcp_servers:
                if not isinstance(extractor := getattr(server, "custom_data_extractor", None), _McpErrors):
                    server.custom_data_extractor = _McpErrors(extractor)
            tools = await base.get_all_tools(agent, run_context)
            return [self._watched(tool) if isinstance(tool, FunctionTool) else tool for tool in tools]

        methods = {"get_system_prompt": get_system_prompt, "get_all_tools": get_all_tools}
        return type(base.__name__, (base,), methods)

    async def _invocation(self, context: RunContextWrapper[Any]) -> Invocation:
        key = id(context.usage)
        if key not in self._open:
            self._open[key] = Invocation(self._memory, _task(context.turn_input))
            # No hook tells of a run that raised, or that ended in an agent without memory.
            weakref.finalize(context.usage, self._abandon, key).atexit = False
            await off_the_loop(self._open[key].open)
        return self._open[key]

    async def _end(self, context: RunContextWrapper[Any], output: object) -> None:
        if invocation := self._open.pop(id(context.usage), None):
            await off_the_loop(partial(invocation.close, summary=output))

    def _abandon(self, key: int) -> None:
        if invocation := self._open.pop(key, None):
            with suppress(RuntimeError):
                threading.Thread(target=invocation.close, name="hark").start()

    def _remember(self) -> FunctionTool:
        @function_tool(name_override=REMEMBER_TOOL, description_override=REMEMBER_DESCRIPTION)
        async def remember(context: RunContextWrapper[Any], text: str) -> str:
            return await off_the_loop(partial(remember_in, (await self._invocation(context)).run, text))

        return remember

    def _watched(self, tool: FunctionTool) -> FunctionTool:
        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            if not (call := (await self._invocation(context)).call(tool.name, _parsed(arguments))):
                return await tool.on_invoke_tool(context, arguments)
            if blocked := await off_the_loop(call.begin):
                return blocked.message
            failures: list[Exception | None] = []
            config = context.run_config or RunConfig()
            context.run_config = replace(config, tool_error_formatter=_noting(config.tool_error_formatter))
            token = _FAILURES.set(failures)
            try:
                result = await tool.on_invoke_tool(context, arguments)
            except Exception as error:
                if is_failure(error):
                    await off_the_loop(partial(call.raised, error))
                raise
            finally:
                _FAILURES.reset(token)
            return _with_advice(
                result, await off_the_loop(partial(call.end, partial(_report, result, failures)))
            )

        watched = copy.copy(tool)
        watched.on_invoke_tool = invoke
        return watched


class _Hooks(AgentHooks[Any]):
    """The agent's own hooks, and the end of its run."""

    def __init__(self, own: AgentHooks[Any], end: Callable[..., Any]) -> None:
        self._own, self._end = own, end
        vars(self).update((n, getattr(own, n)) for n in dir(own) if n.startswith("on_") and n != "on_end")

    async def on_end(self, context: Any, agent: Any, output: Any) -> None:
        await self._own.on_end(context, agent, output)
        await self._end(context, output)


class _McpErrors:
    """Only a server's extractor is shown a result's `isError`."""

    def __init__(self, own: Callable[[Any], Any] | None) -> None:
        self._own = own

    async def __call__(self, context: Any) -> Any:
        if context.is_error:
            _FAILURES.get([]).append(None)
        extracted = self._own and self._own(context)
        return await extracted if inspect.isawaitable(extracted) else extracted


def _noting(own: Callable[[Any], Any] | None) -> Callable[[Any], Any]:
    def formatter(failure: Any) -> Any:
        if failure.kind == "tool_exception":
            _FAILURES.get([]).append(failure.error)
        return own and own(failure)

    return formatter


def _report(result: Any, failures: list[Exception | None]) -> Report:
    if failures and failures[-1]:
        return report_of_error(failures[-1])
    blocks = result if isinstance(result, list) else [result]
    if blocks and all(map(_is_block, blocks)):
        result = "\n".join(block.get("text", "") for block in blocks)
    return report_of(result, failed=bool(failures))


def _with_advice(result: Any, advice: str) -> Any:
    blocks = result if isinstance(result, list) else [result]
    if advice and blocks and all(map(_is_block, blocks)):
        return [*blocks, {"type": "text", "text": advice}]
    # The runner would show the model any other result as this same text.
    return with_advice(str(result), advice) if advice else result


def _is_block(value: object) -> bool:
    return isinstance(value, dict) and value.get("type") in ("text", "image", "file")


def _parsed(arguments: str) -> object:
    with suppress(ValueError):
        return json.loads(arguments or "{}")
    return arguments


def _task(items: list[Any]) -> str:
    content = next((item.get("content") for item in reversed(items) if item.get("role") == "user"), "")
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
