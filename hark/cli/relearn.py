"""`hark relearn`."""

from typing import TYPE_CHECKING
from uuid import UUID

import click

from hark.cli.context import (
    is_from_afar,
    json_option,
    local_access,
    open_api,
    open_store,
    print_json,
    workspace_option,
)
from hark.cli.rendering import counted

if TYPE_CHECKING:
    from hark.memory.service import Memory


@click.command()
@workspace_option
@json_option
def relearn(workspace: str | None, as_json: bool) -> None:
    """Derive memory again from the recorded steps. Safe to stop and run again.

    Invalidations, approvals and erasures stay. Upkeep does this unasked after an upgrade.
    """
    from hark import learning
    from hark.memory.relearning import request_relearning

    if is_from_afar():
        with open_api(workspace) as api:
            rounds = [api.request("POST", "/v1/relearn")]
            # Upkeep works on it too, and asking once it has finished would begin it again.
            while api.request("GET", "/v1/relearn")["runs_left"]:
                rounds.append(api.request("POST", "/v1/relearn"))
        runs, version = sum(each["runs_done"] for each in rounds), rounds[-1]["rules_version"]
    else:
        with open_store() as instance:
            memory, workspace_id = instance.services.memory, local_access(instance, workspace).workspace_id
            request_relearning(memory.database, workspace_id)
            runs, version = catch_up(memory, workspace_id), str(learning.VERSION)
    if as_json:
        print_json({"runs": runs, "rules_version": version})
    else:
        click.echo(f"Learned again from {counted(runs, 'run')}, by version {version} of the rules.")


def catch_up(memory: "Memory", workspace_id: UUID) -> int:
    """Relearn what is waiting in the workspace, showing progress at a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    from hark.memory import relearning

    stderr = Console(stderr=True)
    with Progress(console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task("Learning", total=relearning.runs_left(memory.database, workspace_id))
        return relearning.relearn(memory, workspace_id, progress=lambda: bar.advance(task))
