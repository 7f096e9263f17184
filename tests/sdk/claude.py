"""Sends events as Claude Code does."""

import io
import json
import subprocess
from contextlib import redirect_stdout
from unittest import mock
from uuid import uuid4

from hark.client import hooks
from hark.formats import client_ids

NOT_FOUND = "Exit code 127\n/bin/bash: line 1: unitrun: command not found"
WRONG, RIGHT = "unitrun tests/test_cart.py", "bin/test tests/test_cart.py"


def in_process(*options, client="claude-code"):
    def hook(_name, payload):
        with (
            mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(payload))),
            redirect_stdout(io.StringIO()) as out,
        ):
            assert hooks.main(list(options), client) == 0
        return out.getvalue()

    return hook


def from_settings(path, **environ):
    """Runs the commands that the settings name, in a shell, as Claude Code does."""

    def hook(name, payload):
        groups = json.loads(path.read_text())["hooks"].get(name, [])
        said = ""
        for command in (hook["command"] for group in groups for hook in group["hooks"]):
            done = subprocess.run(["/bin/sh", "-c", command], input=payload, capture_output=True, **environ)
            assert (done.returncode, done.stderr) == (0, b"")
            said += done.stdout.decode()
        return said

    return hook


class Claude:
    def __init__(self, cwd, hook, prompt_ids=True):
        self.common = {"session_id": str(uuid4()), "cwd": str(cwd), "transcript_path": "/dev/null"}
        self.hook, self.prompt_ids = hook, prompt_ids

    @property
    def run_id(self):
        return client_ids.run_id("claude-code", self.common["session_id"], self.common["prompt_id"])

    def event(self, name, **fields):
        said = self.hook(name, json.dumps({**self.common, "hook_event_name": name, **fields}).encode())
        if not said:
            return None
        output = json.loads(said)["hookSpecificOutput"]
        assert output["hookEventName"] == name
        assert output.get("permissionDecision") in (None, "deny")
        return output

    def prompt(self, text="Make the cart's tests pass"):
        if self.prompt_ids:
            self.common["prompt_id"] = str(uuid4())
        return self.event("UserPromptSubmit", prompt=text)

    def before(self, command, **fields):
        return self._bash("PreToolUse", command, fields)

    def works(self, command, **fields):
        return self._bash("PostToolUse", command, {"tool_response": {"stdout": "3 passed"}} | fields)

    def fails(self, command, error=NOT_FOUND, **fields):
        return self._bash("PostToolUseFailure", command, {"error": error} | fields)

    def stop(self, **fields):
        assert self.event("Stop", stop_hook_active=False, **fields) is None

    def teach(self, runs=1):
        """In a session of its own, since a conversation is told nothing twice."""
        for _ in range(runs):
            said = [self.prompt(), self.fails(WRONG), self.works(RIGHT)]
            self.stop()
        self.common["session_id"] = str(uuid4())
        return said

    def _bash(self, name, command, fields):
        call = {
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "tool_use_id": f"toolu_{uuid4().hex}",
        }
        return self.event(name, **call | fields)
