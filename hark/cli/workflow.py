"""Write, check and evaluate workflows."""

import json
import shlex
from pathlib import Path

import click

from hark.domain.errors import BadInput
from hark.redaction import clean
from hark.runtime.workflows import WorkflowCatalog, locate
from hark.settings import Settings

_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
def workflow() -> None:
    """Write, check and evaluate your own workflows."""


@workflow.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def new(folder: Path) -> None:
    """Write a workflow that runs as it is. A SKILL.md already in DIR is kept."""
    from hark.runtime.workflows.scaffold import scaffold

    name = scaffold(folder, _installed().folders())
    place = shlex.quote(str(folder))
    click.echo(f"Wrote the workflow {name} in {folder}. Try it, then make workflow.toml your own:\n")
    click.echo(f'  hark investigate {place} "Checkout is failing. What does the log say?"')
    click.echo(f"  hark workflow check {place}\n  hark workflow eval {place}")


@workflow.command()
@click.argument("reference", metavar="DIR")
@click.option("--environment", help="Try only this environment's connections.")
@click.option("--target", help="Use this in place of the environment's own target.")
@click.option("--offline", is_flag=True, help="Check the files, and connect to nothing.")
@_json
def check(reference: str, environment: str | None, target: str | None, offline: bool, as_json: bool) -> None:
    """Find a workflow's mistakes and try its connections. DIR may also be a workflow's name."""
    from hark.runtime.workflows.check import check_workflow

    name, folder = _find(reference)
    report = check_workflow(
        folder, Settings().text, environment=environment, target=target, connect=not offline
    )
    if as_json:
        listed = {
            label: [{"file": str(each.file), "key": each.key, "message": each.message} for each in problems]
            for label, problems in (("problems", report.problems), ("notes", report.notes))
        }
        click.echo(
            json.dumps({"workflow": name, "ok": not report.problems, **listed, "reached": report.reached})
        )
    else:
        lines = (
            ("ok", "green", report.reached),
            ("note", "yellow", report.notes),
            ("error", "red", report.problems),
        )
        for label, colour, entries in lines:
            for entry in entries:
                click.echo(f"{click.style(label.ljust(5), fg=colour)} {clean(str(entry))}")
        count = len(report.problems)
        click.echo(f"{name} has {count} mistake{'s' * (count > 1)}." if count else f"{name} is valid.")
    if report.problems:
        raise SystemExit(1)


@workflow.command("list")
@_json
def list_workflows(as_json: bool) -> None:
    """Show the bundled workflows and those in HARK_WORKFLOWS."""
    from dataclasses import asdict

    catalog = _installed()
    folders, summaries = catalog.folders(), catalog.summaries()
    for place in Settings().workflow_folders:
        if not WorkflowCatalog([place], Settings().text).folders():
            click.echo(f"There is no workflow in {place}. Check HARK_WORKFLOWS.", err=True)
    if as_json:
        listed = [{**asdict(each), "folder": str(folders[each.name])} for each in summaries]
        click.echo(json.dumps({"workflows": listed}))
        return
    for each in summaries:
        click.echo(click.style(each.name, bold=True) + click.style(f"  {folders[each.name]}", dim=True))
        if each.problem:
            click.echo(f"  {click.style('Broken:', fg='red')} " + each.problem.replace("\n", "\n  "))
        else:
            click.echo(f"  {clean(each.description).strip()}\n  Environments: {', '.join(each.environments)}")


@workflow.command()
@click.argument("reference", metavar="DIR")
@click.option("--source", help="The repository, as in https://github.com/OWNER/NAME.")
@click.option("--commit", help="The commit's full hash.")
@click.option("--path", help="The Skill's folder in the repository.")
@click.option("--sha256", help="Refuse a SKILL.md that has any other hash.")
@click.option("--environment", help="Pin it for this environment alone.")
def pin(reference: str, environment: str | None, **options: str | None) -> None:
    """Pin an outside Skill by source, commit and SHA-256.

    With none of those options, download and verify the Skills that are already pinned.
    """
    from hark.runtime.workflows.pinning import fetch_pins, pin_skill

    name, folder = _find(reference)
    if given := {key: value for key, value in options.items() if value is not None}:
        pinned, absent = pin_skill(folder, environment, given)
        click.echo(f"Pinned {pinned.path} at {pinned.commit}, SHA-256 {pinned.sha256}.")
        for file in absent:
            click.echo(f"It links to {file}, which the source does not have.", err=True)
        return
    pins = fetch_pins(folder)
    if not pins:
        raise BadInput(f"{name} pins no Skill. Pass --source, --commit and --path.")
    for each in pins:
        click.echo(f"Verified {each.path} at {each.commit}, SHA-256 {each.sha256}.")


def _installed() -> WorkflowCatalog:
    settings = Settings()
    return WorkflowCatalog(settings.workflow_folders, settings.text)


def _find(reference: str) -> tuple[str, Path]:
    settings = Settings()
    name, folders = locate(reference, settings.workflow_folders)
    return name, WorkflowCatalog(folders, settings.text).folder(name)
