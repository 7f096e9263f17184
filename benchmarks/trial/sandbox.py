"""Holds one copy of a shell place, inside a network namespace that has only loopback.

The place's services run here. The agent's commands run in a child with its own root and process tree.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from select import select

from benchmarks.trial import places
from benchmarks.trial.place import HOME, Result
from benchmarks.trial.shell import PATH, SOCKET, SOURCE, ShellPlace, write_files

_IDLE_SECONDS = 3600
_CALL_SECONDS = 60
_TIMED_OUT = 124
_OUTPUT_BYTES = 30_000
_PIPE_BYTES = 65_536

# The arguments are folders to hide, in case they lie under /usr.
_ENTER = f"""
set -e
mount -t tmpfs tmpfs root
mkdir -p root/usr root/etc/alternatives root/dev root/proc root/tmp root/old root/run/shell root{HOME}
for folder in /usr /bin /sbin /lib /lib64 /etc/alternatives; do
  if [ -L $folder ]; then cp -P $folder root$folder
  elif [ -d $folder ]; then mkdir -p root$folder; mount --bind -o ro $folder root$folder; fi
done
for folder; do if [ -d "root$folder" ]; then mount -t tmpfs tmpfs "root$folder"; fi; done
for device in null zero urandom; do touch root/dev/$device; mount --bind /dev/$device root/dev/$device; done
ln -s /proc/self/fd root/dev/fd
ln -s fd/0 root/dev/stdin; ln -s fd/1 root/dev/stdout; ln -s fd/2 root/dev/stderr
cp etc/* root/etc/
mount --bind home root{HOME}
mount --bind shell root/run/shell
mount -t proc proc root/proc
mount --bind -o ro root/proc/sys root/proc/sys
cd root; pivot_root . old; cd /; umount -l /old; rmdir /old
exec unshare --map-user=1000 --map-group=1000 \
  env -i HOME={HOME} USER=dev LANG=C.UTF-8 PATH=/usr/bin:/bin bash /run/shell/loop
"""
# Each call has a bash of its own, so that `exit` and `set -e` end only the call.
_FILES = {
    "shell/loop": f"""
echo ready
while read -r; do
  timeout -k 2 {_CALL_SECONDS} bash -c "$(</run/shell/call)" </dev/null >/run/shell/output 2>&1
  echo $?
done
""",
    "shell/call": (
        '. /run/shell/state; cd "$(</run/shell/cwd)"; '
        "trap '{ export -p; declare -f; } >/run/shell/state; pwd >/run/shell/cwd' EXIT; "
        'eval "$(</run/shell/command)"'
    ),
    "shell/state": "",
    "etc/passwd": f"dev:x:1000:1000::{HOME}:/bin/bash\n",
    "etc/group": "dev:x:1000:\n",
    "etc/hosts": "127.0.0.1 localhost\n",
}


class Shell:
    def __init__(self, project: str) -> None:
        self._project = f"{HOME}/{project}"
        write_files(Path(), {**_FILES, "shell/cwd": self._project})
        Path("root").mkdir(exist_ok=True)
        namespaces = ["unshare", "--mount", "--pid", "--ipc", "--fork", "--kill-child"]
        self._process = subprocess.Popen(
            [*namespaces, "bash", "-c", _ENTER, "enter", str(SOURCE), str(Path.cwd().parents[2])],
            env={"PATH": PATH},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        if not self._replies.readline():
            sys.exit("The namespaces could not be set up.")

    def run(self, command: str) -> Result:
        cwd = Path(Path("shell/cwd").read_text().strip())
        Path("shell/command").write_text(command, errors="replace")
        code, printed = self._execute()
        text = printed[:_OUTPUT_BYTES].decode(errors="replace").rstrip()
        if len(printed) > _OUTPUT_BYTES:
            text += "\n[output truncated]"
        if code == _TIMED_OUT:
            text += "\nCommand timed out"
        where = cwd.relative_to(self._project) if cwd.is_relative_to(self._project) else cwd
        return Result(code == 0, f"Exit code {code}\n{text}".rstrip() if code else text, code, str(where))

    def _execute(self) -> tuple[int, bytes]:
        """Output goes through a pipe, since `>/dev/stderr` would empty a file."""
        pipe = Path("shell/output")
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe)
        # Opened for writing too, so that it never reads as ended.
        output, printed = os.open(pipe, os.O_RDWR), b""
        print(file=self._requests, flush=True)
        while self._replies.fileno() not in select([output, self._replies.fileno()], [], [])[0]:
            printed = (printed + os.read(output, _PIPE_BYTES))[: _OUTPUT_BYTES + 1]
        if select([output], [], [], 0)[0]:
            printed += os.read(output, _PIPE_BYTES)
        threading.Thread(target=_discard, args=(output,), daemon=True).start()
        return int(self._replies.readline()), printed

    def close(self) -> None:
        """The loop is the namespace's first process: when it ends, the kernel ends all the others."""
        self._requests.close()
        self._process.wait()


def _discard(pipe: int) -> None:
    """What a background process prints later belongs to no call, and must not block it."""
    while os.read(pipe, _PIPE_BYTES):
        pass


def main(name: str, changed: str) -> None:
    place = places.load(name, changed == "1")
    assert isinstance(place, ShellPlace)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    place.serve()
    shell = Shell(place.project)
    Path(SOCKET).unlink(missing_ok=True)
    with socket.create_server(SOCKET, family=socket.AF_UNIX) as listener, suppress(TimeoutError):
        listener.settimeout(_IDLE_SECONDS)
        os.write(1, b"ready\n")
        while True:
            connection = listener.accept()[0]
            with connection, connection.makefile() as requests, suppress(ConnectionError):
                command = json.loads(requests.readline() or "null")
                if command is None:
                    shell.close()
                    return
                connection.sendall(json.dumps(asdict(shell.run(command))).encode() + b"\n")
    shell.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
