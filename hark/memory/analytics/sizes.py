"""Keeps a reply within what Lambda will send."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

from hark.domain import limits
from hark.domain.values import JsonObject, canonical
from hark.redaction import shorten

T = TypeVar("T")

_CALL_BYTES = 200_000
_SHOWN_CHARACTERS = 8_000


def reply_bytes(value: object) -> int:
    """A JSON body travels as a string inside the runtime's own JSON, which may escape all but ASCII."""
    return len(json.dumps(json.dumps(value, ensure_ascii=False, default=str)))


def within_reply(items: Iterable[T], most_bytes: int = limits.PAGE_BYTES) -> list[T]:
    """As many of the first items as fit, and at least one, so that paging moves on."""
    kept: list[T] = []
    for item in items:
        most_bytes -= reply_bytes(item)
        if kept and most_bytes < 0:
            break
        kept.append(item)
    return kept


def abridged(call: JsonObject) -> dict[str, Any]:
    """For a call that is quoted. Its step has it whole."""
    if reply_bytes(call) <= _CALL_BYTES:
        return dict(call)
    return {**call, "arguments": {"abridged": shorten(canonical(call["arguments"]), _SHOWN_CHARACTERS)}}
