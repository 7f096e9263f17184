"""`hark serve` and `hark stop`."""

import logging
from contextlib import suppress

import click

from hark.cli.context import open_instance
from hark.client.launching import forget_stop, note_stop
from hark.local.home import home_of
from hark.settings import Settings

DEFAULT_PORT = 8765


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="0 takes a free one.",
)
def serve(port: int) -> None:
    """Serve the API and the web page on 127.0.0.1."""
    from hark.local import serving

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    # The public limits protect a bill. Here the only visitor is the owner.
    roomy = ("RUNS_PER_DAY", "RUNS_IN_ALL", "DEMOS_PER_CLIENT_HOUR", "RUNS_PER_CLIENT_HOUR")
    settings = Settings({f"HARK_DEMO_{name}": "1000000" for name in roomy} | dict(Settings().environ))

    with suppress(KeyboardInterrupt), open_instance(settings) as instance:
        forget_stop(str(instance.home))
        instance.prepare_investigations()
        serving.serve(instance, port, click.echo)


@click.command()
def stop() -> None:
    """Stop the local server and the embedded Postgres."""
    from hark.local.postgres import postgres_status, stop_postgres
    from hark.local.serving import stop_servers

    home = home_of(Settings())
    had_postgres = postgres_status(home) is not None
    note_stop(str(home))
    servers = stop_servers(home)
    stop_postgres(home)
    stopped = [name for name, ran in (("the server", servers), ("Postgres", had_postgres)) if ran]
    click.echo(f"Stopped {' and '.join(stopped)}." if stopped else "Nothing was running.")
