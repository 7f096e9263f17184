"""`hark keys`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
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
@click.option(
    "--role",
    type=click.Choice(["read", "report", "write", "admin"]),
    default="admin",
    show_default=True,
    help="Give an agent report or write: an admin key can approve what it states.",
)
@click.option(
    "--environment", "environments", metavar="NAME", multiple=True, help="Only this one. Repeat it."
)
@click.option("--expires-in", "days", metavar="DAYS", type=click.FloatRange(0, 36_500, min_open=True))
@click.option("--name", default="key", help="What the key is for.")
@click.option("--allow-write", is_flag=True, help="May start investigations whose tools write.")
@click.option("--requests-per-minute", type=click.IntRange(min=0), help="Default 60,000; 0 for no limit.")
def create(
    workspace: str | None,
    requests_per_minute: int | None,
    environments: tuple[str, ...],
    days: float | None,
    **stated: Any,
) -> None:
    """Print a new key. It cannot be shown again."""
    if requests_per_minute is not None:
        stated["requests_per_minute"] = requests_per_minute or None
    if environments:
        stated["environments"] = list(environments)
    if days:
        stated["expires_at"] = (datetime.now(UTC) + timedelta(days=days)).isoformat()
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
    table = Table("id", "name", "ends in", "role", "state", "environments", box=None)
    table.columns[0].min_width = 36
    for key in items:
        table.add_row(
            key["id"],
            key["name"],
            key["hint"],
            key["role"],
            _state(key),
            ", ".join(key["environments"] or ["all"]),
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


def _state(key: Any) -> str:
    if key["revoked_at"] or not key["expires_at"]:
        return "revoked" if key["revoked_at"] else "live"
    has_expired = datetime.fromisoformat(key["expires_at"]) <= datetime.now(UTC)
    return "expired" if has_expired else f"until {key['expires_at'][:10]}"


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
