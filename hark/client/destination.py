"""The server that a client talks to: the one at HARK_URL, or else the local one, wherever it is now."""

import hashlib
import os

from hark.client.http import HttpTransport
from hark.discovery import NO_SERVER, hark_home, has_server, local_key, running_servers
from hark.domain.errors import Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# The very first start installs Postgres and a model. Later ones take a few seconds.
START_SECONDS = 30
_REQUEST_SECONDS = 30


class Destination:
    """A `Transport`. Making one touches nothing and cannot fail."""

    def __init__(
        self, url: str | None = None, key: str | None = None, timeout: float = _REQUEST_SECONDS
    ) -> None:
        self._timeout = timeout
        self.url = (url or os.environ.get("HARK_URL", "")).strip().rstrip("/")
        self._key = (key or os.environ.get("HARK_API_KEY", "")).strip()
        self.home = hark_home()
        # What was meant for one workspace must never be sent to another, so the key is part of the name.
        self.name = hashlib.sha256(f"{self.url}\n{self._key}".encode(errors="replace")).hexdigest()[:12]
        self._open: tuple[tuple[str, str | None], HttpTransport] | None = None

    def start(self, wait_seconds: float | None = START_SECONDS) -> None:
        """Start the local server, if that is the destination and none runs."""
        if self.url or running_servers(self.home):
            return
        from hark.client import launching

        if not launching.may_start():
            return
        if wait_seconds is None:
            launching.start_server(self.home)
        else:
            launching.ensure_server(self.home, wait_seconds)

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        query: "Mapping[str, object] | None" = None,
        timeout: float | None = None,
    ) -> "Any":
        address, opened = self._address(), self._open
        if opened is None or opened[0] != address:
            opened = self._open = (address, HttpTransport(*address, self._timeout))
        return opened[1].request(method, path, body, query, timeout)

    def _address(self) -> tuple[str, str | None]:
        if self.url and self._key:
            return self.url, self._key
        local = [server["url"] for server in running_servers(self.home)]
        if self.url:
            return self.url, local_key(self.home) if self.url in local else None
        if not local and not has_server():
            raise Unavailable(NO_SERVER)
        if not local:
            from hark.client.launching import revive_server

            revive_server(self.home)
            raise Unavailable("The local server is not running. `hark serve` starts it.")
        return local[0], self._key or local_key(self.home)
