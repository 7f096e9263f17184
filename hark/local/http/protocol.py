"""uvicorn's fast HTTP parser, with allowances for everyday clients that it would turn away."""

import re
from string import punctuation
from urllib.parse import quote

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from hark.api.answers import error_answer
from hark.domain.errors import BadInput

_MOST_HEAD_BYTES = 1 << 16
_UPGRADE = re.compile(rb"(?i)\r\nupgrade:[^\r]*")


class Protocol(HttpToolsProtocol):
    _in_request = False
    # Counted while a request's headers have not ended.
    _head_bytes: int | None = None

    def data_received(self, data: bytes) -> None:
        super().data_received(data if self._in_request else _plain(data))
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _MOST_HEAD_BYTES:
                self.send_400_response("")

    def on_message_begin(self) -> None:
        self._in_request, self._head_bytes = True, 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        coding = dict(self.headers).get(b"transfer-encoding", b"chunked")
        if self.parser.should_upgrade() or coding.lower() != b"chunked":
            raise ValueError("The parser would drop this request's body, or leave it encoded.")
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_request = False
        super().on_message_complete()

    def eof_received(self) -> bool:  # type: ignore[override]
        """A client may stop sending and still wait for its answer."""
        if self.cycle is None or self.cycle.response_complete:
            return False
        if self._in_request:
            self.send_400_response("")
        self.cycle.keep_alive = False
        return True

    def send_400_response(self, msg: str) -> None:
        error = BadInput("The request cannot be read as HTTP/1.1, or its body is not of the stated length.")
        body = error_answer(error)["body"]
        head = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close"
        if not self.transport.is_closing():
            self.transport.write(f"HTTP/1.1 400 Bad Request\r\n{head}\r\n\r\n{body}".encode())
            self.transport.close()


def _plain(data: bytes) -> bytes:
    """curl sends an address as it was typed, and Java's client offers an upgrade to HTTP/2 unasked."""
    head, gap, body = data.partition(b"\r\n\r\n")
    if not head.isascii():
        line, end, headers = head.partition(b"\r\n")
        head = quote(line, safe=punctuation + " ").encode() + end + headers
    return _UPGRADE.sub(b"", head) + gap + body
