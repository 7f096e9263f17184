"""The `hark` command, in a process of its own."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

HARK = [sys.executable, "-m", "hark"]


def hark(*arguments, check=True, **settings):
    done = subprocess.run(
        [*HARK, *map(str, arguments)],
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == 0 or not check, done.stderr
    return done


def hark_json(*arguments, **settings):
    return json.loads(hark(*arguments, "--json", **settings).stdout)


@contextmanager
def serving(*options, **settings):
    """The process of `hark serve`, and its URL."""
    command = [*HARK, "serve", "--port", "0", *options]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[-1]
        finally:
            server.terminate()
