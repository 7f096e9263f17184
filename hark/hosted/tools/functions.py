"""A typed Python function as a tool."""

import inspect
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import Field

from hark.domain.errors import BadInput
from hark.domain.values import JsonObject
from hark.domain.workflows import ToolSpec
from hark.hosted.tools.arguments import Signature
from hark.hosted.tools.tables import TOOL_NAME
from hark.hosted.tools.toolbox import Tool


def function_tool(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    description: str | None = None,
    writes: bool = False,
) -> Tool:
    name = name or str(getattr(function, "__name__", ""))
    if not callable(function) or not re.fullmatch(TOOL_NAME, name):
        raise BadInput(
            f"A {type(function).__name__} named {name!r} cannot be a tool. Use a function made with def."
        )
    description = description or inspect.getdoc(function)
    if not description:
        raise BadInput(f"The tool {name} has no description. Give the function a docstring.")
    signature = Signature(name, dict(_parameters(name, function)))

    def run(arguments: JsonObject, seconds: float) -> Any:
        value = function(**signature.parse(arguments))
        if inspect.iscoroutine(value):
            import asyncio

            return asyncio.run(value)
        return value

    return Tool(ToolSpec(name, description, signature.schema, writes), run)


def _parameters(tool: str, function: Callable[..., Any]) -> Iterator[tuple[str, tuple[Any, Any]]]:
    hints = get_type_hints(function, include_extras=True)
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise BadInput(f"The tool {tool} takes {parameter}. Give it named parameters only.")
        if name not in hints:
            raise BadInput(f"The parameter {name} of the tool {tool} has no type. Annotate it.")
        hint = hints[name]
        for note in get_args(hint)[1:] if get_origin(hint) is Annotated else ():
            if isinstance(note, str):
                hint = Annotated[hint, Field(description=note)]
        yield name, (hint, ... if parameter.default is parameter.empty else parameter.default)
