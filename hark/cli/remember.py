"""`hark remember`."""

import os

import click

from hark.client.destination import Destination
from hark.client.hooks.facts import fact_body, open_run, undelivered_line
from hark.client.outbox import FINAL, Outbox
from hark.domain.errors import BadInput, HarkError

_SECONDS = 10


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("text", nargs=-1, required=True)
@click.option("--replaces", metavar="ID", help="A fact that is no longer true.")
def remember(text: tuple[str, ...], replaces: str | None) -> None:
    """State a fact for the run that is open in this repository."""
    run_id, session = open_run(os.curdir)
    body = fact_body(session, " ".join(text), replaces)
    troubles: list[HarkError] = []
    answer = Outbox(Destination(), _SECONDS, troubles.append).send(run_id, "fact", body)
    if answer is not None:
        click.echo("Hark has it.")
    elif troubles and isinstance(troubles[-1], FINAL):
        raise BadInput(troubles[-1].message)
    else:
        click.echo(undelivered_line(body))
