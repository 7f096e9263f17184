"""What a Claude Code hook's process costs, as a multiple of `python -c "import json, http.client"`.

    python -m benchmarks.hook [--rounds N]

The server is a stand-in that answers at once, so the figures hold the request's client side and leave out
Hark's work on it. Each round runs every case once, and each figure is the ratio of two medians. Exits 1 if
a case takes over twice the baseline.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from compileall import compile_dir
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from uuid import uuid4

import hark

_LIMIT = 2.0
_BASELINE = [sys.executable, "-c", "import json, http.client"]
# What the installed `hark` script does.
_HOOK = [sys.executable, "-c", "from hark.cli import main; main()", "hook", "claude-code", "--block"]
_BASH = {"tool_name": "Bash", "tool_input": {"command": "pytest tests/test_cart.py -x"}}
_EDIT = {"file_path": "cart.py", "old_string": "total = 0\n" * 200, "new_string": "total = 1\n" * 200}
_TEST_LOG = "tests/test_cart.py::test_token_expiry PASSED https://ci.example/right/key\n" * 400
_CASES: dict[str, dict[str, Any]] = {
    "Prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "Make the cart's tests pass"},
    "Before a call": {"hook_event_name": "PreToolUse", **_BASH},
    "Successful edit": {"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": _EDIT},
    "Failure": {
        "hook_event_name": "PostToolUseFailure",
        **_BASH,
        "error": "Exit code 127\npytest: not found",
    },
    "Failure with a 30 kB log": {"hook_event_name": "PostToolUseFailure", **_BASH, "error": _TEST_LOG},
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


def _milliseconds(command: list[str], event: dict[str, Any], folder: Path, environ: dict[str, str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, input=json.dumps(event).encode(), cwd=folder, env=environ, check=True)
    return (time.perf_counter() - began) * 1000


def measure(rounds: int, folder: Path, url: str, *, bytecode: bool) -> dict[str, float]:
    """On a copy of the package in the working folder, compiled as an installer leaves it."""
    shutil.copytree(Path(hark.__file__).parent, folder / "hark", ignore=shutil.ignore_patterns("__pycache__"))
    if bytecode:
        compile_dir(folder / "hark", quiet=1)
    (folder / ".git").mkdir()
    (folder / "package-lock.json").write_text("x" * 500_000)
    environ = {name: value for name, value in os.environ.items() if not name.startswith("HARK_")}
    environ |= {"HARK_HOME": str(folder / "home"), "HARK_URL": url, "HARK_API_KEY": "stand-in"}
    environ["PYTHONDONTWRITEBYTECODE"] = "1"
    times: dict[str, list[float]] = {name: [] for name in ("Baseline", *_CASES)}
    for _ in range(rounds):
        turn = {"session_id": "benchmark", "prompt_id": str(uuid4()), "cwd": str(folder)}
        times["Baseline"].append(_milliseconds(_BASELINE, {}, folder, environ))
        for name, event in _CASES.items():
            times[name].append(_milliseconds(_HOOK, turn | event, folder, environ))
    return {name: statistics.median(taken) for name, taken in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time Claude Code's hooks against a bare Python process.")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--no-bytecode", action="store_true", help="Compile Hark's modules in each process.")
    options = parser.parse_args()
    with ThreadingHTTPServer(("127.0.0.1", 0), _Instant) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        medians = measure(options.rounds, Path(folder), url, bytecode=not options.no_bytecode)
        server.shutdown()
    if _Instant.served != options.rounds * len(_CASES):
        sys.exit(f"{_Instant.served} requests arrived, not one for each hook, so the figures mean nothing.")
    for name, median in medians.items():
        print(f"{name:26}{median:7.1f} ms {median / medians['Baseline']:6.2f}x")
    sys.exit(max(medians.values()) > _LIMIT * medians["Baseline"])


if __name__ == "__main__":
    main()
