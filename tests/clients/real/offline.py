"""Runs a command in a network namespace that has only loopback, on which it finds the test's own servers.

This file is also the program that starts in the namespace: it listens there, and hands the sockets out.
"""

import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress

_SET_FLAGS, _UP = 0x8914, 0x1
_SECONDS = 240


def run_offline(command, servers, *, cwd, environ):
    """Gives its exit code and all that it printed. `environ` is its whole environment."""
    ours, theirs = socket.socketpair()
    ports = ",".join(str(server.server_port) for server in servers)
    unshare = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    variables = [f"{name}={value}" for name, value in environ.items()]
    inside = [sys.executable, "-I", __file__, str(theirs.fileno()), ports, "env", "-i", *variables, *command]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        ours,
        subprocess.Popen(
            unshare + inside, cwd=cwd, pass_fds=[theirs.fileno()], start_new_session=True, text=True, **pipes
        ) as process,
    ):
        theirs.close()
        listeners = [socket.socket(fileno=fd) for fd in socket.recv_fds(ours, 1, len(servers))[1]]
        ended = threading.Event()
        serving = threading.Thread(target=_serve, args=(dict(zip(listeners, servers, strict=False)), ended))
        serving.start()
        try:
            printed = process.communicate(timeout=_SECONDS)[0]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            ended.set()
            serving.join()
    return process.returncode, printed


def _serve(servers, ended):
    while not ended.is_set():
        for listener in select.select(list(servers), [], [], 0.05)[0]:
            servers[listener].process_request(*listener.accept())
    for listener in servers:
        listener.close()


def _inside(channel, ports, *command):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split(",")]
    with socket.socket(fileno=int(channel)) as parent:
        socket.send_fds(parent, [b"."], [listener.fileno() for listener in listeners])
    os.execvp(command[0], command)


if __name__ == "__main__":
    _inside(*sys.argv[1:])
