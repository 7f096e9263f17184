"""Wraps a tool: check before the call, record what it did, and attach the known recovery to a failure."""

import functools
import inspect
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Generator, Mapping
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any, overload

from hark.client.sdk.calls import ToolCall, advised_result, with_advice
from hark.client.sdk.link import logger, off_the_loop
from hark.client.sdk.runs import REMEMBER_TOOL, Function, Run, possible_runs
from hark.client.sdk.values import Report, explain, is_failure, report_of_result
from hark.domain.errors import BadInput

# What a framework passes to a tool, which the model did not choose.
_INJECTED = re.compile(r"\b(?:RunContext\w*|RunnableConfig|ToolRuntime|ToolContext|Injected[A-Z]\w*)\b")


@dataclass(frozen=True)
class _Tool:
    function: Callable[..., Any]
    name: str
    failed: Callable[[Any], object] | None = None
    raises: Callable[[str], Exception] | None = None
    ignore: Collection[str] = ()
    advise: bool = False
    run: Run | None = None

    def current_run(self) -> Run | None:
        runs = [self.run] if self.run else possible_runs()
        if len(runs) > 1:
            _warn_of_ambiguity(self.name)
        return runs[0] if len(runs) == 1 else None

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def arguments(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        try:
            given = self.signature.bind_partial(*args, **kwargs).arguments
        except (TypeError, ValueError):
            # A call that does not fit the signature is a failure worth recording too.
            return {name: value for name, value in kwargs.items() if name not in self.ignore}
        chosen: dict[str, Any] = {}
        for name, value in given.items():
            parameter = self.signature.parameters[name]
            if parameter.kind is parameter.VAR_KEYWORD:
                chosen |= value
            elif not _INJECTED.search(f"{parameter.annotation} {type(value).__name__}"):
                chosen[name] = value
        return {name: value for name, value in chosen.items() if name not in ("self", "cls", *self.ignore)}


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    function: Function,
    /,
    *,
    name: str | None = None,
    failed: Callable[[Any], object] | None = None,
    raises: Callable[[str], Exception] | None = None,
    ignore: Collection[str] = (),
    advise: bool = False,
) -> Function: ...
@overload
def tool(
    *,
    name: str | None = None,
    failed: Callable[[Any], object] | None = None,
    raises: Callable[[str], Exception] | None = None,
    ignore: Collection[str] = (),
    advise: bool = False,
) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, **options: Any) -> Any:
    """Give a function memory whenever it is called within a run. Outside one, it is just the function.

    `name`: what to record it as, if not its own. `failed`: tells a failure from a result, for a tool that
    returns its errors. `raises`: the exception by which a framework shows a failure to the model. `ignore`:
    parameters that are not to be recorded. `advise`: add advice to a successful result too.
    """
    if function is None:
        return functools.partial(tool, **options)
    if unknown := options.keys() - {"name", "failed", "raises", "ignore", "advise"}:
        raise BadInput(
            f"hark.tool has no option {min(unknown)}. It has name, failed, raises, ignore and advise."
        )
    if isinstance(options.get("ignore"), str):
        options["ignore"] = [options["ignore"]]
    stated = {name: value for name, value in options.items() if value is not None}
    return _wrapped(replace(_described(function), **stated))


def tied(function: Function, run: Run) -> Function:
    wrapper: Function = _wrapped(replace(_described(function), run=run))
    return wrapper


def _described(function: Any) -> _Tool:
    if not callable(function):
        raise BadInput(
            f"hark.tool wraps a function, not a {type(function).__name__}. "
            "Put it beneath the framework's own decorator."
        )
    # `functools.wraps` copies attributes to any outer wrapper, which must not be taken for this one.
    described = getattr(function, "_hark_tool", None)
    if isinstance(described, _Tool) and getattr(function, "__wrapped__", None) is described.function:
        if inspect.ismethod(function):
            return replace(described, function=described.function.__get__(function.__self__))
        return described
    named = function.func if isinstance(function, functools.partial) else function
    return _Tool(function, getattr(named, "__name__", type(named).__name__))


