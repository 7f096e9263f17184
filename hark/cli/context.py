"""What every command needs: the terminal, and a way to Hark that leaves nothing running."""

import json
import os
import shlex
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

import click

from hark.client.destination import Destination
from hark.client.http import HttpTransport
from hark.discovery import NO_SERVER, has_server, running_servers
from hark.domain.access import Access
from hark.domain.errors import BadInput
from hark.domain.transport import Transport

if TYPE_CHECKING:
    from hark.local.instance import LocalInstance

# hark-client's commands share this module, and use neither of these.
if has_server():
    from rich.console import Console

    from hark.settings import Settings

    # Markup is off, so that users' text stays text. Style with `rich.text.Text`.
    console = Console(markup=False, highlight=False, emoji=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
workspace_option = click.option(
    "--workspace", metavar="NAME", help="A workspace of the local store, in place of the key's."
)


def progress(message: str) -> None:
    click.echo(message, err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=str))


@contextmanager
def open_instance(settings: "Settings | None" = None) -> Iterator["LocalInstance"]:
    """The store itself: HARK_DATABASE_URL, or the embedded one."""
    from hark.local.instance import LocalInstance

    # So that `kill` and a closed terminal unwind as Ctrl-C does.
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda received, _: sys.exit(128 + received))
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        # The HTTP server takes over SIGTERM, and would swallow an exit raised within a request.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with LocalInstance(settings or Settings(), progress) as instance:
        yield instance


def open_store() -> AbstractContextManager["LocalInstance"]:
    """For what only the store can do. With HARK_URL set, the embedded store is not the one meant."""
    if is_from_afar():
        raise BadInput(
            "This command works on the database, not through HARK_URL. Set HARK_DATABASE_URL to the "
            "server's database, or unset HARK_URL to use the local store."
        )
    return open_instance()


def is_from_afar() -> bool:
    """HARK_URL is the only way to the store."""
    settings = Settings()
    return bool(settings.text("HARK_URL")) and settings.database_url is None


@contextmanager
def open_as_owner(workspace: str | None) -> Iterator[Transport]:
    """The API, through the database where that is at hand. Whoever has the database needs no admin key."""
    if is_from_afar():
        with open_api(workspace) as api:
            yield api
        return

    from hark.api.events import InProcessTransport

    with open_instance() as instance:
        access = local_access(instance, workspace)
        yield InProcessTransport(instance.api, Access(access.workspace_id, access.key_id))


def local_access(instance: "LocalInstance", workspace: str | None = None) -> Access:
    """The named workspace, else the one that HARK_API_KEY opens, else `local`."""
    keys = instance.services.keys
    if workspace is not None:
        return Access(keys.find_workspace(workspace), allow_write=True)
    settings = instance.settings
    # A key for HARK_URL means nothing to the embedded store.
    elsewhere = settings.text("HARK_URL") and settings.database_url is None
    own_key = None if elsewhere else settings.text("HARK_API_KEY")
    return keys.authenticate(own_key or instance.key)


@contextmanager
def open_api(
    workspace: str | None = None, *, embeds: bool = False, imports: bool = False
) -> Iterator[Transport]:
    """The server at HARK_URL, else the same API in this process. `embeds`: it will finish or recall runs."""
    destination = Destination()
    if destination.url:
        if workspace is not None:
            raise BadInput("With HARK_URL set, HARK_API_KEY decides the workspace. Leave --workspace out.")
        yield HttpTransport(destination.url, os.environ.get("HARK_API_KEY", "").strip() or None)
        return
    if not has_server():
        if workspace is not None or not running_servers(destination.home):
            raise BadInput(NO_SERVER)
        yield destination
        return

    from hark.api.events import InProcessTransport

    with open_instance() as instance:
        if embeds:
            instance.prepare_embedder()
        if imports:
            instance.prepare_to_import()
        yield InProcessTransport(instance.api, local_access(instance, workspace))


def every_item(api: Transport, path: str, query: Mapping[str, object] | None = None) -> Iterator[Any]:
    """All the pages of a listing."""
    cursor = None
    while True:
        page = api.request("GET", path, query={"limit": 200, **(query or {}), "cursor": cursor})
        yield from page["items"]
        if (cursor := page["next_cursor"]) is None:
            return


def in_workspace(command: str, workspace: str | None) -> str:
    """A command to suggest, as it would be typed for this workspace."""
    return f"{command} --workspace {shlex.quote(workspace)}" if workspace else command
