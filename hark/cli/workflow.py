"""Write, check and evaluate workflows."""

import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hark.cli.context import json_option, open_instance, print_json
from hark.domain.errors import BadInput, HarkError
from hark.domain.values import JsonObject
from hark.hosted.workflows import WorkflowCatalog, locate
from hark.redaction import clean
from hark.settings import Settings

if TYPE_CHECKING:
    from hark.local.instance import LocalInstance


@click.group()
def workflow() -> None:
    """Write, check and evaluate your own workflows."""


@workflow.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def new(folder: Path) -> None:
    """Write a workflow that runs as it is. A SKILL.md already in DIR is kept."""
    from hark.hosted.workflows.scaffold import scaffold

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
@json_option
def check(reference: str, environment: str | None, target: str | None, offline: bool, as_json: bool) -> None:
    """Find a workflow's mistakes and try its connections. DIR may also be a workflow's name."""
    from hark.hosted.workflows.check import check_workflow

    name, folder = _find(reference)
    # What a workflow's own Python prints is no part of the report.
    with redirect_stdout(sys.stderr):
        report = check_workflow(
            folder,
            Settings().text,
            environment=environment,
            target=target,
            connect=not offline,
            installed=WorkflowCatalog([*Settings().workflow_folders, folder], Settings().text),
        )
    if as_json:
        listed = {
            label: [{"file": str(each.file), "key": each.key, "message": each.message} for each in problems]
            for label, problems in (("problems", report.problems), ("notes", report.notes))
        }
        print_json({"workflow": name, "ok": not report.problems, **listed, "reached": report.reached})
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


@workflow.command("eval")
@click.argument("reference", metavar="DIR")
@click.option("--target", help="For the examples that bring no target of their own.")
@json_option
def evaluate(reference: str, target: str | None, as_json: bool) -> None:
    """Run the examples cold and warm, to see whether memory helps. Your own memory is not touched."""
    from hark.hosted.workflows.manifest import read_manifest
    from hark.local.evaluation import Evaluation

    name, folder = _find(reference)
    manifest = read_manifest(folder)
    if not manifest.examples:
        raise BadInput(f"{name} has no examples. Add [[examples]] with a task to its workflow.toml.")
    results: list[JsonObject] = []
    with _scratch_instance(folder) as (instance, scratch_url):
        evaluation = Evaluation(instance.services, folder, manifest, scratch_url, target)
        for number, example in enumerate(manifest.examples, 1):
            try:
                with redirect_stdout(sys.stderr):
                    results.append(evaluation.compare(number))
            except HarkError as error:
                results.append({"task": example.task, "error": error.message})
            if not as_json:
                _show(results[-1])
    passed = sum(
        "error" not in each and each["cold"]["passed"] and each["warm"]["passed"] for each in results
    )
    if as_json:
        print_json({"workflow": name, "ok": passed == len(results), "examples": results})
    else:
        helped = sum(each.get("memory") == "helped" for each in results)
        click.echo(f"{passed} of {len(results)} passed cold and warm. Memory helped in {helped}.")
    if passed < len(results):
        raise SystemExit(1)


@contextmanager
def _scratch_instance(folder: Path) -> Iterator[tuple["LocalInstance", str]]:
    """Hark on a Postgres of its own, which an example may also fill, and that server's superuser."""
    from hark.local.postgres import EmbeddedPostgres

    elsewhere = ("HARK_DATABASE_URL", "HARK_MAINTENANCE_DATABASE_URL")
    environ = {name: value for name, value in Settings().environ.items() if name not in elsewhere}
    with tempfile.TemporaryDirectory(prefix="hark-eval-") as scratch:
        # Under root, Postgres runs as another user.
        Path(scratch).chmod(0o711)
        home = Path(scratch, "home")
        folders = os.pathsep.join(map(str, [*Settings().workflow_folders, folder]))
        settings = Settings({**environ, "HARK_HOME": str(home), "HARK_WORKFLOWS": folders})
        with open_instance(settings) as instance, EmbeddedPostgres(home) as server:
            instance.prepare_embedder()
            yield instance, server.superuser_url


def _show(result: JsonObject) -> None:
    click.secho(clean(result["task"]), bold=True)
    if "error" in result:
        click.echo(f"  {click.style('not run', fg='red')}  {result['error']}\n")
        return
    for label in ("cold", "warm"):
        run = result[label]
        mark = click.style("pass", fg="green") if run["passed"] else click.style("FAIL", fg="red")
        figures = [f"calls {run['tool_calls']}", f"failed {run['failures']}", f"{run['duration_ms']} ms"]
        figures += [f"{run['input_tokens']} tokens in"] if run["input_tokens"] else []
        figures += [f"withheld {', '.join(run['withheld'])}"] if run["withheld"] else []
        click.echo(f"  {label}  {mark}  {', '.join(figures)}")
        for line in () if run["passed"] else (*run["mismatches"], *(run["diagnosis"] or "").splitlines()):
            click.echo(f"        {clean(line)}")
    taught_by = result["taught_by"]
    why = f"after {clean(taught_by)!r}" if taught_by else "since warm repeated the task. Add taught_by to it."
    click.echo(f"  memory: {result['memory']}, {why}\n")


@workflow.command("list")
@json_option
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
        print_json({"workflows": listed})
        return
    for each in summaries:
        click.echo(click.style(each.name, bold=True) + click.style(f"  {folders[each.name]}", dim=True))
        if each.problem:
            click.echo(f"  {click.style('Broken:', fg='red')} " + each.problem.replace("\n", "\n  "))
        else:
            click.echo(f"  {clean(each.description).strip()}\n  Environments: {', '.join(each.environments)}")
            for environment, names in each.missing_targets.items():
                click.echo(f"  {environment} has no target. Set {' and '.join(names)}, or pass --target.")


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
    from hark.hosted.workflows.pinning import fetch_pins, pin_skill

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
