"""What every format's reader has in common."""

import ast
import json
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Outcome, Scope
from hark.domain.values import JsonObject, digest

DEFAULT_SCOPE = Scope(skill="agent", workflow="imported", environment="default")


class BadRecord(ValueError):
    """A record of a known format that cannot be used. The message says what is wrong with it."""


class Reader:
    """Turns one file's records of one format into runs."""

    def __init__(self, source: str, on_problem: Callable[[str], None]) -> None:
        self.source = source
        # For a fault that costs only a part of the record.
        self.on_problem = on_problem

    def recognises(self, record: JsonObject) -> bool:
        raise NotImplementedError

    def read(self, record: JsonObject) -> Iterable[RecordedRun]:
        """The runs that this record completes."""
        raise NotImplementedError

    def end_of_array(self) -> Iterable[RecordedRun]:
        return ()

    def end_of_file(self) -> Iterable[RecordedRun]:
        return ()


def in_sequence(steps: Iterable[RecordedStep]) -> Sequence[RecordedStep]:
    """Name each step by all that led up to it, for sources whose own ids are absent or repeat."""
    named = []
    name = ""
    for step in steps:
        name = digest(name, step.id, step.call.to_json(), step.result.ok, step.result.output)[:20]
        named.append(replace(step, id=name))
    return named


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


def scope_in(record: JsonObject, default: Scope = DEFAULT_SCOPE) -> Scope:
    names = {**record, **object_in(record.get("scope"))}
    return Scope(
        name_in(names, "skill") or default.skill,
        name_in(names, "workflow") or default.workflow,
        name_in(names, "environment") or default.environment,
    )


def outcome_in(record: JsonObject) -> Outcome:
    stated = str(record.get("outcome")).strip().lower()
    return Outcome(stated) if stated in set(Outcome) else Outcome.UNKNOWN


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


def time_of(value: object) -> datetime | None:
    """ISO 8601 (UTC unless it says otherwise), or seconds, milli-, micro- or nanoseconds since 1970."""
    try:
        if (number := number_of(value)) is not None:
            while number > 1e11:
                number /= 1000
            return datetime.fromtimestamp(number, UTC) if number > 0 else None
        moment = datetime.fromisoformat(str(value).strip())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        return moment if moment.year >= 1970 else None
    except (ValueError, OverflowError, OSError):
        return None
