"""Reads a call once, as a shell, SQL, HTTP or plain call."""

from dataclasses import dataclass, field
from functools import lru_cache

from hark.domain.runs import Call
from hark.learning.calls.arguments import spelling
from hark.learning.calls.commands import Command, Word
from hark.learning.calls.http import HttpCall, Request, url_argument
from hark.learning.calls.plain import PlainCall
from hark.learning.calls.reading import Activity, Reading
from hark.learning.calls.shell import ShellCall, script_argument
from hark.learning.calls.sql import SqlCall, sql_argument

__all__ = [
    "Activity",
    "Command",
    "HttpCall",
    "PlainCall",
    "Reading",
    "Request",
    "ShellCall",
    "SqlCall",
    "Word",
    "read_call",
]


@dataclass(frozen=True)
class _Hashable:
    identity: tuple[str, str, str | None]
    call: Call = field(compare=False)


def read_call(call: Call) -> Reading:
    """Equal calls share one reading, whose parts are worked out on first use."""
    return _read(_Hashable((call.tool, spelling(call.arguments), call.cwd), call))


@lru_cache(maxsize=512)
def _read(given: _Hashable) -> Reading:
    call = given.call
    if name := script_argument(call):
        return ShellCall(call, name)
    if name := sql_argument(call):
        return SqlCall(call, name)
    if name := url_argument(call):
        return HttpCall(call, name)
    return PlainCall(call)
