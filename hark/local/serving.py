"""Runs the local server: announces it in HARK_HOME, does the upkeep, and stops cleanly."""

import fcntl
import gc
import json
import logging
import multiprocessing
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from hark import learning
from hark.api.app import Api
from hark.discovery import agent_key_path, running_servers, servers_folder
from hark.domain.runs import Call
from hark.local.http.app import App
from hark.local.instance import LocalInstance
from hark.local.server import LocalServer, Workers, url_of
from hark.local.sign_in import SignIn
from hark.local.spare_cores import SAFE_PATH, spawning_safely
from hark.redaction import redact
from hark.settings import Settings

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 2
_EXIT_SECONDS = 3


def serve(
    instance: LocalInstance,
    listener: socket.socket,
    say: Callable[[str], None],
    *,
    workers: int,
    signs_in: bool,
) -> None:
    """Until the process is interrupted, or its home is deleted. Only this process does the upkeep."""
    settings, url = instance.settings, url_of(listener)
    with ExitStack() as stack:
        sign_in = None
        if signs_in:
            codes = tempfile.TemporaryDirectory(
                prefix="sign-in-", dir=_made(servers_folder(str(instance.home)))
            )
            sign_in = SignIn(instance.home, url, Path(stack.enter_context(codes)), say)

        def announce() -> None:
            record = stack.enter_context(_announced(instance.home, url))
            stack.enter_context(_repeating(partial(_watch, instance, server, record), _WATCH_SECONDS))
            stack.enter_context(_repeating(instance.services.upkeep.run, settings.upkeep_seconds))
            if Path(agent_key_path(str(instance.home))).exists():
                stack.enter_context(_repeating(instance.renew_agent_key, settings.upkeep_seconds))
            say(f"Hark is serving {url}")
            if sign_in:
                sign_in.offer()

        server: LocalServer | Workers
        if workers == 1:
            _warm_up(instance)
            server = LocalServer(instance.api, listener, settings)
            server.app.sign_in = sign_in
            announce()
        else:
            stack.enter_context(spawning_safely())
            app = App(partial(_worker_api, settings.environ), sign_in)
            server = Workers(app, listener, settings, workers, announce)
        server.serve_forever()


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)


def exit_soon() -> None:
    """Python would wait for every thread. An investigation that is cut short is resumed from its record."""
    timer = threading.Timer(_EXIT_SECONDS, os._exit, [0])
    timer.daemon = True
    timer.start()


@contextmanager
def _worker_api(environ: Mapping[str, str]) -> Iterator[Api]:
    configure_logging()
    if SAFE_PATH not in environ:
        os.environ.pop(SAFE_PATH, None)  # a workflow's own programs are to start as usual
    with LocalInstance(Settings(environ)) as instance:
        _warm_up(instance)
        with _repeating(partial(_watch_from_worker, instance), _WATCH_SECONDS):
            yield instance.api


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


def _watch(instance: LocalInstance, server: LocalServer | Workers, record: Path) -> None:
    if record.exists():
        instance.revive_postgres()
    else:
        # Without its record, no client and no `hark stop` could find it again.
        logger.warning("%s was deleted or moved, so the server stops.", instance.home)
        server.shutdown()


def _watch_from_worker(instance: LocalInstance) -> None:
    parent = multiprocessing.parent_process()
    if parent and parent.is_alive():
        instance.revive_postgres()
    else:
        os.kill(os.getpid(), signal.SIGTERM)


def _warm_up(instance: LocalInstance) -> None:
    """Load the model and the parsers now: a client gives its first request only two seconds."""
    instance.services.memory.index.vector("warm up")
    for arguments in ({"query": "SELECT 1 FROM t"}, {"command": "ls -l"}):
        learning.call_keys(Call("warm_up", arguments))
    import_module("hark.memory.runs.ingest")
    learning.derive([])
    # What is loaded by now stays for good, so the collector need not keep looking through it.
    gc.freeze()


def _made(folder: str) -> Path:
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(folder)


@contextmanager
def _announced(home: Path, url: str) -> Iterator[Path]:
    path = _made(servers_folder(str(home))) / f"{os.getpid()}.json"
    with path.open("w") as record:
        json.dump({"url": url, "pid": os.getpid()}, record)
        record.flush()
        fcntl.flock(record, fcntl.LOCK_EX)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)


@contextmanager
def _repeating(chore: Callable[[], object], seconds: float) -> Iterator[None]:
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.is_set():
            try:
                chore()
            except Exception as error:
                logger.warning("%s", redact(f"{type(error).__name__}: {error}"))
            stopping.wait(max(0.1, seconds))

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
