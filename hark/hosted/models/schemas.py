"""Tool names and schemas in the form that every provider accepts."""

import re
from collections.abc import Mapping
from typing import Any

from hark.domain.values import JsonObject, digest

_SCHEMA_MAPS = {"properties", "patternProperties"}
_LITERALS = {"const", "enum", "default", "examples"}
_DROPPED = {"$defs", "definitions", "$schema", "$id", "title"}


def portable_name(name: str) -> str:
    """Up to 64 letters, digits and _, a letter first. Bedrock takes a hyphen, but Nova cannot write one."""
    if re.fullmatch(r"[a-zA-Z][a-zA-Z0-9_]{0,63}", name):
        return name
    plain = re.sub(r"[^a-zA-Z0-9_]", "_", name)[:50]
    return f"{'' if plain[:1].isalpha() else 't_'}{plain}_{digest(name)[:6]}"


def portable_schema(schema: JsonObject) -> dict[str, Any]:
    """An object schema that stands alone, so that it can be nested in another or lose its top level."""
    return {"properties": {}, **_inlined(schema, schema, ()), "type": "object"}


def _inlined(node: Any, root: JsonObject, within: tuple[str, ...]) -> Any:
    if isinstance(node, (list, tuple)):
        return [_inlined(item, root, within) for item in node]
    if not isinstance(node, Mapping):
        return node
    result: dict[str, Any] = {}
    for keyword, value in node.items():
        if keyword == "$ref":
            # A recursive type becomes "anything"; the runtime still validates against the original.
            target = {} if value in within else _inlined(_resolve(value, root), root, (*within, value))
            result = {**target, **result}
        elif keyword in _SCHEMA_MAPS:
            result[keyword] = {name: _inlined(item, root, within) for name, item in value.items()}
        elif keyword not in _DROPPED:
            result[keyword] = value if keyword in _LITERALS else _inlined(value, root, within)
    return result


def _resolve(reference: str, root: JsonObject) -> JsonObject:
    node: Any = root if reference.startswith("#/") else {}
    for part in reference.split("/")[1:]:
        node = node.get(part.replace("~1", "/").replace("~0", "~")) if isinstance(node, Mapping) else None
    return node if isinstance(node, Mapping) else {}
