"""Turns HTTP into Function URL events, so that local and deployed requests take the same code."""

import socket
import socketserver
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from hark.api.answers import error_answer
from hark.api.app import Api
from hark.api.events import answer_body, url_event
from hark.domain.errors import BadInput, HarkError, SetupError, TooLarge
from hark.local.sign_in import SIGN_IN_PATH, SignIn

# What a Function URL takes. The routes' own limits are lower.
_MOST_BYTES = 6_000_000
# A client sends its whole body before it reads the refusal, so that much is read and dropped.
_MOST_DROPPED_BYTES = 200_000_000
_BLOCK = 1 << 16


class LocalServer(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def __init__(self, api: Api, port: int, sign_in: SignIn | None = None) -> None:
        self.api = api
        self.sign_in = sign_in
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise SetupError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            ) from error

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}"

    def server_bind(self) -> None:
        # HTTPServer's own would look the host's name up.
        socketserver.TCPServer.server_bind(self)

    def handle_error(self, request: object, client_address: object) -> None:
        """The API answers its own errors, so this is a client that went away."""


class _Handler(BaseHTTPRequestHandler):
    server: LocalServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = _BLOCK
    timeout = 120

    def __getattr__(self, name: str) -> Any:
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def log_message(self, format: str, *args: object) -> None:
        """Silent: a request line can hold anything, and the API logs what is safe."""

    def handle_expect_100(self) -> bool:
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """For a request that is not HTTP. `message` would quote it."""
        self.request_version = self.protocol_version
        error = BadInput(f"The request cannot be read as HTTP/1.1: {self.responses[code][0]}.")
        self._refuse(error_answer(error) | {"statusCode": code})

    def _refuse(self, answer: dict[str, Any]) -> None:
        self.close_connection = True
        self._send(answer)
        self.wfile.flush()
        self.connection.shutdown(socket.SHUT_WR)

    def _serve(self) -> None:
        try:
            body = self._read_body()
        except HarkError as error:
            self._refuse(error_answer(error))
            return
        if self.server.sign_in and (self.command, self.path) == ("POST", SIGN_IN_PATH):
            self._send(self.server.sign_in.redeem(self.headers.get("Authorization", ""), self.server.url))
            return
        # http.server reads the line as Latin-1, and curl sends what it was given.
        target = self.path.encode("latin-1").decode(errors="replace")
        event = url_event(self.command, target, self.headers.items(), body, self.client_address[0])
        self._send(self.server.api.handle(event))

    def _read_body(self) -> bytes:
        body = bytearray()
        total = 0
        try:
            for size in self._part_sizes():
                total += size
                if size < 0:
                    raise ValueError
                if total > _MOST_DROPPED_BYTES:
                    break
                while size and (block := self.rfile.read(min(size, _BLOCK))):
                    size -= len(block)
                    body += block if total <= _MOST_BYTES else b""
                if size:
                    raise ValueError
        except ValueError:
            raise BadInput("The body does not have the length that the request states.") from None
        if total > _MOST_BYTES:
            raise TooLarge(f"The body has {total:,} bytes. Send at most 1 MB, or 4 MB of traces.")
        return bytes(body)

    def _part_sizes(self) -> Iterator[int]:
        encoding = ",".join(self.headers.get_all("Transfer-Encoding", [])).lower()
        if not encoding:
            [length] = set(self.headers.get_all("Content-Length", ["0"]))
            yield int(length)
            return
        if encoding != "chunked":
            raise BadInput("Transfer-Encoding should be chunked or absent.")
        while size := int(self.rfile.readline(200).partition(b";")[0], 16):
            yield size
            if self.rfile.readline(3).strip():
                raise ValueError
        while self.rfile.readline(_BLOCK).strip():
            pass

    def _send(self, answer: dict[str, Any]) -> None:
        body = answer_body(answer)
        self.send_response_only(answer["statusCode"])
        for name, value in answer["headers"].items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
