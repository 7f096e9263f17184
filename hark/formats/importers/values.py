"""Reads a record's fields, any of which may hold any JSON value."""

import ast
import json
import math
import warnings
from typing import Any

from hark.domain.values import JsonObject


class BadRecord(ValueError):
    """A record of a known format that cannot be used. The message says what is wrong with it."""


def object_in(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def name_in(record: JsonObject, *fields: str) -> str | None:
    """The first of these fields that holds a name or a number."""
    for field in fields:
        value = record.get(field)
        if isinstance(value, str | int) and not isinstance(value, bool) and str(value).strip():
            return str(value)
    return None


def first_in(record: JsonObject, *fields: str) -> Any:
    return next((record[field] for field in fields if record.get(field) is not None), None)


def text_of(content: object) -> str:
    """The text of a string, of a list of content blocks, or of any other JSON value."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(map(_is_block, content)):
        return "\n".join(filter(None, map(_block_text, content)))
    return json.dumps(content, ensure_ascii=False, default=str)


def _is_block(value: object) -> bool:
    kind = object_in(value).get("type")
    return isinstance(kind, str) and any(
        word in kind for word in ("text", "image", "audio", "file", "document", "tool", "thinking", "refusal")
    )


def _block_text(block: JsonObject) -> str:
    text = block.get("text", block.get("content") if block["type"] == "text" else None)
    return text if isinstance(text, str) else ""


def arguments_of(value: object) -> JsonObject:
    """Arguments come as an object, as its JSON or Python spelling, or as whatever a model made up."""
    if value is None or value == "":
        return {}
    parsed = structure_in(value) if isinstance(value, str) else value
    return parsed if isinstance(parsed, dict) else {"input": value}


def structure_in(text: str) -> Any:
    """The object or list that a text spells, else None."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    if len(text) > 100_000:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(text.strip())))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def number_of(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def exit_code_of(value: object) -> int | None:
    number = number_of(value)
    return int(number) if number is not None and abs(number) < 2**31 else None
