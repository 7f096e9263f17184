"""Strands Agents: `Agent(..., plugins=[HarkPlugin(memory)])`."""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from strands import Agent, ToolContext, tool
from strands.hooks import AfterInvocationEvent, AfterToolCallEvent, BeforeInvocationEvent, BeforeToolCallEvent
from strands.middleware import InvokeModelContext, InvokeModelStage
from strands.plugins import Plugin, hook
from strands.types.content import Messages

from hark.client.sdk.calls import ToolCall, with_advice
from hark.client.sdk.link import off_the_loop
from hark.client.sdk.memory import Memory
from hark.client.sdk.remembering import REMEMBER_DESCRIPTION, remember_in
from hark.client.sdk.runs import REMEMBER_TOOL
from hark.client.sdk.values import is_failure, report_of_error
from hark.frameworks._invocation import Invocation, report_of


class HarkPlugin(Plugin):
    name = "hark"

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self._memory = memory
        # An agent takes one invocation at a time. Its calls under way are listed by their ids.
        self._open: WeakKeyDictionary[Any, tuple[Invocation, dict[str, ToolCall]]] = WeakKeyDictionary()

    def init_agent(self, agent: Agent) -> None:
        agent.add_middleware(InvokeModelStage.Input, self._with_brief)

    @tool(name=REMEMBER_TOOL, description=REMEMBER_DESCRIPTION, context=True)
    def remember(self, text: str, tool_context: ToolContext) -> str:
        opened = self._open.get(tool_context.agent)
        return remember_in(opened[0].run if opened else None, text)

    @hook
    async def _begin(self, event: BeforeInvocationEvent) -> None:
        invocation = Invocation(self._memory, _task([*event.agent.messages, *(event.messages or [])]))
        self._open[event.agent] = (invocation, {})
        await off_the_loop(invocation.open)

    @hook
    async def _end(self, event: AfterInvocationEvent) -> None:
        if opened := self._open.pop(event.agent, None):
            await off_the_loop(partial(opened[0].close, summary=event.result))

    def _with_brief(self, context: InvokeModelContext) -> InvokeModelContext:
        opened, prompt = self._open.get(context.agent), context.system_prompt
        if not (brief := opened and opened[0].run.brief):
            return context
        if isinstance(prompt, list):
            return context.replace(system_prompt=[*prompt, {"text": brief}])
        return context.replace(system_prompt=with_advice(prompt or "", brief).lstrip())

    @hook
    async def _before_call(self, event: BeforeToolCallEvent) -> None:
        opened, use = self._open.get(event.agent), event.tool_use
        if opened and not event.cancel_tool and (call := opened[0].call(use["name"], use["input"])):
            opened[1][use["toolUseId"]] = call
            if blocked := await off_the_loop(call.begin):
                event.cancel_tool = blocked.message

    @hook
    async def _after_call(self, event: AfterToolCallEvent) -> None:
        opened, result, error = self._open.get(event.agent), event.result, event.exception
        call = opened and opened[1].pop(event.tool_use["toolUseId"], None)
        if not call or event.cancel_message is not None or (error and not is_failure(error)):
            return
        blocks = [block.get("text", block.get("json")) for block in result["content"]]
        output = blocks[0] if len(blocks) == 1 else "\n".join(str(block) for block in blocks if block)
        failed = result["status"] == "error"
        read = partial(report_of_error, error) if error else partial(report_of, output, failed=failed)
        if advice := await off_the_loop(partial(call.end, read)):
            event.result = {**result, "content": [*result["content"], {"text": advice}]}


def _task(messages: Messages) -> str:
    asked = (message["content"] for message in reversed(messages) if message["role"] == "user")
    texts = ("\n".join(block["text"] for block in content if "text" in block) for content in asked)
    return next(filter(None, texts), "")
