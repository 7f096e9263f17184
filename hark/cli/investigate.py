"""`hark investigate`."""

import os
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from hark.cli.context import (
    console,
    in_workspace,
    json_option,
    local_access,
    open_instance,
    print_json,
    workspace_option,
)
from hark.cli.rendering import report_lines
from hark.domain.access import Access
from hark.domain.errors import BadInput
from hark.hosted.runs.jobs import Job, Writes
from hark.settings import Settings

if TYPE_CHECKING:
    from hark.local.instance import LocalInstance


@click.command()
@click.argument("workflow")
@click.argument("task")
@click.option("--target", metavar="URL", help="The system to look at, in place of the environment's own.")
@click.option("--environment", metavar="NAME", help="Default: the workflow's first.")
@click.option("--allow-write", is_flag=True, help="Let tools that write do so.")
@click.option("--dry-run", is_flag=True, help="Record what tools that write would do, and do nothing.")
@click.option("--run-code", is_flag=True, help="Have a model propose a patch, and try it in a sandbox.")
@click.option("--fail-on-findings", is_flag=True, help="Exit with 3 on any finding but nothing_wrong.")
@workspace_option
@json_option
def investigate(
    workflow: str,
    task: str,
    target: str | None,
    environment: str | None,
    allow_write: bool,
    dry_run: bool,
    run_code: bool,
    fail_on_findings: bool,
    workspace: str | None,
    as_json: bool,
) -> None:
    """Run one investigation on this machine.

    WORKFLOW is an installed workflow's name, or a folder. Exits with 1 when the run fails.
    """
    from hark.hosted.workflows import locate

    if target is not None and not target.strip():
        raise BadInput("--target is empty. Give it a value, or leave it out.")
    settings = Settings()
    name, folders = locate(workflow, settings.workflow_folders)
    settings = Settings({**settings.environ, "HARK_WORKFLOWS": os.pathsep.join(map(str, folders))})
    writes: Writes = "simulate" if dry_run else "allow" if allow_write else "refuse"
    # What a workflow's own Python prints is no part of the report.
    with redirect_stdout(sys.stderr), open_instance(settings) as instance:
        resolved = instance.services.investigations.catalog.resolve(name, environment)
        instance.prepare_investigations()
        job = Job(*resolved, writes=writes, own_target=target is not None, run_code=run_code)
        run = run_to_end(instance, local_access(instance, workspace), job, task, target)
    if as_json:
        print_json(run["report"])
    else:
        console.print(*report_lines(run), sep="\n")
        if patch := run["report"]["patch"]:
            # Not through the console, which would wrap its lines and expand its tabs.
            click.echo(f"\n{patch}", nl=False)
    if run["status"] != "succeeded":
        for spared in () if as_json else run["report"]["spared"]:
            command = in_workspace(f"hark invalidate {spared['lesson_id']} --reason mended", workspace)
            click.echo(f"If {spared['tool'] or 'a withheld call'} works now: {command}")
        raise SystemExit(1)
    if fail_on_findings and any(finding["kind"] != "nothing_wrong" for finding in run["findings"]):
        raise SystemExit(3)


def run_to_end(
    instance: "LocalInstance", access: Access, job: Job, task: str, target: str | None = None
) -> Any:
    """The finished run as the API shows it. An interrupt cancels it."""
    from hark.api.events import InProcessTransport

    investigations = instance.services.investigations
    run_id = investigations.start(access, job, task, target=target)
    try:
        investigations.work(access.workspace_id, run_id, target=target)
    except (KeyboardInterrupt, SystemExit):
        investigations.cancel(access, run_id)
        raise
    return InProcessTransport(instance.api, access).request("GET", f"/v1/runs/{run_id}")
