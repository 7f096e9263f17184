"""`hark distill`."""

from itertools import islice

import click

from hark.cli.context import json_option, local_access, open_store, print_json, workspace_option
from hark.cli.rendering import counted
from hark.domain.errors import SetupError


@click.command()
@click.option("--skill", help="Only this skill's runs.")
@click.option("--workflow", help="Only this workflow's runs.")
@click.option("--environment", help="Only this environment's runs.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="Runs to give a model.")
@workspace_option
@json_option
def distill(limit: int, workspace: str | None, as_json: bool, **scope: str | None) -> None:
    """Have a model propose facts for runs whose agent stated none.

    The steps of runs that had to search or struggle go to a model from HARK_MODELS, newest first and within
    its budgets. Each run is read once, so running this again goes on with older ones.
    """
    from hark.hosted import distilling

    done = []
    with open_store() as instance:
        services = instance.services
        if services.settings.models is None:
            raise SetupError("Distilling needs a model. Name one in HARK_MODELS; docs/models.md says how.")
        access = local_access(instance, workspace)
        runs = distilling.distill(services.memory, services.settings, services.secrets, access, scope)
        for found in islice(runs, limit):
            done.append(found)
            for fact in () if as_json else found.facts:
                click.echo(f"{fact['state']:8} {fact['text']}")
    if as_json:
        print_json([vars(found) for found in done])
    elif done:
        facts = {fact["id"] for found in done for fact in found.facts}
        click.echo(f"Read {counted(len(done), 'run')} and found {counted(len(facts), 'fact')}.")
    else:
        click.echo("No run is left that had to search or struggle and has no facts.")
