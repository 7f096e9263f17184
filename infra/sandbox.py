"""Runs a built package as Lambda does, for the tests and the cold-start benchmark.

AWS's own runtime client polls a Runtime API on loopback. Between invocations the process is stopped, and
at the deadline it is killed.
"""

import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from uuid import uuid4

from infra.toolchain import PYTHON_VERSION, cached, lambda_python, run


class Crashed(Exception):
    """The handler raised, or the process ended or ran out of time."""


def runtime_client() -> Path:
    def install(folder: Path) -> None:
        pip = (sys.executable, "-m", "pip", "--python", lambda_python())
        run("install awslambdaric", *pip, "install", "--target", folder, "awslambdaric>=4,<5")

    return cached(f"awslambdaric-{PYTHON_VERSION}", install)


class Sandbox(ThreadingHTTPServer):
    """One execution environment."""

    def __init__(self, package: Path, handler: str, environment: Mapping[str, str]) -> None:
        super().__init__(("127.0.0.1", 0), _RuntimeApi)
        self.events: queue.Queue[tuple[dict[str, str], bytes] | None] = queue.Queue()
        self.results: queue.Queue[tuple[bool, Any]] = queue.Queue()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the server)
        python, client = lambda_python(), runtime_client()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        self.started_at = time.perf_counter()
        self.process = subprocess.Popen(
            # Without site-packages, so that only the package's own libraries can be imported.
            [python, "-S", "-B", "-m", "awslambdaric", handler],
            cwd=package,
            env={
                "PATH": "/usr/local/bin:/usr/bin:/bin",
                "LANG": "C.UTF-8",
                "PYTHONPATH": str(client),
                "LAMBDA_TASK_ROOT": str(package),
                "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{self.server_port}",
                **environment,
            },
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
        )
        self._watcher = threading.Thread(target=self._await_exit, daemon=True)
        self._watcher.start()

    @property
    def output(self) -> str:
        """What would have gone to CloudWatch."""
        return os.pread(self._log.fileno(), os.fstat(self._log.fileno()).st_size, 0).decode()

    def invoke(self, event: object, seconds: float = 300, request_id: str = "", trace: str = "") -> Any:
        headers = {
            "Lambda-Runtime-Aws-Request-Id": request_id or str(uuid4()),
            "Lambda-Runtime-Deadline-Ms": str(round((time.time() + seconds) * 1000)),
            "Lambda-Runtime-Trace-Id": trace or "Root=1",
        }
        self.events.put((headers, json.dumps(event).encode()))
        self.process.send_signal(signal.SIGCONT)
        try:
            succeeded, result = self.results.get(timeout=seconds)
        except queue.Empty:
            self.kill()
            raise Crashed({"errorMessage": f"Task timed out after {seconds} seconds"}) from None
        self.process.send_signal(signal.SIGSTOP)
        if not succeeded:
            raise Crashed(result)
        return result

    def kill(self) -> None:
        self.process.kill()
        self._watcher.join()

    def server_close(self) -> None:
        self.kill()
        self.events.put(None)
        self.shutdown()
        self._log.close()
        super().server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """A killed process leaves its request unfinished."""

    def _await_exit(self) -> None:
        self.process.wait()
        self.results.put((False, {"errorMessage": f"Runtime exited: {self.output[-1000:]}"}))


class _RuntimeApi(BaseHTTPRequestHandler):
    server: Sandbox
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if invocation := self.server.events.get():
            self._send(200, *invocation)

    def do_POST(self) -> None:
        result = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(202, {}, b"{}")
        self.server.results.put((self.path.endswith("/response"), result))

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        with suppress(OSError):
            self.send_response_only(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
