"""`hark migrate`."""

import click

from hark.cli.context import open_instance
from hark.domain.errors import BadInput
from hark.settings import Settings


@click.command()
@click.option(
    "--runtime-role", metavar="ROLE", help="Default: the role of HARK_DATABASE_URL, if it is another."
)
def migrate(runtime_role: str | None) -> None:
    """Bring the database up to this version.

    Also grants the runtime role its rights.
    """
    from hark.store import migrate as store
    from hark.store.roles import other_role
    from hark.store.schema import migrations

    settings = Settings()
    owner_url = settings.maintenance_url or settings.database_url
    if owner_url is None:
        if runtime_role is not None:
            raise BadInput(
                "--runtime-role goes with HARK_DATABASE_URL. The embedded store has its own roles."
            )
        with open_instance(settings):
            pass
    else:
        role = runtime_role or other_role(settings.database_url or owner_url, owner_url)
        store.migrate(owner_url, role, regrant=role is not None)
    click.echo(f"The schema is at version {migrations()[-1].version}.")
