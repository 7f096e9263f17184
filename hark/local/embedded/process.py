"""Finding, starting and stopping a cluster's server. Callers that change anything hold the control lock."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from hark.domain.errors import SetupError
from hark.local.embedded.accounts import Account
from hark.local.embedded.cluster import ENVIRONMENT, Cluster
from hark.local.embedded.locks import opened, try_lock

_START_SECONDS = 180
_STOP_SECONDS = 60
_PORT_ATTEMPTS = 3
# Below those that the system hands to any program, so that none takes ours while the server is stopped.
_PORTS = range(20_000, 32_000)
_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    # No socket file, whose path could be at most about 100 bytes long.
    "unix_socket_directories": "",
    "fsync": "on",
    "max_connections": "200",
    "shared_preload_libraries": "pg_stat_statements",
    "jit": "off",
    "log_checkpoints": "off",
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
}


@dataclass(frozen=True)
class PostgresStatus:
    pid: int
    port: int
    data: Path


def find_server(cluster: Cluster) -> PostgresStatus | None:
    """The pid file alone proves nothing: it outlives a crash, and its number may be another program's."""
    lines = _pid_file(cluster)
    with suppress(IndexError, ValueError, psutil.Error):
        if _serves(psutil.Process(int(lines[0])), cluster):
            return PostgresStatus(int(lines[0]), int(lines[3]), cluster.data)
    return None


def is_ready(cluster: Cluster) -> bool:
    return _pid_file(cluster)[7:8] == ["ready"]


def _pid_file(cluster: Cluster) -> list[str]:
    try:
        text = (cluster.data / "postmaster.pid").read_text(errors="replace")
    except FileNotFoundError:
        return []
    return [line.strip() for line in text.split("\n")]


def _serves(process: psutil.Process, cluster: Cluster) -> bool:
    try:
        if not process.name().startswith("postgres") or process.status() == psutil.STATUS_ZOMBIE:
            return False
        try:
            return cluster.data.samefile(process.cwd())
        except psutil.AccessDenied:
            # Root in a container may not look into another account's process.
            return str(cluster.data) in process.cmdline()
    except (psutil.Error, OSError):
        return False


def start_server(cluster: Cluster, programs: Path, account: Account) -> PostgresStatus:
    for _ in range(_PORT_ATTEMPTS):
        stop_server(cluster)
        keeper = _launch(cluster, programs, account, _choose_port(cluster))
        deadline = time.monotonic() + _START_SECONDS
        while keeper.poll() is None and time.monotonic() < deadline:
            if is_ready(cluster) and (status := find_server(cluster)):
                (cluster.control / "port").write_text(str(status.port))
                threading.Thread(target=keeper.wait, daemon=True).start()
                return status
            time.sleep(0.01)
        said = cluster.log.read_text(errors="replace").strip()
        # Another program can take the port between the choice and the start.
        if "could not bind" not in said:
            break
    raise SetupError(f"Postgres did not start. The end of its log, {cluster.log}, says why: {said[-600:]}")


def _choose_port(cluster: Cluster) -> int:
    """The last port when it is free, so that URLs handed out earlier keep working."""
    with suppress(OSError, ValueError, OverflowError):
        if _is_free(last := int((cluster.control / "port").read_text())):
            return last
    return free_port()


def free_port() -> int:
    for port in random.SystemRandom().sample(_PORTS, 100):
        if _is_free(port):
            return port
    raise SetupError(f"Postgres found no free port on 127.0.0.1 from {_PORTS[0]} to {_PORTS[-1]}.")


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def _launch(cluster: Cluster, programs: Path, account: Account, port: int) -> "subprocess.Popen[bytes]":
    settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
    server = [str(programs / "postgres"), "-D", str(cluster.data), "-p", str(port), *settings]
    keeper = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
    options = json.dumps({**account.process_options, "env": ENVIRONMENT})
    with opened(cluster.server_lock) as lock:
        if not try_lock(lock, _STOP_SECONDS):
            raise _still_running(cluster)
        (cluster.data / "postmaster.pid").unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            cluster.log.replace(cluster.log.with_suffix(".previous.log"))
        with open(cluster.log, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            return subprocess.Popen(
                [*keeper, str(cluster.users_lock), str(lock), options, *server],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                pass_fds=[lock],
                # One command's Ctrl-C must not reach a server that others are using.
                start_new_session=True,
            )


def stop_server(cluster: Cluster) -> bool:
    """Return once no process of the server is left. True if it was running."""
    status = find_server(cluster)
    with opened(cluster.server_lock) as lock:
        if status:
            with suppress(ProcessLookupError):
                os.kill(status.pid, signal.SIGINT)
        if not try_lock(lock, _STOP_SECONDS if status else 1):
            # A busy backend outlives a killed postmaster. SIGQUIT is Postgres's own immediate shutdown.
            for process in psutil.process_iter():
                if _serves(process, cluster):
                    with suppress(psutil.Error):
                        process.send_signal(signal.SIGQUIT)
            if not try_lock(lock, _STOP_SECONDS):
                raise _still_running(cluster)
    return status is not None


def _still_running(cluster: Cluster) -> SetupError:
    return SetupError(
        f"A Postgres that Hark cannot stop is using {cluster.data}, perhaps from another container. "
        "Stop it there, or set HARK_HOME to another folder."
    )
