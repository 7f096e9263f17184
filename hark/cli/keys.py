"""`hark keys`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from rich.table import Table

from hark.cli.context import console, json_option, open_api, open_store, print_json, workspace_option
from hark.domain.access import Access
from hark.domain.transport import Transport


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command()
@click.option("--workspace", metavar="NAME", help="Made if there is none. Default: the current key's.")
@click.option("--role", type=click.Choice(["read", "write", "admin"]), default="admin", show_default=True)
@click.option("--name", default="key", help="What the key is for.")
@click.option("--allow-write", is_flag=True, help="May start investigations whose tools write.")
@click.option("--requests-per-minute", type=click.IntRange(min=0), help="Default 60,000; 0 for no limit.")
def create(workspace: str | None, requests_per_minute: int | None, **stated: Any) -> None:
    """Print a new key. It cannot be shown again."""
    if requests_per_minute is not None:
        stated["requests_per_minute"] = requests_per_minute or None
    with _api_in(workspace) as api:
        click.echo(api.request("POST", "/v1/keys", stated)["key"])


@keys.command("list")
@workspace_option
@json_option
def list_keys(workspace: str | None, as_json: bool) -> None:
    """List a workspace's keys."""
    with open_api(workspace) as api:
        items = api.request("GET", "/v1/keys")["items"]
    if as_json:
        print_json(items)
        return
    table = Table("id", "name", "ends in", "role", "state", box=None)
    table.columns[0].min_width = 36
    for key in items:
        table.add_row(
            key["id"], key["name"], key["hint"], key["role"], "revoked" if key["revoked_at"] else "live"
        )
    console.print(table)


@keys.command()
@click.argument("key_id", metavar="ID", type=click.UUID)
@workspace_option
def revoke(key_id: object, workspace: str | None) -> None:
    """Revoke a key, at once."""
    with open_api(workspace) as api:
        key = api.request("POST", f"/v1/keys/{key_id}/revoke")
    click.echo(f"Revoked {key['name']}, ending in {key['hint']}.")


@contextmanager
def _api_in(workspace: str | None) -> Iterator[Transport]:
    """Naming a workspace takes the store itself: no key can open another workspace."""
    if workspace is None:
        with open_api() as api:
            yield api
        return

    from hark.api.events import InProcessTransport

    with open_store() as instance:
        yield InProcessTransport(instance.api, Access(instance.services.keys.workspace(workspace)))
