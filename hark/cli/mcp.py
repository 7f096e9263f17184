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
from hark.api.mcp.tools import Caller, Workplace
from hark.client import launching
from hark.client.destination import START_SECONDS, Destination
from hark.client.hooks.facts import fact_body, open_run
from hark.domain.errors import HarkError
from hark.formats import repositories
from hark.formats.sanitize import present, sanitized_name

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


def _caller(destination: Destination, options: dict[str, str]) -> Caller:
    shared = repositories.shared_scope(os.curdir)
    shared["environment"] = sanitized_name(shared["environment"])
    workplace = Workplace(
        None if options else shared,
        None if "environment" in options else repositories.main_checkout(os.curdir),
        repositories.machine_name(),
        _fact_for_open_run,
    )
    return Caller(destination, {"environment": shared["environment"]} | options, workplace)


def _fact_for_open_run(text: str, replaces: str | None) -> tuple[str, dict[str, Any]]:
    run_id, session = open_run(os.curdir)
    return run_id, fact_body(session, text, replaces)


@click.command()
@click.option("--skill", help="The agent's role.  [with any option, default: agent]")
@click.option("--workflow", help="The kind of work.  [with any option, default: default]")
@click.option("--environment", help="What its tools act on.  [default: this repository on this machine]")
def mcp(skill: str | None, workflow: str | None, environment: str | None) -> None:
    """Serve MCP on standard input and output.

    With no option, it shares the memory of the coding agents in this repository.
    """
    destination = _PatientDestination()
    try:
        destination.start(wait_seconds=None)
    except HarkError as error:
        click.echo(error.message, err=True)
    caller = _caller(destination, present(skill=skill, workflow=workflow, environment=environment or None))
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
