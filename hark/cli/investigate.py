"""`hark investigate`."""

import os
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import click

from hark.cli.context import (
    console,
    in_workspace,
    is_from_afar,
    json_option,
    local_access,
    open_api,
    open_instance,
    print_json,
    progress,
    workspace_option,
)
from hark.cli.rendering import report_lines
from hark.domain.access import Access
from hark.domain.errors import BadInput
from hark.domain.transport import Transport
from hark.domain.workflows import AUTO
from hark.hosted.runs.jobs import Job, Writes
from hark.redaction import clean
from hark.settings import Settings

if TYPE_CHECKING:
    from hark.local.instance import LocalInstance

_POLL_SECONDS = 0.5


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
    """Run one investigation: on the server at HARK_URL if that is set, or else on this machine.

    WORKFLOW is an installed workflow's name, a folder, or `auto` to have one chosen for the task.
    A folder and --target keep the run on this machine. Exits with 1 when the run fails.
    """
    if target is not None and not target.strip():
        raise BadInput("--target is empty. Give it a value, or leave it out.")
    why_here = "--target" if target is not None else "A workflow's folder" if _is_folder(workflow) else None
    if is_from_afar() and not why_here:
        asked: dict[str, Any] = {"workflow": workflow, "environment": environment, "task": task}
        # Sent only when asked for, since an older server does not know it.
        asked |= {"run_code": True} if run_code else {}
        with open_api(workspace) as api:
            asked["workflow"] = _chosen(api, workflow, task)
            run = _run_from_afar(api, asked | {"allow_write": allow_write, "dry_run": dry_run})
    else:
        if is_from_afar():
            progress(f"{why_here} keeps this run on this machine, in the local store. HARK_URL is not used.")
        writes: Writes = "simulate" if dry_run else "allow" if allow_write else "refuse"
        run = _run_here(workflow, task, target, environment, writes, run_code, workspace)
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


def _is_folder(workflow: str) -> bool:
    return (
        os.sep in workflow or workflow in (os.curdir, os.pardir) or Path(workflow, "workflow.toml").is_file()
    )


def _chosen(api: Transport, workflow: str, task: str) -> str:
    """The workflow that `auto` stands for. When that is unclear, it asks."""
    if workflow != AUTO or any(each["name"] == AUTO for each in api.request("GET", "/v1/workflows")["items"]):
        return workflow
    found = api.request("POST", "/v1/workflows/classify", {"task": task})
    if found["workflow"]:
        progress(f"Chose {found['workflow']}.")
        return str(found["workflow"])
    candidates = found["candidates"]
    listed = (
        clean(f"  {n}. {each['workflow']}: {each['description']}") for n, each in enumerate(candidates, 1)
    )
    question = "\n".join(["It is unclear which workflow this task is for.", *listed])
    if not (candidates and sys.stdin.isatty()):
        raise BadInput(f"{question}\nName one in place of `auto`.")
    click.echo(question, err=True)
    number = click.prompt("Which one", type=click.IntRange(1, len(candidates)), err=True)
    return str(candidates[number - 1]["workflow"])


def _run_from_afar(api: Transport, asked: dict[str, Any]) -> Any:
    """Polled, since a run can outlast one request. An interrupt cancels it."""
    run = api.request("POST", "/v1/investigations", asked | {"id": str(uuid4())})
    try:
        while run["status"] == "running":
            time.sleep(_POLL_SECONDS)
            run = api.request("GET", f"/v1/runs/{run['id']}")
    except KeyboardInterrupt:
        api.request("POST", f"/v1/investigations/{run['id']}/cancel")
        raise
    return run


def _run_here(
    workflow: str,
    task: str,
    target: str | None,
    environment: str | None,
    writes: Writes,
    run_code: bool,
    workspace: str | None,
) -> Any:
    from hark.api.events import InProcessTransport
    from hark.hosted.workflows import locate

    settings = Settings()
    name, folders = locate(workflow, settings.workflow_folders)
    settings = Settings({**settings.environ, "HARK_WORKFLOWS": os.pathsep.join(map(str, folders))})
    # What a workflow's own Python prints is no part of the report.
    with redirect_stdout(sys.stderr), open_instance(settings) as instance:
        access = local_access(instance, workspace)
        if name == AUTO:
            instance.prepare_embedder()
            name = _chosen(InProcessTransport(instance.api, access), name, task)
        resolved = instance.services.investigations.catalog.resolve(name, environment)
        instance.prepare_investigations()
        job = Job(*resolved, writes=writes, own_target=target is not None, run_code=run_code)
        return run_to_end(instance, access, job, task, target)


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
