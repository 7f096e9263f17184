"""LangGraph and LangChain: `create_agent(..., middleware=[HarkMiddleware(memory)])`."""

import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langgraph.types import Command

from hark.client.sdk.calls import ToolCall, with_advice
from hark.client.sdk.link import off_the_loop
from hark.client.sdk.memory import Memory
from hark.client.sdk.remembering import REMEMBER_DESCRIPTION, remember_in
from hark.client.sdk.runs import REMEMBER_TOOL
from hark.client.sdk.values import is_failure
from hark.frameworks._invocation import Invocation, report_of

Answer = ToolMessage | Command[Any]

# An invocation that waits for a person may never be resumed. The server closes its run when it is idle.
_MOST_OPEN = 1_000


class HarkMiddleware(AgentMiddleware[Any, Any]):
    def __init__(self, memory: Memory) -> None:
        @tool(REMEMBER_TOOL, description=REMEMBER_DESCRIPTION)
        def remember(text: str, runtime: ToolRuntime[Any, Any]) -> str:
            return remember_in(self._invocation(runtime.state).run, text)

        self.tools = [remember]
        self._memory = memory
        # By the id of the user's message, which outlasts an interrupt and adds nothing to the graph's state.
        self._open: dict[object, Invocation] = {}
        self._lock = threading.Lock()

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        invocation = self._invocation(request.state)
        invocation.open()
        try:
            return handler(_with_brief(request, invocation))
        except Exception as error:
            self._fail(request.state, error)
            raise

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        invocation = self._invocation(request.state)
        await off_the_loop(invocation.open)
        try:
            return await handler(_with_brief(request, invocation))
        except Exception as error:
            await off_the_loop(partial(self._fail, request.state, error))
            raise

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Answer]
    ) -> Answer:
        call, blocked = _begin(self._invocation(request.state), request)
        try:
            return blocked or _advised(call, request, handler(request))
        except Exception as error:
            self._fail(request.state, error, call)
            raise

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Answer]]
    ) -> Answer:
        call, blocked = await off_the_loop(partial(_begin, self._invocation(request.state), request))
        try:
            return blocked or await off_the_loop(partial(_advised, call, request, await handler(request)))
        except Exception as error:
            await off_the_loop(partial(self._fail, request.state, error, call))
            raise

    def after_agent(self, state: Any, runtime: Any) -> None:
        if invocation := self._open.pop(_prompt(state).id, None):
            invocation.close(summary=state["messages"][-1].text)

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        await off_the_loop(partial(self.after_agent, state, runtime))

    def _invocation(self, state: Any) -> Invocation:
        prompt = _prompt(state)
        invocation = Invocation(self._memory, prompt.text)
        if not invocation.owns_run:
            return invocation
        with self._lock:
            if len(self._open) > _MOST_OPEN:
                self._open.pop(next(iter(self._open)), None)
            return self._open.setdefault(prompt.id, invocation)

    def _fail(self, state: Any, error: Exception, call: ToolCall | None = None) -> None:
        """An exception ends the graph without `after_agent`."""
        if is_failure(error):
            if call:
                call.raised(error)
            if invocation := self._open.pop(_prompt(state).id, None):
                invocation.close(error)


def _prompt(state: Any) -> HumanMessage:
    messages = state.get("messages", []) if isinstance(state, dict) else getattr(state, "messages", state)
    return next((each for each in reversed(messages) if isinstance(each, HumanMessage)), HumanMessage(""))


def _with_brief(request: ModelRequest[Any], invocation: Invocation) -> ModelRequest[Any]:
    if not invocation.run.brief:
        return request
    system = request.system_message or SystemMessage("")
    return request.override(system_message=_extended(system, invocation.run.brief))


def _begin(invocation: Invocation, request: ToolCallRequest) -> tuple[ToolCall | None, ToolMessage | None]:
    """The call, and the answer that it gets when it is not to be made."""
    invocation.open()
    asked = request.tool_call
    call = invocation.call(asked["name"], asked["args"])
    if blocked := call and call.begin():
        return None, ToolMessage(
            blocked.message, tool_call_id=asked["id"], name=asked["name"], status="error"
        )
    return call, None


def _advised(call: ToolCall | None, request: ToolCallRequest, answer: Answer) -> Answer:
    update = answer.update if isinstance(answer, Command) else {"messages": [answer]}
    messages = update.get("messages") if isinstance(update, dict) else None
    for message in messages if isinstance(messages, list) else ():
        if call and isinstance(message, ToolMessage) and message.tool_call_id == request.tool_call["id"]:
            if advice := call.end(partial(report_of, str(message.text), failed=message.status == "error")):
                message.content = _extended(message, advice).content
            break
    return answer


def _extended(message: Any, text: str) -> Any:
    content = message.content
    longer = (
        with_advice(content, text).lstrip("\n")
        if isinstance(content, str)
        else [*content, {"type": "text", "text": text}]
    )
    return message.model_copy(update={"content": longer})
