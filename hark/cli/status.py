"""`hark status`."""

import click

from hark.cli.context import json_option, print_json
from hark.client.discovery import running_servers
from hark.local.home import FileSwitch, home_of
from hark.settings import Settings


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what is running on this machine."""
    from hark.local.postgres import postgres_status

    home = home_of(Settings())
    servers, postgres = running_servers(str(home)), postgres_status(home)
    paused = FileSwitch(home).is_paused()
    if as_json:
        database = postgres and {"pid": postgres.pid, "port": postgres.port}
        print_json({"home": home, "servers": servers, "postgres": database, "paused": paused})
        return
    click.echo(f"Home      {home}")
    for server in servers:
        click.echo(f"Server    {server['url']} (process {server['pid']})")
    if not servers:
        click.echo("Server    not running")
    click.echo(
        f"Postgres  port {postgres.port} (process {postgres.pid})" if postgres else "Postgres  not running"
    )
    if paused:
        click.echo("Paused    no investigation starts until `hark resume`")
