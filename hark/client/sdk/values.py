"""Reads any Python value or exception as JSON, without changing or consuming it."""

import dataclasses
import enum
import errno
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hark.domain.errors import ToolError
from hark.formats.sanitize import DEPTH

_MOST_VALUES = 5_000
_MOST_CHARACTERS = 2_000_000
_LEFT_OUT = "[left out]"
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
# Frameworks raise these to pause or redirect an agent. They say nothing about the call.
_SIGNALS = {"GraphBubbleUp", "CallDeferred", "ApprovalRequired", "SkipToolExecution", "DeadEnd"}
_CODE_ATTRIBUTES = ("sqlstate", "pgcode", "status_code", "code", "status")


@dataclass(frozen=True)
class Report:
    """What a call did, before it is redacted and bounded."""

    ok: bool
    output: object = ""
    error_code: object = None
    exit_code: object = None


def explain(error: Exception) -> str:
    """An exception as text for a model: its type, its message, and the advice that Hark attached to it."""
    notes = _attribute(error, "__notes__")
    return "\n\n".join([_headline(error), *map(_text, notes if isinstance(notes, list) else ())])


def is_failure(error: BaseException) -> bool:
    """Whether the call failed, as opposed to being cancelled, interrupted or deferred."""
    return isinstance(error, Exception) and _SIGNALS.isdisjoint(kind.__name__ for kind in type(error).__mro__)


def report_of_error(error: BaseException) -> Report:
    # A task group's own message says only how many errors it holds.
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ToolError):
        kind = "unavailable" if error.kind == "transient" else error.kind
        return Report(False, error.message, error.code or kind, error.exit_code)
    process = _report_of_process(error)
    if process and process.output:
        return dataclasses.replace(process, ok=False)
    cause = f"\nCaused by: {_headline(error.__cause__)}" if error.__cause__ else ""
    return Report(False, _headline(error) + cause, _code_of(error), process and process.exit_code)


def report_of_result(result: object) -> Report:
    return _report_of_process(result) or Report(True, result)


def plain(value: object) -> Any:
    return _Reader().read(value, DEPTH)


class _Reader:
    def __init__(self) -> None:
        self._values_left = _MOST_VALUES
        self._characters_left = _MOST_CHARACTERS
        self._within: set[int] = set()

    def read(self, value: object, depth: int) -> Any:
        self._values_left -= 1
        if id(value) in self._within:
            return "[circular]"
        self._within.add(id(value))
        try:
            return self._read(value, depth)
        except Exception:
            return f"<{type(value).__name__}>"
        finally:
            self._within.discard(id(value))

    def _read(self, value: Any, depth: int) -> Any:
        if isinstance(value, enum.Enum):
            return self.read(value.value, depth)
        if value is None or isinstance(value, bool | float):
            return value
        if isinstance(value, int):
            return int(value) if value.bit_length() < 1000 else f"<integer of {value.bit_length()} bits>"
        if isinstance(value, bytes | bytearray):
            value = _decoded(value)
        if isinstance(value, str):
            has_room = self._characters_left > 0 or len(value) < 200
            self._characters_left -= len(value)
            return value if has_room else _LEFT_OUT
        if depth == 0 or self._values_left < 0:
            return _LEFT_OUT
        if isinstance(value, list | tuple | set | frozenset):
            items = list(islice(value, self._values_left))
            if isinstance(value, set | frozenset):
                items.sort(key=_text)
            read = [self.read(item, depth - 1) for item in items]
            return read + [_LEFT_OUT] * (len(read) < len(value))
        if (fields := _fields_of(value)) is not None:
            pairs = list(islice(fields.items(), self._values_left))
            return {_text(name)[:1000]: self.read(item, depth - 1) for name, item in pairs}
        return self.read(_ADDRESS.sub("", str(value)), depth)


def _fields_of(value: Any) -> Mapping[Any, Any] | None:
    """A field that its class keeps out of `repr` is kept out of memory too."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if isinstance(fields := getattr(type(value), "model_fields", None), Mapping):
        return {name: getattr(value, name) for name, field in fields.items() if field.repr}
    return None


def _report_of_process(value: object) -> Report | None:
    """For `subprocess.CompletedProcess` and `CalledProcessError`."""
    if type(value).__module__ != "subprocess" or type(code := _attribute(value, "returncode")) is not int:
        return None
    streams = [_attribute(value, name) for name in ("stdout", "stderr")]
    texts = [_decoded(s) if isinstance(s, bytes) else s for s in streams if isinstance(s, str | bytes)]
    return Report(code == 0, "\n".join(filter(None, texts)), exit_code=code)


def _code_of(error: BaseException) -> object:
    response = _attribute(error, "response")
    if isinstance(response, dict):  # botocore
        return response.get("Error", {}).get("Code")
    if isinstance(error, OSError) and error.errno and error.errno in errno.errorcode:
        return errno.errorcode[error.errno]
    # SQLAlchemy wraps the driver's error, and its own `code` names a page of its manual.
    holder = _attribute(error, "orig") or error
    codes = [*(_attribute(holder, name) for name in _CODE_ATTRIBUTES), _attribute(response, "status_code")]
    return next((plain(c) for c in codes if isinstance(c, str | int) and not isinstance(c, bool)), None)


def _headline(error: BaseException) -> str:
    message = _text(error)
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def _decoded(content: bytes | bytearray) -> str:
    if b"\0" in content[:1000]:
        return f"<{len(content)} bytes>"
    return content.decode(errors="replace")


def _attribute(holder: object, name: str) -> object:
    with suppress(Exception):
        return getattr(holder, name)
    return None


def _text(value: object) -> str:
    with suppress(Exception):
        return str(value)
    return f"<{type(value).__name__}>"
