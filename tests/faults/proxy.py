"""A loopback proxy in front of the database, which can fail at any exchange of its wire protocol."""

import socket
import struct
import threading
from contextlib import suppress
from enum import Enum
from urllib.parse import parse_qsl, urlencode, urlsplit

_ASKS_FOR_A_PASSWORD = {3, 5, 10, 11}


class Fault(Enum):
    CUT_BEFORE = "the statement never arrives"
    CUT_AFTER = "the statement is carried out, and its answer is lost"
    CONFLICT = "the statement is refused with 40001"
    UNKNOWN = "the statement commits, and is answered with 40003"


class Proxy:
    """`choose()` is asked before each statement, and gives a Fault or None."""

    def __init__(self, url):
        parts = urlsplit(url)
        self._upstream = (parts.hostname, parts.port)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self._sockets = []
        self._generation = 0
        self.hanging = False
        self.choose = lambda: None
        self.injected = []
        self.port = self._listener.getsockname()[1]
        query = dict(parse_qsl(parts.query)) | {"sslmode": "disable", "gssencmode": "disable"}
        netloc = f"{parts.netloc.rpartition('@')[0]}@127.0.0.1:{self.port}"
        self.url = parts._replace(netloc=netloc, query=urlencode(query)).geturl()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in (self._listener, *self._sockets):
            _close(each)

    def hang(self):
        """Say nothing more, on open connections and on new ones."""
        self.hanging = True
        self._generation += 1

    def heal(self):
        """New connections work. The old ones stay silent for ever, as after a failover."""
        self.hanging = False

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._sockets.append(client)
                if not self.hanging:
                    threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        generation = self._generation
        server = socket.create_connection(self._upstream)
        self._sockets.append(server)
        with suppress(OSError), server.makefile("rb") as answers, client.makefile("rb") as requests:
            _sign_in(client, requests, server, answers)
            status = b"I"
            while status:
                request = _until(requests, b"QS")
                if generation != self._generation:
                    return _close(server)
                status = self._exchange(request, client, server, answers, status)
        _close(client)
        _close(server)
        return None

    def _exchange(self, request, client, server, answers, status):
        """The transaction's status afterwards, or None to cut the connection."""
        executes = any(
            kind in b"QE" and not body.startswith((b"ROLLBACK", b"DEALL")) for kind, body in request
        )
        fault = self.choose() if executes else None
        if fault is Fault.CUT_BEFORE:
            status = None
        elif fault is Fault.CONFLICT:
            client.sendall(_error("40001", b"I" if status == b"I" else b"E"))
        else:
            server.sendall(_packed(request))
            answer = _until(answers, b"Z")
            status = answer[-1][1]
            if fault is Fault.CUT_AFTER:
                status = None
            elif fault is Fault.UNKNOWN and status == b"I":
                client.sendall(_error("40003", status))
            else:
                client.sendall(_packed(answer))
                fault = None
        if fault:
            self.injected.append(fault)
        return status


def _sign_in(client, requests, server, answers):
    length = _exactly(requests, 4)
    server.sendall(length + _exactly(requests, int.from_bytes(length) - 4))
    while True:
        messages = _until(answers, b"RZ")
        client.sendall(_packed(messages))
        kind, body = messages[-1]
        if kind == b"Z":
            return
        if int.from_bytes(body[:4]) in _ASKS_FOR_A_PASSWORD:
            server.sendall(_packed(_until(requests, b"p")))


def _until(stream, last_kinds):
    messages = []
    while not messages or messages[-1][0] not in last_kinds:
        kind, length = struct.unpack("!cI", _exactly(stream, 5))
        messages.append((kind, _exactly(stream, length - 4)))
    return messages


def _exactly(stream, size):
    data = stream.read(size)
    if len(data) < size:
        raise ConnectionResetError
    return data


def _packed(messages):
    return b"".join(struct.pack("!cI", kind, len(body) + 4) + body for kind, body in messages)


def _error(code, status):
    return _packed([(b"E", f"SERROR\0VERROR\0C{code}\0Minjected\0\0".encode()), (b"Z", status)])


def _close(each):
    with suppress(OSError):
        each.shutdown(socket.SHUT_RDWR)
    each.close()
