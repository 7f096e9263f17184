"""What Claude Code's hooks cost, as a multiple of the same hooks in release 0ea5e2b.

    python -m benchmarks.hook [--rounds N]

The server is a stand-in that answers at once, so the figures hold the request's client side and leave out
Hark's work on it. Each round runs every case once in each version, through the commands that its
`hark connect` installed, and each figure is the ratio of two medians of processor time. Exits 1 if a tool
call costs more than in the release. It needs the git history.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from uuid import uuid4

from benchmarks.speed.versions import both_versions, environ_of

_BASH = {"tool_name": "Bash", "tool_input": {"command": "pytest tests/test_cart.py -x"}}
_EDIT = {"file_path": "cart.py", "old_string": "total = 0\n" * 200, "new_string": "total = 1\n" * 200}
_TEST_LOG = "tests/test_cart.py::test_token_expiry PASSED https://ci.example/right/key\n" * 400
_FAILURE = {"hook_event_name": "PostToolUseFailure", **_BASH}
_SUCCESS = {"hook_event_name": "PostToolUse", **_BASH}
_CASES: dict[str, dict[str, Any]] = {
    "Prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "Make the cart's tests pass"},
    "Before a call": {"hook_event_name": "PreToolUse", **_BASH},
    "Successful edit": {**_SUCCESS, "tool_name": "Edit", "tool_input": _EDIT},
    "Successful command": {**_SUCCESS, "tool_response": {"stdout": "3 passed, no errors"}},
    "Complaint behind a pipe": {
        **_SUCCESS,
        "tool_input": {"command": "yarn build 2>&1 | tail"},
        "tool_response": {"stdout": "Reading the workspace\nNo package found with that name"},
    },
    "Success with a 30 kB log": {**_SUCCESS, "tool_response": {"stdout": _TEST_LOG}},
    "Failure": {**_FAILURE, "error": "Exit code 127\npytest: not found"},
    "Failure with a 30 kB log": {**_FAILURE, "error": f"Exit code 1\n{_TEST_LOG}"},
    "Stop": {"hook_event_name": "Stop"},
}


class _Instant(BaseHTTPRequestHandler):
    served = 0

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        _Instant.served += 1
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"brief": "", "verdict": "go", "fingerprint": null, "experience_id": ""}')

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Connected:
    """A project that one version has connected."""

    def __init__(self, folder: Path, url: str) -> None:
        self.project = folder / "project"
        (self.project / ".git").mkdir(parents=True)
        (self.project / "package-lock.json").write_text("x" * 500_000)
        program = folder / "bin" / "hark"
        program.parent.mkdir()
        program.write_text(f"#!{sys.executable}\nfrom hark.cli import main\nmain()\n")
        program.chmod(0o755)
        self.environ = environ_of(
            folder, HARK_HOME=str(folder / "home"), HARK_URL=url, HARK_API_KEY="stand-in"
        )
        self._run([str(program), "connect", "claude-code", "--block"], {})
        self.hooks = json.loads((self.project / ".claude" / "settings.json").read_text())["hooks"]

    def milliseconds(self, event: dict[str, Any]) -> float:
        """A call's result is also reported with its batch."""
        events = [event]
        if event["hook_event_name"].startswith("PostToolUse"):
            call = event | {"tool_response": event.get("error") or str(event.get("tool_response"))}
            events.append({"hook_event_name": "PostToolBatch", "tool_calls": [call]})
        before = _children_seconds()
        for each in events:
            for group in self.hooks.get(each["hook_event_name"], []):
                self._run(["/bin/sh", "-c", group["hooks"][0]["command"]], each | {"cwd": str(self.project)})
        return (_children_seconds() - before) * 1000

    def _run(self, command: list[str], event: dict[str, Any]) -> None:
        given = json.dumps(event).encode()
        subprocess.run(
            command, input=given, cwd=self.project, env=self.environ, check=True, capture_output=True
        )


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(rounds: int, folder: Path, url: str) -> dict[str, list[float]]:
    """The median milliseconds of each case: in the release, and now."""
    versions = [_Connected(version, url) for version in both_versions(folder).values()]
    times: dict[str, list[list[float]]] = {name: [] for name in _CASES}
    for _ in range(rounds):
        turn = {"session_id": "benchmark", "prompt_id": str(uuid4())}
        for name, event in _CASES.items():
            call = turn | event | {"tool_use_id": str(uuid4())}
            times[name].append([version.milliseconds(call) for version in versions])
    return {
        name: [statistics.median(each) for each in zip(*pairs, strict=True)] for name, pairs in times.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Time Claude Code's hooks against the release's.")
    parser.add_argument("--rounds", type=int, default=40)
    rounds = parser.parse_args().rounds
    with ThreadingHTTPServer(("127.0.0.1", 0), _Instant) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        medians = measure(rounds, Path(folder), f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    if _Instant.served != 2 * rounds * len(_CASES):
        sys.exit(f"{_Instant.served} requests arrived, not one for each hook, so the figures mean nothing.")
    for name, (release, now) in medians.items():
        print(f"{name:26}{release:7.1f} ms {now:7.1f} ms {now / release:6.2f}x")
    sys.exit(any(now > release for name, (release, now) in medians.items() if "tool_name" in _CASES[name]))


if __name__ == "__main__":
    main()
