"""Pydantic AI: `Agent(..., capabilities=[HarkCapability(memory)])`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from pydantic_ai import AgentRunResult, FunctionToolset, ModelRetry, RunContext, Tool, ToolReturn
from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler, WrapToolExecuteHandler
from pydantic_ai.exceptions import ToolFailed, ToolFailedError, ToolRetryError
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition

from hark.client.sdk.calls import ToolCall, with_advice
from hark.client.sdk.link import off_the_loop
from hark.client.sdk.memory import Memory
from hark.client.sdk.remembering import REMEMBER_DESCRIPTION, remember_in
from hark.client.sdk.runs import REMEMBER_TOOL
from hark.client.sdk.values import Report, is_failure, report_of_result
from hark.frameworks._invocation import Invocation


@dataclass
class HarkCapability(AbstractCapability[Any]):
    memory: Memory
    _invocation: Invocation | None = field(default=None, repr=False, kw_only=True)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
        task = "\n".join(part for part in parts if isinstance(part, str))
        return replace(self, _invocation=Invocation(self.memory, task))

    def get_instructions(self) -> Callable[[], str]:
        return lambda: self._invocation.run.brief if self._invocation else ""

    def get_toolset(self) -> FunctionToolset[Any]:
        def remember(text: str) -> str:
            return remember_in(self._invocation.run if self._invocation else None, text)

        return FunctionToolset([Tool(remember, name=REMEMBER_TOOL, description=REMEMBER_DESCRIPTION)])

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        assert self._invocation is not None
        await off_the_loop(self._invocation.open)
        try:
            result = await handler()
        except BaseException as error:
            await off_the_loop(partial(self._invocation.close, error))
            raise
        await off_the_loop(partial(self._invocation.close, summary=result.output))
        return result

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        if not (watched := self._invocation and self._invocation.call(call.tool_name, args)):
            return await handler(args)
        if blocked := await off_the_loop(watched.begin):
            raise ToolFailed(blocked.message) from blocked
        try:
            result = await handler(args)
        except Exception as error:
            if is_failure(error):
                await off_the_loop(partial(_add_advice, watched, error))
            raise
        returned = result if isinstance(result, ToolReturn) else ToolReturn(result)
        value = returned.return_value
        if not (advice := await off_the_loop(partial(watched.end, partial(report_of_result, value)))):
            return result
        if isinstance(value, str):
            return replace(returned, return_value=with_advice(value, advice))
        shown = [returned.content] if isinstance(returned.content, str) else returned.content or []
        return replace(returned, content=[*shown, advice])


def _add_advice(call: ToolCall, error: Exception) -> None:
    """These four exceptions carry a message for the model. Any other ends the agent's run."""
    if isinstance(error, ModelRetry | ToolFailed):
        error.message = with_advice(error.message, call.end(partial(Report, False, error.message)))
    elif isinstance(error, ToolRetryError | ToolFailedError):
        part: Any = error.tool_retry if isinstance(error, ToolRetryError) else error.tool_failed
        if advice := call.end(partial(Report, False, str(error))):
            part.content = with_advice(str(error), advice)
    else:
        call.raised(error)
