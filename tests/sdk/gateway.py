"""The real API behind a server that can misbehave."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hark.api.events import answer_body, url_event

CANNED = {
    "bad gateway": (502, b"<html>Bad Gateway</html>"),
    "stranger's 404": (404, b'{"message": "Not Found"}'),
    "login page": (200, b"<html>Sign in</html>"),
    "other JSON": (200, b'{"hello": "world"}'),
    "empty": (200, b""),
    "unauthorized": (401, b'{"error": "unauthorized", "message": "No such key."}'),
    "internal": (500, b'{"error": "internal", "message": "Hark failed."}'),
}
FAULTS = [*CANNED, "hang up", "lose the answer"]


class Gateway(ThreadingHTTPServer):
    """`fault` is a name, a `(status, body)`, or a function of the path and body that gives one or None."""

    request_queue_size = 128
    block_on_close = False

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api, self.fault = api, None
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.peers = set()
        self.released = threading.Event()

    def handle_error(self, request, client_address):
        """A client that gave up."""

    def everything(self):
        return b"\n".join(body for _, body in self.received).decode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        server.received.append((self.path, body))
        server.peers.add(self.client_address)
        fault = server.fault(self.path, body) if callable(server.fault) else server.fault
        self.close_connection = fault is not None
        if fault is None or fault == "lose the answer":
            answer = server.api.handle(url_event(self.command, self.path, self.headers.items(), body))
            if fault is None:
                self._send(answer["statusCode"], answer_body(answer), answer["headers"])
        elif fault == "hang":
            server.released.wait()
        elif fault == "trickle":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
            while not server.released.wait(0.02):
                self.wfile.write(b" ")
        elif fault != "hang up":
            self._send(*CANNED.get(fault, fault), {"Connection": "close"})

    do_GET = do_POST

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
