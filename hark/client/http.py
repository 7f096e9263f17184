"""The API over HTTP, with the standard library alone. Hooks load this, so its imports are light."""

import http.client
import json
import os
import select
import socket
import time
from contextlib import suppress
from urllib.parse import unquote, urlencode, urlsplit

from hark.domain.deadlines import in_time
from hark.domain.errors import SetupError, Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Reply = tuple[http.client.HTTPResponse, bytes]

_ANSWER_BYTES = 64_000_000
_IDLE_SECONDS = 30
_IDLE_CONNECTIONS = 8
# Statuses that judge the request itself. Only Hark may: from a proxy they mean that Hark was not reached.
_JUDGEMENTS = (400, 404, 409, 413, 422)


class HttpTransport:
    """Thread-safe. `timeout` bounds a whole request, from the name lookup to the last byte."""

    def __init__(self, url: str, key: str | None, timeout: float = 300) -> None:
        # Each with the process that opened it, so that a forked child does not speak on its parent's.
        self._idle: list[tuple[http.client.HTTPConnection, int, float]] = []
        try:
            self._url = urlsplit(url)
            self._host, self._port = self._url.hostname or "", self._url.port
        except ValueError:
            self._host = ""
        if not self._host or self._url.scheme not in ("http", "https") or " " in url:
            raise SetupError("HARK_URL should begin with http:// or https:// and name a host.")
        if not key:
            raise SetupError(
                "HARK_URL is set and HARK_API_KEY is not. For a first key, run `hark keys create` "
                "without HARK_URL, and with HARK_DATABASE_URL if the server has one."
            )
        if not (key.isascii() and key.isprintable()):
            raise SetupError("HARK_API_KEY holds a character that no key has. Copy the key again.")
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._timeout = timeout

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        query: "Mapping[str, object] | None" = None,
        timeout: float | None = None,
    ) -> "Any":
        parameters = urlencode({name: value for name, value in (query or {}).items() if value is not None})
        target = self._url.path.rstrip("/") + path + (f"?{parameters}" if parameters else "")
        payload = None if body is None else json.dumps(body, default=str).encode()
        response, content = self._exchange(method, target, payload, timeout or self._timeout)
        try:
            answer = json.loads(content or "null")
        except (ValueError, RecursionError):
            raise self._stranger(response.status) from None
        if response.status < 300:
            return answer
        if response.status in _JUDGEMENTS and not (isinstance(answer, dict) and "error" in answer):
            raise self._stranger(response.status)
        from hark.domain.transport import error_from

        raise error_from(response.status, answer, response.getheader("Retry-After"))

    def __del__(self) -> None:
        for connection, _, _ in self._idle:
            connection.close()

    def _stranger(self, status: int) -> Unavailable:
        return Unavailable(f"{self._host} answered {status}, but not as Hark does. Check HARK_URL.")

    def _exchange(self, method: str, target: str, payload: bytes | None, seconds: float) -> "Reply":
        connection = self._idle_connection() or self._new_connection()

        def exchange() -> "Reply":
            connection.timeout = seconds
            if connection.sock:
                connection.sock.settimeout(seconds)
            connection.request(method, target, payload, self._headers)
            response = connection.getresponse()
            return response, response.read(_ANSWER_BYTES)

        try:
            if (outcome := in_time(exchange, seconds)) is None:
                raise TimeoutError
            response, content = outcome()
        except (OSError, http.client.HTTPException, ValueError) as error:
            with suppress(OSError, AttributeError):
                connection.sock.shutdown(socket.SHUT_RDWR)
            if isinstance(error, TimeoutError):
                message = f"No answer from Hark at {self._host} within {seconds:.2g} s."
                raise Unavailable(message, code="timeout") from None
            connection.close()
            raise Unavailable(f"No answer from Hark at {self._host}: {error}") from error
        if connection.sock and response.isclosed() and len(self._idle) < _IDLE_CONNECTIONS:
            self._idle.append((connection, os.getpid(), time.time()))
        else:
            connection.close()
        return response, content

    def _idle_connection(self) -> http.client.HTTPConnection | None:
        with suppress(IndexError):
            while True:
                connection, process, since = self._idle.pop()
                hung_up = select.poll()
                hung_up.register(connection.sock, select.POLLIN)
                if process == os.getpid() and time.time() - since < _IDLE_SECONDS and not hung_up.poll(0):
                    return connection
                connection.close()
        return None

    def _new_connection(self) -> http.client.HTTPConnection:
        if self._url.scheme == "http":
            return http.client.HTTPConnection(self._host, self._port or 80)
        proxy = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
        if proxy:
            from urllib.request import proxy_bypass

            if not proxy_bypass(self._host):
                return _tunnel(proxy, self._host, self._port or 443)
        return http.client.HTTPSConnection(self._host, self._port or 443)


def _tunnel(proxy: str, host: str, port: int) -> http.client.HTTPConnection:
    from base64 import b64encode

    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    login = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
    connection = http.client.HTTPSConnection(parts.hostname or "", parts.port or 80)
    connection.set_tunnel(host, port, {"Proxy-Authorization": f"Basic {login}"} if parts.username else None)
    return connection
