"""`hark status`."""

import os
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from hark.cli.context import json_option, print_json
from hark.client import launching
from hark.client.connecting.setups import SETUPS
from hark.client.hooks.records import Health
from hark.client.spool import Spool
from hark.discovery import hark_home, has_server, running_servers
from hark.formats.repositories import repository_root


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what is running here, when hooks last recorded, and what is spooled."""
    home, postgres, paused = Path(hark_home()), None, False
    if has_server():
        from hark.local.home import FileSwitch
        from hark.local.postgres import postgres_status

        postgres, paused = postgres_status(home), FileSwitch(home).is_paused()
    servers = running_servers(str(home))
    health = Health(str(home))
    recorded_at, trouble = health.recorded_at(), health.trouble()
    spool, clients = _spool(str(home)), _clients(health)
    if as_json:
        print_json(
            {
                "home": home,
                "servers": servers,
                "postgres": postgres and {"pid": postgres.pid, "port": postgres.port},
                "paused": paused,
                "hooks": {"last_recorded_at": _moment(recorded_at), "trouble": trouble.get("message")},
                "clients": [
                    client | {"last_fired_at": _moment(client["last_fired_at"])} for client in clients
                ],
                "spool": spool | {"oldest_at": _moment(spool["oldest_at"])},
            }
        )
        return
    click.echo(f"Home      {home}")
    for server in servers:
        click.echo(f"Server    {server['url']} (process {server['pid']})")
    if not servers:
        click.echo(f"Server    {_absence(str(home))}")
    if launching.runs_in_background(str(home)):
        click.echo(f"Log       {launching.log_path(str(home))} (holds the console's sign-in link)")
    if postgres:
        click.echo(f"Postgres  port {postgres.port} (process {postgres.pid})")
    elif has_server():
        click.echo("Postgres  not running")
    if paused:
        click.echo("Paused    no investigation starts until `hark resume`")
    click.echo(
        f"Hooks     last recorded {_ago(recorded_at)}" if recorded_at else "Hooks     nothing recorded yet"
    )
    for client in clients:
        setup, at = SETUPS[client["client"]], client["last_fired_at"]
        fired = f"last fired {_ago(at)}" if at else f"have never fired. {setup.trust}"
        click.echo(f"Client    {setup.title} in {client['project']}: its hooks {fired}")
    if trouble:
        click.echo(f"Trouble   {_ago(trouble['at'])}: {trouble['message']}")
    if spool["requests"]:
        waiting = f"{_count(spool['steps'], 'step')} of {_count(spool['runs'], 'run')}"
        notes = f" and {_count(spool['notes'], 'note')}" if spool["notes"] else ""
        click.echo(f"Spool     {waiting}{notes} waiting, the oldest from {_ago(spool['oldest_at'])}")
    else:
        click.echo("Spool     empty")


def _clients(health: Health) -> list[dict[str, Any]]:
    """Those that were connected on this machine, and those that a teammate connected in this repository."""
    here = repository_root(os.curdir)
    projects = dict.fromkeys([*((client, here) for client in SETUPS), *health.connections()])
    return [
        {"client": client, "project": project, "last_fired_at": health.fired_at(client, project)}
        for client, project in projects
        if any(SETUPS[client].is_connected(Path(project, path)) for path in SETUPS[client].paths)
    ]


def _spool(home: str) -> dict[str, Any]:
    entries = Spool(home).entries()
    return {
        "requests": len(entries),
        "runs": len({entry.run_id for entry in entries if entry.kind != "note"}),
        "steps": sum(entry.kind == "step" for entry in entries),
        "notes": sum(entry.kind == "note" for entry in entries),
        "bytes": sum(entry.size for entry in entries),
        "oldest_at": entries[0].written_ns / 1e9 if entries else None,
    }


def _absence(home: str) -> str:
    if not has_server():
        return "none of its own: hark-client uses the one at HARK_URL"
    if launching.is_starting(home):
        return "starting"
    if launching.is_stopped(home):
        return "not running; hooks leave it stopped until `hark serve` or `hark connect`"
    return "not running"


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _ago(at: float) -> str:
    seconds = max(0, time.time() - at)
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60))
    unit, size = next(((unit, size) for unit, size in units if seconds >= size), ("second", 1))
    return f"{_count(int(seconds // size), unit)} ago"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
