"""`hark policy`."""

from typing import Any

import click

from hark.cli.context import local_access, open_store, workspace_option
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
    from hark.memory.governance.policies import Policy, runs_covered

    rule = Policy(**stated)
    if rule.older_than_days is not None and not 0 <= rule.older_than_days <= 36_500:
        raise BadInput("--older-than should be from 0 to 36,500 days.")
    for option, name in (("--environment", rule.environment), ("--skill-digest", rule.skill_digest)):
        if name is not None:
            exact_name(option, name)
    with open_store() as instance:
        workspace_id = local_access(instance, workspace).workspace_id
        covered = counted(len(runs_covered(instance.maintenance, workspace_id, rule)), "run")
        if not dry_run:
            instance.maintenance.execute("add_policy", workspace_id=workspace_id, id=rule.id, **vars(rule))
    if dry_run:
        click.echo(f"A rule to {rule} would cover {covered} now.")
    else:
        click.echo(f"Added {str(rule.id)[:8]}: {rule}. It covers {covered} now.")
        click.echo("A running server or the schedule applies it; so does `hark policy apply`.")


@policy.command("list")
@workspace_option
def list_policies(workspace: str | None) -> None:
    """List the workspace's rules."""
    from hark.memory.governance.policies import policies

    with open_store() as instance:
        rules = policies(instance.maintenance, local_access(instance, workspace).workspace_id)
    click.echo("\n".join(f"{str(rule.id)[:8]}  {rule}" for _, rule in rules) or "No policies: runs are kept.")


@policy.command()
@click.argument("reference", metavar="ID")
@workspace_option
def remove(reference: str, workspace: str | None) -> None:
    """Remove a rule. What it has done stays done."""
    from hark.memory.governance.policies import policies

    with open_store() as instance:
        workspace_id = local_access(instance, workspace).workspace_id
        for _, rule in policies(instance.maintenance, workspace_id):
            if reference in (str(rule.id), str(rule.id)[:8]):
                instance.maintenance.execute("remove_policy", workspace_id=workspace_id, id=rule.id)
                click.echo(f"Removed the rule to {rule}.")
                return
    raise NotFound(f"There is no policy {reference!r}. `hark policy list` shows their ids.")


@policy.command()
@workspace_option
def apply(workspace: str | None) -> None:
    """Apply the workspace's rules now."""
    from hark.memory.governance.policies import Action, apply_policies

    with open_store() as instance:
        workspace_id = local_access(instance, workspace).workspace_id
        actions: dict[Action, str] = {"invalidate": "Invalidated", "erase": "Erased"}
        for action, done in actions.items():
            total = 0
            while count := apply_policies(
                instance.services.memory, instance.maintenance, action, workspace_id
            ):
                total += count
            click.echo(f"{done} {counted(total, 'run')}.")
