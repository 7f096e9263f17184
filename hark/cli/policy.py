"""`hark policy`."""

from typing import Any

import click

from hark.cli.context import open_as_owner, workspace_option
from hark.cli.rendering import counted
from hark.domain.errors import BadInput, NotFound
from hark.formats.inputs import exact_name


@click.group()
def policy() -> None:
    """Invalidate or erase runs by age, Skill digest or environment."""


@policy.command()
@click.argument("action", type=click.Choice(["invalidate", "erase"]))
@click.option("--older-than", "older_than_days", metavar="DAYS", type=float)
@click.option("--environment", metavar="NAME")
@click.option("--skill-digest", metavar="DIGEST")
@click.option("--superseded-skill", is_flag=True, help="Runs whose Skill digest is not their scope's latest.")
@click.option("--dry-run", is_flag=True, help="Count the runs that it would cover, and add nothing.")
@workspace_option
def add(dry_run: bool, workspace: str | None, **stated: Any) -> None:
    """Add a standing rule. It covers the finished runs that meet all its conditions."""
    if not 0 <= (stated["older_than_days"] or 0) <= 36_500:
        raise BadInput("--older-than should be from 0 to 36,500 days.")
    for option in ("environment", "skill_digest"):
        if stated[option] is not None:
            exact_name(f"--{option.replace('_', '-')}", stated[option])
    with open_as_owner(workspace) as api:
        rule = api.request("POST", "/v1/policies", {**stated, "dry_run": dry_run})
    covered = counted(rule["runs"], "run")
    if dry_run:
        click.echo(f"A rule to {rule['text']} would cover {covered} now.")
    else:
        click.echo(f"Added {rule['id'][:8]}: {rule['text']}. It covers {covered} now.")
        click.echo("A running server or the schedule applies it; so does `hark policy apply`.")


@policy.command("list")
@workspace_option
def list_policies(workspace: str | None) -> None:
    """List the workspace's rules."""
    with open_as_owner(workspace) as api:
        rules = api.request("GET", "/v1/policies")["items"]
    click.echo(
        "\n".join(f"{rule['id'][:8]}  {rule['text']}" for rule in rules) or "No policies: runs are kept."
    )


@policy.command()
@click.argument("reference", metavar="ID")
@workspace_option
def remove(reference: str, workspace: str | None) -> None:
    """Remove a rule. What it has done stays done."""
    with open_as_owner(workspace) as api:
        for rule in api.request("GET", "/v1/policies")["items"]:
            if reference in (rule["id"], rule["id"][:8]):
                api.request("POST", f"/v1/policies/{rule['id']}/remove")
                click.echo(f"Removed the rule to {rule['text']}.")
                return
    raise NotFound(f"There is no policy {reference!r}. `hark policy list` shows their ids.")


@policy.command()
@workspace_option
def apply(workspace: str | None) -> None:
    """Apply the workspace's rules now."""
    with open_as_owner(workspace) as api:
        rounds = [api.request("POST", "/v1/policies/apply")]
        while rounds[-1]["more"]:
            rounds.append(api.request("POST", "/v1/policies/apply"))
    for done in ("invalidated", "erased"):
        click.echo(f"{done.capitalize()} {counted(sum(each[done] for each in rounds), 'run')}.")
    if left := rounds[-1]["erasures_left"]:
        click.echo(f"The server's upkeep erases {counted(left, 'run')} more.")
