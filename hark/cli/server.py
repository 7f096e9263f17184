"""`hark serve` and `hark stop`."""

from contextlib import ExitStack, suppress
from pathlib import Path

import click

from hark.cli.context import open_instance
from hark.client.launching import forget_stop, note_stop
from hark.discovery import hark_home
from hark.domain.errors import BadInput
from hark.settings import Settings

DEFAULT_PORT = 8765
# The demo's limits protect a bill. On a private server the only visitor is the owner.
_PRIVATE_DEFAULTS = {
    f"HARK_DEMO_{limit}": "1000000"
    for limit in ("RUNS_PER_DAY", "RUNS_IN_ALL", "DEMOS_PER_CLIENT_HOUR", "RUNS_PER_CLIENT_HOUR")
}
_SHARED_DEFAULTS = {"HARK_DEMOS": "off"}


@click.command()
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    show_default=True,
    help="0.0.0.0 or :: listens on every interface.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="0 takes a free one.",
)
@click.option(
    "--workers", type=click.IntRange(min=1), help="Processes that answer.  [default: HARK_WORKERS, or 1]"
)
@click.option(
    "--sign-in/--no-sign-in", default=None, help="Print one-time links that open the console as admin."
)
def serve(host: str, port: int, workers: int | None, sign_in: bool | None) -> None:
    """Serve the API and the console.

    A server that other machines can reach, directly or through a trusted proxy, prints no sign-in links
    without --sign-in, and offers no anonymous demos without HARK_DEMOS=on.
    """
    from hark.local import server, serving

    if not host.strip():
        raise BadInput("--host is empty. Give an address, or 0.0.0.0 for every interface.")
    serving.configure_logging()
    given = Settings()
    with suppress(KeyboardInterrupt), server.listen(host, port) as listener:
        is_private = server.is_private(listener) and not given.trusted_proxies
        defaults = _PRIVATE_DEFAULTS if is_private else _SHARED_DEFAULTS
        settings = Settings(given.environ | {name: given.text(name) or v for name, v in defaults.items()})
        with ExitStack() as stack:
            stack.callback(serving.exit_soon)
            instance = stack.enter_context(open_instance(settings))
            forget_stop(str(instance.home))
            instance.prepare_investigations()
            if is_private or settings.database_url is None:
                _ = instance.key  # made now, for the hooks on this machine
            signs_in = is_private if sign_in is None else sign_in
            serving.serve(
                instance, listener, click.echo, workers=workers or settings.workers, signs_in=signs_in
            )


@click.command()
def stop() -> None:
    """Stop the local server and the embedded Postgres."""
    from hark.local.postgres import postgres_status, stop_postgres
    from hark.local.serving import stop_servers

    home = Path(hark_home())
    had_postgres = postgres_status(home) is not None
    note_stop(str(home))
    servers = stop_servers(home)
    stop_postgres(home)
    stopped = [name for name, ran in (("the server", servers), ("Postgres", had_postgres)) if ran]
    click.echo(f"Stopped {' and '.join(stopped)}." if stopped else "Nothing was running.")
