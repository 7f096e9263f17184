"""`hark runs`, `hark show` and `hark invalidate`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any
from uuid import UUID

import click
from rich.table import Table
from rich.text import Text

from hark.cli.context import console, every_item, json_option, open_api, print_json, workspace_option
from hark.cli.memories import SHORT_ID, detail_lines, memory_lines, title_of
from hark.cli.rendering import call_line, report_lines, status_text
from hark.domain.errors import BadInput, NotFound
from hark.domain.transport import Transport
from hark.domain.values import JsonObject
from hark.memory.recall.wording import one_line


@click.command()
@click.option("--skill")
@click.option("--workflow")
@click.option("--environment")
@click.option("--status", type=click.Choice(["running", "succeeded", "failed", "unknown", "cancelled"]))
@click.option("--search", metavar="TEXT", help="Text in the task or in an error, or the start of the id.")
@click.option("--limit", type=click.IntRange(min=1), default=20, show_default=True)
@workspace_option
@json_option
def runs(limit: int, workspace: str | None, as_json: bool, **filters: str | None) -> None:
    """List runs, newest first."""
    with open_api(workspace) as api:
        items = list(islice(every_item(api, "/v1/runs", filters), limit))
    if as_json:
        print_json(items)
        return
    if not items:
        nothing = "No runs here. `hark import FILE` brings in an agent's transcripts."
        click.echo("No runs match. Names are compared exactly." if any(filters.values()) else nothing)
        return
    table = Table("id", "started", "status", "calls", "failed", "environment", "task", box=None)
    for column, width in zip(table.columns, (SHORT_ID, 10, 9, 5, 6), strict=False):
        column.min_width = width
    for run in items:
        table.add_row(
            run["id"][:SHORT_ID],
            run["started_at"][:10],
            status_text(run["status"]),
            str(run["tool_calls"]),
            str(run["failures"]),
            Text(run["scope"]["environment"], no_wrap=True, overflow="ellipsis"),
            Text(one_line(run["task"], 80), no_wrap=True, overflow="ellipsis"),
        )
    console.print(table)


@click.command()
@click.argument("reference", metavar="ID")
@workspace_option
@json_option
def show(reference: str, workspace: str | None, as_json: bool) -> None:
    """Show a run or a memory, with its evidence. The start of an id will do."""
    with open_api(workspace) as api:
        kind, found = find(api, reference)
        while found.get("next_after"):
            more = api.request("GET", f"/v1/runs/{found['id']}", query={"after": found["next_after"]})
            found |= {"steps": found["steps"] + more["steps"], "next_after": more["next_after"]}
        record = found if kind == "runs" else _record_of(api, found)
    if as_json:
        print_json(record)
    elif kind == "runs":
        console.print(*report_lines(found), sep="\n")
    else:
        told = _experience_lines(record) if found["kind"] == "experience" else ()
        console.print(*memory_lines(found), *told, *detail_lines(found), sep="\n")


@click.command()
@click.argument("references", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", required=True, help="Kept in the audit trail.")
@click.option("--dry-run", is_flag=True, help="List what would go, and change nothing.")
@click.option(
    "--yes", is_flag=True, help="Do not ask when other memories go too. It asks only at a terminal."
)
@workspace_option
@json_option
def invalidate(
    references: Sequence[str], reason: str, dry_run: bool, yes: bool, workspace: str | None, as_json: bool
) -> None:
    """Take memories out of use, until `hark restore`. A run's id names its experience.

    With --json, it prints one object for each.
    """
    with open_api(workspace) as api:
        # All are tried first, so that a mistyped id leaves nothing half done.
        ids = [find_memory_id(api, reference) for reference in references]
        paths = [f"/v1/memories/{memory_id}/invalidate" for memory_id in ids]
        plans = [api.request("POST", path, {"reason": reason, "dry_run": True}) for path in paths]
        others = {each["id"]: each for plan in plans for each in plan["also"]}
        for each in others.values():
            click.echo(f"Goes with it, in {each['scope']['environment']}: {title_of(each)}", err=as_json)
        if others and not (yes or dry_run) and sys.stdin.isatty():
            click.confirm("Go on?", abort=True, err=True)
        for memory_id, path, plan in zip(ids, paths, plans, strict=True):
            memory = plan if dry_run else api.request("POST", path, {"reason": reason})
            if as_json:
                print_json(_record_of(api, memory | {"asked_id": memory_id}))
            else:
                click.echo(f"{'Would invalidate' if dry_run else 'Invalidated'} {title_of(plan)}")
    if not (as_json or dry_run):
        click.echo("`hark show` still reads it, and `hark restore` brings it back.")


def find_memory_id(api: Transport, reference: str) -> str:
    kind, found = find(api, reference)
    if kind == "runs" and found["experience_id"] is None:
        raise BadInput(f"Run {found['id']} has not finished, so nothing was learned from it yet.")
    return str(found["experience_id" if kind == "runs" else "asked_id"])


def find(api: Transport, reference: str) -> tuple[str, Any]:
    """The listing that has it, "memories" or "runs", and what it is."""
    try:
        full_id = str(UUID(reference))
    except ValueError:
        full_id = _completed(api, reference.strip().lower())
    with suppress(NotFound):
        return "runs", api.request("GET", f"/v1/runs/{full_id}")
    with suppress(NotFound):
        return "memories", api.request("GET", f"/v1/memories/{full_id}") | {"asked_id": full_id}
    raise NotFound(f"No run or memory of this workspace has the id {full_id}.")


def _completed(api: Transport, start: str) -> str:
    if len(start) < 6 or start.strip("0123456789abcdef-"):
        raise BadInput("ID should be a UUID, or its first six characters or more, as `hark runs` shows.")
    for path, query in (("memories", {}), ("runs", {}), ("memories", {"kind": "experience"})):
        items = every_item(api, f"/v1/{path}", {"search": start, **query})
        named = ((item["id"], *(item.get("lesson") or {}).get("lesson_ids", ())) for item in items)
        ids = [each for its in named if (each := next((id_ for id_ in its if id_.startswith(start)), None))]
        if len(ids) > 1:
            raise BadInput(f"{start} begins several ids: {', '.join(ids[:5])}. Give more of it.")
        if ids:
            return str(ids[0])
    raise NotFound(f"No id in this workspace begins with {start}.")


def _record_of(api: Transport, memory: JsonObject) -> JsonObject:
    """For --json: a lesson, a note or an experience as its own route gives it, with the memory inside."""
    shown = {name: value for name, value in memory.items() if name != "asked_id"}
    if memory["kind"] in ("recipe", "fact"):
        return shown
    record: JsonObject = api.request("GET", f"/v1/{memory['kind']}s/{memory.get('asked_id', memory['id'])}")
    return {**record, "memory": shown}


def _experience_lines(experience: JsonObject) -> Iterator[Text]:
    yield Text(f"Run      {experience['source_run_id']}, {experience['outcome']}")
    yield from [Text(experience["summary"])] if experience["summary"] else []
    yield from (Text(f"  ✓ {call_line(call)}") for call in experience["path"])
