"""Starts the local server in the background, one at a time.

The server inherits a lock on `start.lock` and holds it for life. So a lock that is held while no server is
announced means one that is starting, and a lock that is free means one that has ended.
"""

import fcntl
import os
import sys
import time
from contextlib import suppress

from hark.discovery import has_server, private_file, running_servers
from hark.domain.errors import SetupError, Unavailable

# ruff: noqa: PTH100, PTH103, PTH108, PTH110, PTH111, PTH116, PTH118, PTH123

# Keeps a server that cannot start from being launched before every tool call.
_RESTART_SECONDS = 60
_PARTING_SECONDS = 3


def log_path(home: str) -> str:
    return os.path.join(home, "server.log")


def may_start() -> bool:
    is_off = os.environ.get("HARK_AUTOSTART", "").strip().lower() in ("0", "false", "no", "off")
    return has_server() and not is_off


def is_stopped(home: str) -> bool:
    return os.path.exists(_stop_path(home))


def runs_in_background(home: str) -> bool:
    return _launched(home) is not None


def is_starting(home: str) -> bool:
    return runs_in_background(home) and not running_servers(home)


def note_stop(home: str) -> None:
    """For `hark stop`: keep hooks from undoing it, and end a server that has yet to announce itself."""
    import signal

    with suppress(OSError):
        open(_stop_path(home), "w").close()
    with suppress(OSError, ValueError):
        if is_starting(home):
            os.kill(int(_launched(home) or ""), signal.SIGTERM)
            deadline = time.monotonic() + 20
            while is_starting(home) and time.monotonic() < deadline:
                time.sleep(0.05)


def forget_stop(home: str) -> None:
    with suppress(OSError):
        os.unlink(_stop_path(home))


def revive_server(home: str) -> None:
    """Start it unasked, unless somebody stopped it or it was launched a moment ago. Does not wait."""
    with suppress(OSError):
        if 0 <= time.time() - os.stat(_lock_path(home)).st_mtime < _RESTART_SECONDS:
            return
    if may_start() and not is_stopped(home) and not running_servers(home):
        start_server(home)


def start_server(home: str) -> bool:
    """Does not wait. False if there is one already, which may be starting or shutting down."""
    forget_stop(home)
    try:
        os.makedirs(home, exist_ok=True)
        with open(_lock_path(home), "a", opener=private_file) as lock:
            if not _take(lock.fileno(), home) or running_servers(home):
                return False
            lock.truncate(0)
            os.utime(lock.fileno())
            lock.write(str(_spawn(home, lock.fileno())))
            return True
    except OSError as error:
        raise SetupError(
            f"Cannot start the local server in {home}: {error.strerror}. "
            "Set HARK_HOME to a folder of yours, or HARK_URL to a server."
        ) from error


def ensure_server(home: str, seconds: float) -> None:
    if not start_server(home):
        # What holds the lock may be the last moments of a server that was just stopped.
        deadline = time.monotonic() + min(seconds, _PARTING_SECONDS)
        while is_starting(home) and time.monotonic() < deadline:
            time.sleep(0.05)
        start_server(home)
    await_server(home, seconds)


def await_server(home: str, seconds: float) -> None:
    """Wait until `seconds` after its launch, so that a start that hangs delays only the first to come."""
    while is_starting(home):
        if not -1 < time.time() - os.stat(_lock_path(home)).st_mtime < seconds:
            raise Unavailable(f"The local server is still starting. Its log is {log_path(home)}.")
        time.sleep(0.05)
    if not running_servers(home):
        with open(log_path(home), errors="replace") as log:
            last_words = log.read().strip().rpartition("\n")[2][:500]
        raise SetupError(f"The local server did not start. {log_path(home)} ends: {last_words}")


def _spawn(home: str, lock: int) -> int:
    import subprocess
    import threading

    folders = [folder for folder in os.environ.get("HARK_WORKFLOWS", "").split(os.pathsep) if folder]
    workflows = os.pathsep.join(os.path.abspath(os.path.expanduser(folder)) for folder in folders)
    # Private, as it holds the console's sign-in link.
    with open(log_path(home), "w", opener=private_file) as log:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "hark", "serve", "--port", "0"],
            env={**os.environ, "HARK_HOME": home, "HARK_WORKFLOWS": workflows},
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock],
            start_new_session=True,
        )
    threading.Thread(target=server.wait, daemon=True).start()
    return server.pid


def _take(lock: int, home: str) -> bool:
    """False when a server has it. Somebody who is only looking holds it shared, and for an instant."""
    for _ in range(100):
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if _launched(home) is not None:
            break
        time.sleep(0.001)
    return False


def _launched(home: str) -> str | None:
    """The process id of the background server, while it lives."""
    with suppress(OSError), open(_lock_path(home)) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return lock.read()
    return None


def _lock_path(home: str) -> str:
    return os.path.join(home, "start.lock")


def _stop_path(home: str) -> str:
    return os.path.join(home, "stopped")
