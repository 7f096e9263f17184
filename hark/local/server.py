"""Hark's HTTP server: a listening socket, served by uvicorn in this process or in several."""

import errno
import socket
import threading
from collections.abc import Callable
from contextlib import nullcontext
from ipaddress import ip_address
from typing import Any, Self

import uvicorn
from uvicorn.supervisors import Multiprocess

from hark.api.app import Api
from hark.domain.errors import SetupError
from hark.local.http.app import App
from hark.local.http.protocol import Protocol
from hark.settings import Settings

LOOPBACK = "127.0.0.1"
# Longer than clients and load balancers keep an idle connection, so that they are the ones to close it.
_KEEP_ALIVE_SECONDS = 120
_WORKER_START_SECONDS = 300
_WORKER_HUNG_SECONDS = 60


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), port), family=family, dualstack_ipv6=host == "::")
    except (OSError, ValueError, TypeError) as error:
        code = getattr(error, "errno", None)
        option = "--port" if code in (errno.EADDRINUSE, errno.EACCES) else "--host"
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise SetupError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with {option}."
        ) from error


def is_private(listener: socket.socket) -> bool:
    """Whether only this machine can connect."""
    return ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    """Where this machine reaches it."""
    host, port = listener.getsockname()[:2]
    host = LOOPBACK if ip_address(host).is_unspecified else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _config(app: Any, settings: Settings, workers: int = 1) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        workers=workers,
        interface="asgi3",
        http=Protocol,
        ws="none",
        lifespan="on",
        # A request line can hold anything, and the API logs what is safe.
        access_log=False,
        log_config=None,
        log_level="error",
        server_header=False,
        proxy_headers=bool(settings.trusted_proxies),
        forwarded_allow_ips=list(settings.trusted_proxies),
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_lame_duck=round(settings.drain_seconds),
        timeout_graceful_shutdown=round(settings.shutdown_seconds),
        timeout_worker_healthcheck=_WORKER_HUNG_SECONDS,
    )


class LocalServer:
    """Serves in this process. A port alone is one of 127.0.0.1."""

    def __init__(self, api: Api, where: int | socket.socket, settings: Settings | None = None) -> None:
        self._listener = listen(LOOPBACK, where) if isinstance(where, int) else where
        self.url = url_of(self._listener)
        self.app = App(lambda: nullcontext(api), None)
        self._server = uvicorn.Server(_config(self.app, settings or Settings({})))
        self._serving = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self._listener.close()

    def serve_forever(self) -> None:
        with self._serving:
            if not self._server.should_exit:
                self._server.run([self._listener])

    def shutdown(self) -> None:
        """From another thread. Returns when the requests in hand have been answered."""
        self.app.is_stopping = self._server.should_exit = True
        with self._serving:
            pass


class Workers(Multiprocess):
    """Serves in several processes, and replaces one that dies or hangs."""

    def __init__(
        self, app: App, listener: socket.socket, settings: Settings, count: int, on_ready: Callable[[], None]
    ) -> None:
        super().__init__(_config(app, settings, count), [listener])
        self._on_ready = on_ready
        self._has_failed = False

    def serve_forever(self) -> None:
        self.run()
        if self._has_failed:
            raise SetupError("A worker could not start. Its error is above.")

    def shutdown(self) -> None:
        self.should_exit.set()

    def init_processes(self) -> None:
        super().init_processes()
        if all(process.wait_until_ready(_WORKER_START_SECONDS) for process in self.processes):
            self._on_ready()
        else:
            self._has_failed = not self.signal_queue
            self.shutdown()

    def terminate_all(self) -> None:
        super().terminate_all()
        # Otherwise new connections would wait in its queue for workers that no longer take them.
        self.sockets[0].close()

    def handle_hup(self) -> None:
        """A closed terminal stops the server. uvicorn would restart the workers."""
        self.shutdown()
