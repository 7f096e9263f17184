"""Places whose tool is a shell. Each copy has a `sandbox` process, which lasts from call to call."""

import json
import os
import socket
import subprocess
import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar

from benchmarks.trial.place import Json, Place, Result, Tool, TrialError

SOURCE = Path(__file__).resolve().parents[2]
PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
SOCKET = "socket"
_UNSHARE = ["unshare", "--map-root-user", "--net"]
_PROGRAMS = "bash curl git ip jq make pivot_root python3 timeout"


class ShellPlace(Place):
    tools = (
        Tool("Bash", "Runs a command in bash, starting in the project's folder.", {"command": "string"}),
    )
    project: ClassVar[str]

    @abstractmethod
    def build(self, home: Path) -> None:
        """Writes the files that the agent finds in its home."""

    def serve(self) -> None:
        """Starts, in threads, the services that the agent can reach but not read."""

    def call(self, copy: Path, tool: str, arguments: Json) -> Result:
        try:
            return _send(copy, arguments["command"])
        except (FileNotFoundError, ConnectionRefusedError):
            self._start(copy)
            return _send(copy, arguments["command"])

    def _start(self, copy: Path) -> None:
        if not (copy / "home").exists():
            self.build(copy / "home")
        name = type(self).__module__.rpartition(".")[2]
        module = [sys.executable, "-m", "benchmarks.trial.sandbox", name, str(int(self.changed))]
        with (copy / "log").open("w") as log:
            process = subprocess.Popen(
                [*_UNSHARE, *module],
                cwd=copy,
                env={"PATH": PATH, "PYTHONPATH": str(SOURCE)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        assert process.stdout
        with process.stdout:
            if not process.stdout.readline():
                raise TrialError(f"The sandbox did not start: {(copy / 'log').read_text().strip()}")


def write_files(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.lstrip("\n"))
        path.chmod(0o755 if text.lstrip().startswith("#!") else 0o644)


def missing_isolation() -> str | None:
    """Why commands cannot be confined on this machine, if so."""
    probe = f'for p in {_PROGRAMS}; do command -v $p >/dev/null || {{ echo "no $p" >&2; exit 1; }}; done'
    command = [*_UNSHARE, "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", probe]
    try:
        done = subprocess.run(command, env={"PATH": PATH}, capture_output=True, text=True)
    except OSError as error:
        return str(error)
    return (done.stderr.strip() or "unshare failed") if done.returncode else None


def stop(copy: Path) -> None:
    """Ends the copy's shell, services and background processes, if it has any."""
    with suppress(OSError), _connected(copy) as connection:
        connection.sendall(b"null\n")
        connection.recv(1)


def _send(copy: Path, command: str) -> Result:
    with _connected(copy) as connection, connection.makefile() as replies:
        connection.sendall(json.dumps(command).encode() + b"\n")
        if not (reply := replies.readline()):
            raise TrialError("The sandbox ended during the call. Make the call again.")
        return Result(**json.loads(reply))


@contextmanager
def _connected(copy: Path) -> Iterator[socket.socket]:
    # A socket's path may have only 107 bytes, so it is named by way of the open folder.
    folder = os.open(copy, os.O_RDONLY)
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(f"/proc/self/fd/{folder}/{SOCKET}")
            yield connection
    finally:
        os.close(folder)
