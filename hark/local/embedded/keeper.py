"""A program that runs Postgres while anyone holds the users' lock: `keeper.py LOCK FD OPTIONS COMMAND...`.

It is what stops the server after its last user was killed. Standard library only, for a quick start.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import threading


def keep(users_lock: str, server_lock: int, options: str, command: list[str]) -> int:
    users = os.open(users_lock, os.O_RDONLY)
    server = subprocess.Popen(command, pass_fds=[server_lock], **json.loads(options))

    def stop_when_unused() -> None:
        # Held until this process ends, so a newcomer waits for the shutdown and then starts afresh.
        fcntl.flock(users, fcntl.LOCK_EX)
        server.send_signal(signal.SIGINT)

    signal.signal(signal.SIGTERM, lambda *_: server.send_signal(signal.SIGINT))
    threading.Thread(target=stop_when_unused, daemon=True).start()
    return server.wait()


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1], int(sys.argv[2]), sys.argv[3], sys.argv[4:]))
