"""`hark review` and `hark restore`."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from hark.cli.context import console, every_item, json_option, open_api, print_json, workspace_option
from hark.cli.memories import memory_lines, title_of
from hark.cli.runs import find_memory_id
from hark.domain.errors import Conflict
from hark.domain.transport import Transport
from hark.domain.values import JsonObject

_CHOICES = {"a": "approve", "w": "reword", "p": "pin", "r": "reject", "s": "skip", "q": "quit"}
_reason = click.option("--reason", help="Kept in the audit trail.")


@click.group(invoke_without_command=True)
@click.option("--skill")
@click.option("--workflow")
@click.option("--environment")
@workspace_option
@json_option
@click.pass_context
def review(context: click.Context, /, workspace: str | None, as_json: bool, **scope: str | None) -> None:
    """Go through what is held, disputed or newly stated.

    At a terminal it asks about each. Otherwise it lists them, and the commands below decide.
    """
    context.obj = workspace
    if context.invoked_subcommand:
        return
    with open_api(workspace) as api:
        queue = list(every_item(api, "/v1/memories", {**scope, "state": "to_review"}))
        if as_json:
            print_json(queue)
            return
        for number, memory in enumerate(queue, 1):
            console.print(f"{number} of {len(queue)}", *memory_lines(memory), "", sep="\n")
            if sys.stdin.isatty() and not _ask(api, memory):
                return
    if not queue:
        click.echo("Nothing waits for review.")
    elif not sys.stdin.isatty():
        click.echo("Decide with `hark review approve ID`, or with reword, pin or reject.")


@review.command()
@click.argument("references", metavar="ID...", nargs=-1, required=True)
@_reason
@workspace_option
def approve(references: Sequence[str], reason: str | None, workspace: str | None) -> None:
    """Let what is held reach runs, and overrule a dispute."""
    _decide(workspace, references, "approve", "Approved", reason=reason)


@review.command()
@click.argument("reference", metavar="ID")
@click.argument("text")
@_reason
@workspace_option
def reword(reference: str, text: str, reason: str | None, workspace: str | None) -> None:
    """Give runs your own words in its place."""
    _decide(workspace, [reference], "approve", "Reworded", reason=reason, text=text)


@review.command()
@click.argument("references", metavar="ID...", nargs=-1, required=True)
@click.option("--off", is_flag=True, help="Unpin.")
@_reason
@workspace_option
def pin(references: Sequence[str], off: bool, reason: str | None, workspace: str | None) -> None:
    """Keep it in every brief while it is believed."""
    _decide(workspace, references, "pin", "Unpinned" if off else "Pinned", reason=reason, pinned=not off)


@review.command()
@click.argument("references", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", required=True, help="Kept in the audit trail.")
@workspace_option
def reject(references: Sequence[str], reason: str, workspace: str | None) -> None:
    """Invalidate it. `hark restore` undoes that."""
    _decide(workspace, references, "invalidate", "Rejected", reason=reason)


@review.command()
@click.argument("reference", metavar="ID")
@click.argument("environment")
@_reason
@workspace_option
def promote(reference: str, environment: str, reason: str | None, workspace: str | None) -> None:
    """Copy it to another environment, with its provenance."""
    with open_api(_workspace(workspace)) as api:
        path = f"/v1/memories/{find_memory_id(api, reference)}"
        scope = api.request("GET", path)["scope"] | {"environment": environment}
        copy = api.request("POST", f"{path}/promote", {"scope": scope, "reason": reason})
    click.echo(f"Promoted to {environment} as {title_of(copy)}")


@review.command("facts")
@click.argument("which", type=click.Choice(["all", "held"]))
@workspace_option
def require_approval(which: str, workspace: str | None) -> None:
    """Say which facts need approval before they reach a run."""
    with open_api(_workspace(workspace)) as api:
        api.request("POST", "/v1/workspace", {"facts_need_approval": which == "all"})
    click.echo("Every fact now needs approval." if which == "all" else "Only held facts now need approval.")


@click.command()
@click.argument("references", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", required=True, help="Kept in the audit trail.")
@workspace_option
@json_option
def restore(references: Sequence[str], reason: str, workspace: str | None, as_json: bool) -> None:
    """Undo an invalidation. A run's id names its experience."""
    with open_api(workspace, embeds=True) as api:
        for memory_id in [find_memory_id(api, reference) for reference in references]:
            memory = api.request("POST", f"/v1/memories/{memory_id}/restore", {"reason": reason})
            if as_json:
                print_json(memory)
            else:
                click.echo(
                    f"Restored {title_of(memory)}\nAs its evidence now stands, it is {memory['state']}."
                )


def _workspace(stated: str | None) -> str | None:
    """It may also be named before the command."""
    earlier: str | None = click.get_current_context().obj
    return stated or earlier


def _decide(workspace: str | None, references: Sequence[str], action: str, done: str, **body: Any) -> None:
    with open_api(_workspace(workspace)) as api:
        for memory_id in [find_memory_id(api, reference) for reference in references]:
            click.echo(f"{done} {title_of(api.request('POST', f'/v1/memories/{memory_id}/{action}', body))}")


def _ask(api: Transport, memory: JsonObject) -> bool:
    """False to stop."""
    question = "[a]pprove, re[w]ord, approve and [p]in, [r]eject, [s]kip or [q]uit"
    choice = _CHOICES[
        click.prompt(question, default="s", type=click.Choice(list(_CHOICES)), show_choices=False)
    ]
    path = f"/v1/memories/{memory['id']}"
    try:
        if choice == "reject":
            api.request(
                "POST", f"{path}/invalidate", {"reason": click.prompt("Reason", default="Rejected in review")}
            )
        elif choice in ("approve", "reword", "pin"):
            text = click.prompt("Your words") if choice == "reword" else None
            api.request("POST", f"{path}/approve", {"version": memory["version"], "text": text})
        if choice == "pin":
            api.request("POST", f"{path}/pin", {})
    except Conflict as error:
        click.echo(error.message, err=True)
    click.echo()
    return choice != "quit"
