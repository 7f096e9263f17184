"""A call in one line, for briefs and the command line."""

import json

from hark.domain.runs import Call
from hark.learning.calls import ShellCall, SqlCall, read_call
from hark.learning.calls.arguments import spelling


def describe_call(call: Call, limit: int = 160) -> str:
    reading = read_call(call)
    if isinstance(reading, ShellCall | SqlCall):
        line = f"{call.tool}: {reading.text}"
    else:
        line = f"{call.tool} {_json(call)}" if call.arguments else call.tool
    line = " ".join(line[: 8 * limit].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _json(call: Call) -> str:
    try:
        return json.dumps(call.arguments, ensure_ascii=False, sort_keys=True, default=str)
    except RecursionError:
        return spelling(call.arguments)
