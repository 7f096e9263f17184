"""What a managed service puts in front of Postgres: TLS, and its own rules for signing in.

Like RDS Proxy, it refuses the `options` parameter and announces no process id.
"""

import select
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import psycopg

_TLS_REQUEST = struct.pack("!i", 80877103)
_REPORTED = ("server_version", "client_encoding", "DateStyle", "TimeZone", "integer_datetimes")


class Refused(Exception):
    pass


def make_certificate(folder):
    """For 127.0.0.1, and its own authority. The key is beside it, in key.pem."""
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
            *("-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"),
            *("-keyout", "key.pem", "-out", "certificate.pem"),
        ],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    return folder / "certificate.pem"


def shared_pooler(project):
    """Supabase's rule: the user is ROLE.PROJECT."""

    def sign_in(user, password):
        role, _, tenant = user.rpartition(".")
        if tenant != project:
            raise Refused("Tenant or user not found")
        return role, password

    return sign_in


@contextmanager
def open_gateway(server_url, folder, sign_in=lambda *given: given, address=("127.0.0.1", 0)):
    """`sign_in(user, password)` gives the role and password for the server, or raises `Refused`."""
    with socketserver.ThreadingTCPServer(address, _Client) as gateway:
        gateway.daemon_threads = True
        gateway.server_url, gateway.sign_in, gateway.port = server_url, sign_in, gateway.server_address[1]
        gateway.certificate = make_certificate(folder)
        gateway.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        gateway.tls.load_cert_chain(gateway.certificate, folder / "key.pem")
        threading.Thread(target=gateway.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield gateway
        finally:
            gateway.shutdown()


class _Client(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):
            try:
                with closing(self._signed_in()) as backend:
                    self._relay(backend)
            except (Refused, psycopg.OperationalError) as error:
                self._send(b"E", f"SFATAL\0C28000\0M{error}\0\0".encode())
            finally:
                self.request.close()

    def _signed_in(self):
        if self._message() != _TLS_REQUEST:
            raise Refused("This server takes only TLS")
        self.request.sendall(b"S")
        self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        words = self._message()[4:].decode().split("\0")
        asked = dict(zip(words[::2], words[1::2], strict=False))
        if "options" in asked:
            raise Refused("Command-line options are not supported")
        self._send(b"R", struct.pack("!i", 3))
        self._read(1)
        role, password = self.server.sign_in(asked["user"], self._message()[:-1].decode())
        return psycopg.connect(
            self.server.server_url, user=role, password=password, dbname=asked["database"], sslmode="disable"
        )

    def _relay(self, backend):
        self._send(b"R", struct.pack("!i", 0))
        for name in (*_REPORTED, "standard_conforming_strings"):
            self._send(b"S", f"{name}\0{backend.info.parameter_status(name)}\0".encode())
        self._send(b"Z", b"I")
        with socket.socket(fileno=socket.dup(backend.fileno())) as server:
            server.setblocking(True)
            other = {server: self.request, self.request: server}
            while True:
                for source in select.select(list(other), [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    other[source].sendall(data)

    def _message(self):
        return self._read(int.from_bytes(self._read(4)) - 4)

    def _read(self, size):
        data = b""
        while len(data) < size:
            if not (more := self.request.recv(size - len(data))):
                raise ConnectionError
            data += more
        return data

    def _send(self, kind, body):
        self.request.sendall(kind + struct.pack("!i", len(body) + 4) + body)
