"""`hark note`, `hark holdout` and `hark impact`."""

import getpass
from collections.abc import Callable
from typing import Any, TypeVar

import click
from rich.table import Table
from rich.text import Text

from hark.cli.context import console, every_item, json_option, open_api, print_json, workspace_option
from hark.cli.rendering import counted
from hark.domain.errors import BadInput
from hark.domain.transport import Transport

Command = TypeVar("Command", bound=Callable[..., Any])

_LABELS = {
    "success": "success rate",
    "failures": "failures a run",
    "calls": "calls a run",
    "dollars": "cost a run",
}
_VERDICT_STYLES = {"better with memory": "green", "worse with memory": "red"}


def _scope_options(command: Command) -> Command:
    for name in ("environment", "workflow", "skill"):
        command = click.option(f"--{name}", help="May be left out when the rest name one known scope.")(
            command
        )
    return workspace_option(command)


@click.command()
@click.argument("text")
@click.option("--author", default=getpass.getuser, help="Default: your login name.")
@_scope_options
def note(text: str, author: str, workspace: str | None, **scope: str | None) -> None:
    """Add a note to a scope. Briefs quote it as your statement."""
    with open_api(workspace) as api:
        added = api.request(
            "POST", "/v1/notes", {"scope": one_scope(api, scope), "text": text, "author": author}
        )
        fits = api.request("GET", f"/v1/memories/{added['id']}")["fits"]
    click.echo(f"Added note {added['id']}.")
    if not fits:
        click.echo("Briefs have no room for it. Write a shorter one, or unpin another.", err=True)


@click.command()
@click.argument("share", type=click.FloatRange(0, 1))
@_scope_options
def holdout(share: float, workspace: str | None, **scope: str | None) -> None:
    """Keep memory from a random SHARE of a scope's runs, such as 0.2."""
    with open_api(workspace) as api:
        chosen = one_scope(api, scope)
        api.request("POST", "/v1/holdout", {"scope": chosen, "share": share})
    click.echo(f"{share:.0%} of runs in {_name(chosen)} will go without memory. `hark impact` compares them.")


@click.command()
@_scope_options
@json_option
def impact(workspace: str | None, as_json: bool, **scope: str | None) -> None:
    """Count what recipes and facts saved, and compare with runs held out."""
    with open_api(workspace) as api:
        scopes = [item["scope"] for item in every_item(api, "/v1/scopes", scope)]
        if not scopes and any(scope.values()):
            raise BadInput("No known scope matches. Names are compared exactly, and `hark runs` shows them.")
        answers = [api.request("GET", "/v1/impact", query=each) for each in scopes]
    measured = [
        answer
        for answer in answers
        if answer["holdout"] or any(measure["without_memory"]["runs"] for measure in answer["measures"])
    ]
    helped = [answer for answer in answers if answer.get("know_how", {}).get("runs")]
    if as_json:
        print_json([answer for answer in answers if answer in measured or answer in helped])
        return
    for answer in helped:
        saved = answer["know_how"]
        click.echo(
            f"{_name(answer['scope'])}: {counted(saved['runs'], 'run')} followed "
            f"{counted(saved['recipes'], 'recipe')} and {counted(saved['facts'], 'fact')}, "
            f"which saved about {counted(saved['calls_saved'], 'call')}."
        )
    for answer in measured:
        console.print(Text(f"{_name(answer['scope'])}, holding out {answer['holdout']:.0%}", "bold"))
        console.print(_table(answer["measures"]))
    if measured:
        fewest = measured[0]["fewest_runs"]
        console.print(
            f"The intervals hold together at 95%. A verdict takes {fewest} runs a group.", style="dim"
        )
    else:
        click.echo("There are too few runs to compare: none was held out. `hark holdout 0.2` begins that.")


def one_scope(api: Transport, stated: dict[str, str | None]) -> dict[str, Any]:
    if all(stated.values()):
        return stated
    known = [item["scope"] for item in every_item(api, "/v1/scopes", stated)]
    if len(known) != 1:
        choices = "".join(f"\n  {_name(scope)}" for scope in known[:10])
        raise BadInput(
            f"{len(known)} known scopes match. Give --skill, --workflow and --environment.{choices}"
        )
    return dict(known[0])


def _name(scope: dict[str, Any]) -> str:
    return " / ".join(scope[part] for part in ("skill", "workflow", "environment"))


def _table(measures: list[Any]) -> Table:
    table = Table("", "with memory", "without", "difference", "verdict", box=None)
    for measure in measures:
        shape = {"success": ".0%", "dollars": ".4f"}.get(measure["name"], ".2f")
        groups = [measure[side] for side in ("with_memory", "without_memory")]
        means = [f"{'-' if g['mean'] is None else format(g['mean'], shape)} (n={g['runs']})" for g in groups]
        interval = (
            "" if measure["low"] is None else f"{measure['low']:+{shape}} to {measure['high']:+{shape}}"
        )
        verdict = Text(measure["verdict"], _VERDICT_STYLES.get(measure["verdict"], "dim"))
        table.add_row(_LABELS[measure["name"]], *means, interval, verdict)
    return table
