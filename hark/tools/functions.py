"""A typed Python function as a tool."""

import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from hark.domain.errors import BadInput, ToolError
from hark.domain.values import JsonObject
from hark.domain.workflows import ToolSpec
from hark.tools.toolbox import Tool

# What every model provider accepts.
TOOL_NAME = r"^[A-Za-z_][A-Za-z0-9_-]{0,63}$"


def function_tool(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    description: str | None = None,
    writes: bool = False,
) -> Tool:
    name = name or getattr(function, "__name__", "")
    if not callable(function) or not re.fullmatch(TOOL_NAME, name):
        raise BadInput(
            f"A {type(function).__name__} named {name!r} cannot be a tool. Use a function made with def."
        )
    description = description or inspect.getdoc(function)
    if not description:
        raise BadInput(f"The tool {name} has no description. Give the function a docstring.")
    model = _arguments_model(name, function)

    def run(arguments: JsonObject, seconds: float) -> Any:
        try:
            parsed = model.model_validate(dict(arguments))
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError(
                f"Invalid arguments. {faults}", kind="invalid", code="invalid_arguments"
            ) from None
        value = function(
            **{str(field.alias): getattr(parsed, key) for key, field in model.model_fields.items()}
        )
        if inspect.iscoroutine(value):
            import asyncio

            return asyncio.run(value)
        return value

    schema = model.model_json_schema()
    return Tool(ToolSpec(name, description, _plain(schema, schema.pop("$defs", {}), name), writes), run)


def _arguments_model(name: str, function: Callable[..., Any]) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise BadInput(f"The tool {name} takes {parameter}. Give it named parameters only.")
        if parameter.name not in hints:
            raise BadInput(f"The parameter {parameter.name} of the tool {name} has no type. Annotate it.")
        hint = hints[parameter.name]
        notes = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
        described = [Field(description=note) for note in notes if isinstance(note, str)]
        # Aliased, so that a parameter may be called "schema" or "json".
        fields[f"p{position}"] = (
            Annotated[hint, *described, Field(alias=parameter.name)],
            ... if parameter.default is parameter.empty else parameter.default,
        )
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)


def _plain(schema: Any, definitions: JsonObject, tool: str, within: tuple[str, ...] = ()) -> Any:
    """Without titles, which cost tokens, and references, which some providers refuse."""
    if isinstance(schema, list):
        return [_plain(item, definitions, tool, within) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(reference := schema.get("$ref"), str):
        name = reference.rpartition("/")[2]
        if name in within:
            raise BadInput(f"The tool {tool} takes {name}, which contains itself. Use a flat type.")
        rest = {key: value for key, value in schema.items() if key != "$ref"}
        return _plain({**definitions[name], **rest}, definitions, tool, (*within, name))
    plain = {key: value for key, value in schema.items() if key != "title"}
    for key in ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties"):
        if key in plain:
            plain[key] = _plain(plain[key], definitions, tool, within)
    if "properties" in plain:
        fields = plain["properties"].items()
        plain["properties"] = {name: _plain(field, definitions, tool, within) for name, field in fields}
    return plain
