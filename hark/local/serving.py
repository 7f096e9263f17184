"""Runs the local server: announces it in HARK_HOME, does the upkeep, and stops cleanly."""

import fcntl
import json
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from hark import learning
from hark.discovery import running_servers, servers_folder
from hark.domain.runs import Call
from hark.local.instance import LocalInstance
from hark.local.server import LocalServer
from hark.local.sign_in import SignIn
from hark.redaction import redact

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 2


def serve(instance: LocalInstance, port: int, say: Callable[[str], None]) -> None:
    """Until the process is interrupted, or its home is deleted."""
    sign_in = SignIn(instance.key, say)
    _warm_up(instance)
    stopping = threading.Event()
    with LocalServer(instance.api, port, sign_in) as server, _announced(instance.home, server.url) as record:
        watch = partial(_watch, instance, server, record)
        every = instance.settings.upkeep_seconds
        for chore, seconds in ((watch, _WATCH_SECONDS), (instance.services.upkeep.run, every)):
            threading.Thread(target=_repeat, args=(chore, seconds, stopping), daemon=True).start()
        say(f"Hark is serving {server.url}")
        sign_in.offer(server.url)
        try:
            server.serve_forever()
        finally:
            stopping.set()


def stop_servers(home: Path, wait_seconds: float = 20) -> int:
    servers = running_servers(str(home))
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        for server in running_servers(str(home)):
            with suppress(ProcessLookupError):
                os.kill(server["pid"], signal_number)
        deadline = time.monotonic() + wait_seconds
        while running_servers(str(home)) and time.monotonic() < deadline:
            time.sleep(0.05)
    return len(servers)


def _watch(instance: LocalInstance, server: LocalServer, record: Path) -> None:
    if record.exists():
        instance.revive_postgres()
    else:
        # Without its record, no client and no `hark stop` could find it again.
        logger.warning("%s was deleted or moved, so the server stops.", instance.home)
        server.shutdown()


def _warm_up(instance: LocalInstance) -> None:
    """Load the model and the parsers now: a client gives its first request only two seconds."""
    instance.services.memory.index.vector("warm up")
    for arguments in ({"query": "SELECT 1 FROM t"}, {"command": "ls -l"}):
        learning.call_keys(Call("warm_up", arguments))


@contextmanager
def _announced(home: Path, url: str) -> Iterator[Path]:
    folder = Path(servers_folder(str(home)))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{os.getpid()}.json"
    with path.open("w") as record:
        json.dump({"url": url, "pid": os.getpid()}, record)
        record.flush()
        fcntl.flock(record, fcntl.LOCK_EX)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)


def _repeat(chore: Callable[[], object], seconds: float, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            chore()
        except Exception as error:
            logger.warning("%s", redact(f"{type(error).__name__}: {error}"))
        stopping.wait(max(0.1, seconds))
