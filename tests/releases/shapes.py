"""What no schema declares: the fields that `--json` prints and that MCP tools give, seen by using each."""

import json
import tempfile
from pathlib import Path

from hark.client.http import HttpTransport
from tests.support.commands import hark, hark_json, serving

_FAILING = {"command": "pytest tests"}
_STEPS = [
    {"tool": "bash", "arguments": _FAILING, "ok": False, "output": "bash: pytest: command not found"},
    {"tool": "bash", "arguments": {"command": "python3 -m pytest tests"}, "ok": True, "output": "3 passed"},
]
_SCOPE = {"skill": "testing", "workflow": "testing", "environment": "staging"}
_LOG_TASK = "Checkout is failing. What does the log say?"


def printed_shapes():
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o711)
        folder = Path(scratch) / "workflows" / "logs"
        folder.parent.mkdir()
        settings = {"HARK_HOME": f"{scratch}/home", "HARK_WORKFLOWS": str(folder.parent)}
        hark("workflow", "new", folder, **settings)
        with serving(**settings) as (_, url):
            key = hark("keys", "create", "--role", "admin", **settings).stdout.split()[0]
            server = HttpTransport(url, key, timeout=120)
            answers = [*_commands(Path(scratch), folder, server, settings), *_tools(server)]
        return {line for name, answer in answers for line in _shape(name, answer)}


def _commands(scratch, workflow, server, settings):
    def printed(command, *arguments):
        return f"hark {command} --json", hark_json(*command.split(), *arguments, check=False, **settings)

    file = scratch / "runs.jsonl"
    runs = [{"id": f"run-{n}", **_SCOPE, "task": "Run the tests", "steps": _STEPS} for n in range(3)]
    file.write_text("".join(json.dumps(run | {"outcome": "succeeded"}) + "\n" for run in runs))
    yield printed("import", file)
    yield printed("replay", file)
    yield (listed := printed("runs"))
    yield printed("show", listed[1][0]["id"])
    yield printed("lessons")
    server.request("POST", "/v1/holdout", {"scope": _SCOPE, "share": 0.5})
    yield printed("impact")
    for kind in ("lessons", "experiences"):
        first = server.request("GET", f"/v1/{kind}")["items"][0]
        yield printed("invalidate", first["id"], "--reason", "It is installed now")
    yield printed("investigate", workflow, _LOG_TASK)
    yield printed("workflow check", workflow)
    yield printed("workflow eval", workflow)
    yield printed("calibrate", "--dry-run")
    yield printed("reembed", "--dry-run")
    for command in ("workflow list", "keys list", "status", "doctor", "maintain", "verify", "demo"):
        yield printed(command)


def _tools(server):
    def call(tool, /, **arguments):
        params = {"name": tool, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return f"mcp {tool}", server.request("POST", "/mcp", message)["result"]["structuredContent"]

    for _ in range(2):
        yield (started := call("recall", task="Run the tests"))
        run = {"run_id": started[1]["run_id"]}
        yield call("check", **run, tool="bash", arguments=_FAILING)
        for step in _STEPS:
            yield call("record", **run, **step)
        yield call("finish", **run, outcome="succeeded")
    yield (note := call("note", text="Ask the data team first"))
    yield call("invalidate", id=note[1]["id"], reason="They have moved")
    yield call("investigate", workflow="logs", task=_LOG_TASK)


def _shape(place, value):
    yield f"{place}: {'number' if type(value) in (int, float) else type(value).__name__}"
    if isinstance(value, dict):
        for field, part in value.items():
            yield from _shape(f"{place}.{field}", part)
    elif isinstance(value, list):
        for item in value:
            yield from _shape(f"{place}[]", item)