class _Call:
    """One call of a tool. Outside a run it asks and records nothing."""

    def __init__(self, tool: _Tool, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
        self._tool = tool
        run = tool.current_run()
        is_recorded = run and tool.name not in (REMEMBER_TOOL, *run._watched_tools)
        self._call = ToolCall(run, tool.name, tool.arguments(args, kwargs)) if run and is_recorded else None

    def begin(self) -> None:
        if blocked := self._call and self._call.begin():
            if self._tool.raises:
                raise self._tool.raises(blocked.message) from blocked
            raise blocked

    def returned(self, result: Any) -> Any:
        # A future has yet to succeed or fail, and to wait for it would change what the caller gets.
        if self._call is None or hasattr(type(result), "add_done_callback"):
            return result
        failed = False

        def read() -> Report:
            nonlocal failed
            report = report_of_result(result)
            failed = bool(self._tool.failed(result)) if self._tool.failed else not report.ok
            return replace(report, ok=not failed)

        if not (advice := self._call.end(read)):
            return result
        if failed and type(result) is str:
            return with_advice(result, advice)
        may_change = self._tool.advise and not failed
        if (advised := advised_result(result, advice) if may_change else None) is None:
            self._call.run._unread.append(advice)
        return advised or result

    def raised(self, error: Exception) -> Exception | None:
        """Attach the advice. Gives the exception to raise from this one, if the tool names one."""
        if not is_failure(error):
            return None
        if self._call:
            self._call.raised(error)
        return self._tool.raises(explain(error)) if self._tool.raises else None

    async def apart(self, step: Callable[..., Any], *values: Any) -> Any:
        return await off_the_loop(lambda: step(*values)) if self._call else step(*values)


def _wrapped(tool: _Tool) -> Any:
    function = tool.function

    def call_plain(*args: Any, **kwargs: Any) -> Any:
        call = _Call(tool, args, kwargs)
        call.begin()
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            if replacement := call.raised(error):
                raise replacement from error
            raise
        return _awaited(call, lambda: result) if inspect.iscoroutine(result) else call.returned(result)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        call = _Call(tool, args, kwargs)
        await call.apart(call.begin)
        return await _awaited(call, lambda: function(*args, **kwargs))

    def call_generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        call = _Call(tool, args, kwargs)
        call.begin()
        try:
            result = yield from function(*args, **kwargs)
        except Exception as error:
            if replacement := call.raised(error):
                raise replacement from error
            raise
        return call.returned(result)

    async def call_async_generator(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        call = _Call(tool, args, kwargs)
        await call.apart(call.begin)
        try:
            async with aclosing(function(*args, **kwargs)) as items:
                async for item in items:
                    yield item
        except Exception as error:
            if replacement := await call.apart(call.raised, error):
                raise replacement from error
            raise
        await call.apart(call.returned, None)

    # Frameworks look at the kind of a function to decide how to call it.
    kinds = (
        (inspect.iscoroutinefunction, call_async),
        (inspect.isgeneratorfunction, call_generator),
        (inspect.isasyncgenfunction, call_async_generator),
    )
    matching = (each for is_kind, each in kinds if is_kind(function) or is_kind(type(function).__call__))
    wrapper: Any = functools.wraps(function)(next(matching, call_plain))
    if not hasattr(function, "__name__"):
        wrapper.__name__ = wrapper.__qualname__ = tool.name
    wrapper._hark_tool = tool
    return wrapper


async def _awaited(call: _Call, begin: Callable[[], Awaitable[Any]]) -> Any:
    try:
        result = await begin()
    except Exception as error:
        if replacement := await call.apart(call.raised, error):
            raise replacement from error
        raise
    return await call.apart(call.returned, result)


@functools.cache
def _warn_of_ambiguity(name: str) -> None:
    logger.warning(
        "%s was called in a thread that belongs to none of the open runs, so it is not recorded. "
        "Give that thread `run.tool(%s)`.",
        name,
        name,
    )
