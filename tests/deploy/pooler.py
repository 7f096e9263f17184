"""PgBouncer in transaction mode, behind TLS with a certificate of its own."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from hark.local.embedded.accounts import Account
from hark.local.embedded.process import free_port
from infra.toolchain import cached, run
from tests.support.gateway import make_certificate
from tests.support.waiting import eventually


@dataclass
class Pooler:
    port: int
    certificate: Path

    def url(self, direct, authority):
        parts = urlsplit(direct)
        netloc = f"{parts.netloc.rpartition('@')[0]}@127.0.0.1:{self.port}"
        return parts._replace(netloc=netloc, query=f"sslmode=verify-full&sslrootcert={authority}").geturl()


def unpack_from_debian():
    """Unpacked and not installed, which would start a service."""

    def unpack(folder):
        folder.mkdir()
        plan = run(
            "find PgBouncer", "apt-get", "install", "--simulate", "--no-install-recommends", "pgbouncer"
        )
        lacking = {"pgbouncer"} | {
            line.split()[1] for line in plan.splitlines() if line.startswith("Inst lib")
        }
        run("download PgBouncer", "apt-get", "download", *lacking, cwd=folder)
        for package in folder.glob("*.deb"):
            run("unpack PgBouncer", "dpkg-deb", "--extract", package, folder)

    return cached("pgbouncer", unpack)


@contextmanager
def open_pooler(superuser_url):
    program = shutil.which("pgbouncer")
    if not (program or shutil.which("apt-get") or os.environ.get("CI")):
        pytest.skip("needs pgbouncer on PATH")
    account, server = Account.for_postgres(), urlsplit(superuser_url)
    with tempfile.TemporaryDirectory(prefix="hark-pooler-") as scratch:
        folder = Path(scratch)
        if program is None:
            shutil.copytree(unpack_from_debian() / "usr", folder / "usr", symlinks=True)
            program = folder / "usr/sbin/pgbouncer"
        port = free_port()
        make_certificate(folder)
        (folder / "users").write_text(f'"{server.username}" "{unquote(server.password)}"\n')
        (folder / "ini").write_text(_CONFIGURATION.format(server=server, port=port))
        for path in (folder, *folder.iterdir()):
            os.chown(path, account.uid, account.gid)
        libraries = os.pathsep.join(map(str, folder.glob("usr/lib/*-linux-gnu")))
        with subprocess.Popen(
            [program, "--quiet", "ini"],
            cwd=folder,
            env={"LD_LIBRARY_PATH": libraries},
            **account.process_options,
        ) as process:
            try:
                eventually(lambda: process.poll() is not None or _listens(port))
                assert process.poll() is None
                yield Pooler(port, folder / "certificate.pem")
            finally:
                process.kill()


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


# Every transaction goes to the server connection that has waited longest, and finds it wiped.
_CONFIGURATION = """
[databases]
* = host=127.0.0.1 port={server.port} auth_user={server.username}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
server_round_robin = 1
server_reset_query = DISCARD ALL
server_reset_query_always = 1
client_tls_sslmode = require
client_tls_key_file = key.pem
client_tls_cert_file = certificate.pem
"""
