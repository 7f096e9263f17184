"""`hark mcp`."""

import json
import os
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import click

from hark.api.mcp.protocol import answer
from hark.api.mcp.tools import DEFAULT_SCOPE, Caller
from hark.client import launching
from hark.client.destination import START_SECONDS, Destination
from hark.domain.errors import HarkError
from hark.formats import privacy
from hark.formats.sanitize import sanitized_name

# An investigation is waited for, and the server gives it up to fifteen minutes.
_INVESTIGATION_SECONDS = 930
_AT_ONCE = 16


class _PatientDestination(Destination):
    """The local server starts while the client shakes hands, and the first call waits for it."""

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> Any:
        if not self.url and launching.is_starting(self.home):
            launching.await_server(self.home, START_SECONDS)
        seconds = _INVESTIGATION_SECONDS if path == "/v1/investigations" else timeout
        return super().request(method, path, body, query, seconds)


@click.command()
@click.option("--skill", default=DEFAULT_SCOPE["skill"], show_default=True, help="The agent's role.")
@click.option("--workflow", default=DEFAULT_SCOPE["workflow"], show_default=True, help="The kind of work.")
@click.option("--environment", help="What its tools act on.  [default: this repository on this machine]")
def mcp(skill: str, workflow: str, environment: str | None) -> None:
    """Serve MCP on standard input and output."""
    destination = _PatientDestination()
    try:
        destination.start(wait_seconds=None)
    except HarkError as error:
        click.echo(error.message, err=True)
    environment = environment or sanitized_name(privacy.repository_environment(os.curdir))
    caller = Caller(destination, {"skill": skill, "workflow": workflow, "environment": environment})
    writing = threading.Lock()

    def serve(line: bytes) -> None:
        if reply := answer(line, caller)[1]:
            with writing, suppress(BrokenPipeError):
                print(json.dumps(reply), flush=True)

    # In threads, so that an investigation holds up no other call.
    with ThreadPoolExecutor(_AT_ONCE) as workers:
        for line in sys.stdin.buffer:
            if line.strip():
                workers.submit(serve, line)
