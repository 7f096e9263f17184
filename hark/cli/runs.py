"""`hark runs`, `hark show` and `hark invalidate`."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from uuid import UUID

import click
from rich.table import Table
from rich.text import Text

from hark.cli.context import console, every_item, json_option, open_api, print_json, workspace_option
from hark.cli.rendering import call_line, counted, report_lines, status_text
from hark.domain.errors import BadInput, NotFound
from hark.domain.transport import Transport
from hark.memory.recall.wording import one_line

_KINDS = ("lessons", "runs", "notes", "experiences")
SHORT_ID = 8


@click.command()
@click.option("--skill")
@click.option("--workflow")
@click.option("--environment")
@click.option("--status", type=click.Choice(["running", "succeeded", "failed", "unknown", "cancelled"]))
@click.option("--search", metavar="TEXT", help="Only runs whose task holds this text.")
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
    """Show a run, a lesson, an experience or a note. The start of an id will do."""
    with open_api(workspace) as api:
        kind, found = find(api, reference)
        while found.get("next_after"):
            more = api.request("GET", f"/v1/runs/{found['id']}", query={"after": found["next_after"]})
            found |= {"steps": found["steps"] + more["steps"], "next_after": more["next_after"]}
    if as_json:
        print_json(found)
    else:
        console.print(*(report_lines(found) if kind == "runs" else _memory_lines(kind, found)), sep="\n")


@click.command()
@click.argument("references", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", required=True, help="Kept in the audit trail.")
@workspace_option
@json_option
def invalidate(references: Sequence[str], reason: str, workspace: str | None, as_json: bool) -> None:
    """Take lessons, experiences or notes out of use. A run's id names its experience.

    With --json, it prints one object for each.
    """
    with open_api(workspace) as api:
        # All are found first, so that a mistyped id leaves nothing half done.
        for kind, memory_id in [_memory_named(api, reference) for reference in references]:
            memory = api.request("POST", f"/v1/{kind}/{memory_id}/invalidate", {"reason": reason})
            if as_json:
                print_json(memory)
            else:
                click.echo(f"Invalidated {kind[:-1]} {memory_id}. `hark show` still reads it.")


def _memory_named(api: Transport, reference: str) -> tuple[str, str]:
    kind, found = find(api, reference)
    if kind != "runs":
        return kind, found["id"]
    if found["experience_id"] is None:
        raise BadInput(f"Run {found['id']} has not finished, so nothing was learned from it yet.")
    return "experiences", found["experience_id"]


def find(api: Transport, reference: str, kinds: Sequence[str] = _KINDS) -> tuple[str, Any]:
    try:
        full_id = str(UUID(reference))
    except ValueError:
        full_id = _completed(api, reference.strip().lower(), kinds)
    for kind in kinds:
        try:
            return kind, api.request("GET", f"/v1/{kind}/{full_id}")
        except NotFound:
            continue
    raise NotFound(f"None of this workspace's {', '.join(kinds)} has the id {full_id}.")


def _completed(api: Transport, start: str, kinds: Sequence[str]) -> str:
    if len(start) < 6 or start.strip("0123456789abcdef-"):
        raise BadInput("ID should be a UUID, or its first six characters or more, as `hark runs` shows.")
    for kind in kinds:
        ids = [item["id"] for item in every_item(api, f"/v1/{kind}") if item["id"].startswith(start)]
        if len(ids) > 1:
            raise BadInput(f"{start} begins several ids: {', '.join(ids[:5])}. Give more of it.")
        if ids:
            return str(ids[0])
    raise NotFound(f"No id in this workspace begins with {start}.")


def _memory_lines(kind: str, memory: Any) -> Iterator[Text]:
    name = memory.get("kind", kind[:-1]).replace("_", " ").capitalize()
    yield Text(f"{name} {memory['id']} ({memory['state']})", "bold")
    yield Text(" / ".join(memory["scope"].values()), "dim")
    if memory["invalidated_at"]:
        yield Text(
            f"Invalidated on {memory['invalidated_at'][:10]}: {memory['invalidation_reason']}", "yellow"
        )
    yield Text()
    if kind == "notes":
        yield Text(f"{memory['author']}: {memory['text']}")
    elif kind == "experiences":
        yield Text(f"Run {memory['source_run_id']}, {memory['outcome']}: {memory['task']}")
        yield from [Text(memory["summary"])] if memory["summary"] else []
        yield from (Text(f"  ✓ {call_line(call)}") for call in memory["path"])
    else:
        yield from _lesson_lines(memory)
    for use in memory["uses"][:20]:
        yield Text(
            f"  {use['effect']:<9} run {use['run_id'][:SHORT_ID]}  {one_line(use['task'], 60)}", "cyan"
        )


def _lesson_lines(lesson: Any) -> Iterator[Text]:
    yield Text(f"Covers   {lesson['pattern']}")
    yield Text(f"Failure  {lesson['failure']['kind']}: {lesson['failure']['fingerprint']}")
    yield from (Text(f"Worked   {call_line(call, 200)}", "green") for call in lesson["calls"])
    # Each run lost a call, even where another lesson is charged with it.
    supporting = lesson["supporting_runs"]
    yield Text(
        f"Cost     {counted(max(lesson['calls_lost'], supporting), 'call')} in {counted(supporting, 'run')}"
    )
    if lesson["next_probe_at"]:
        yield Text(f"Probe    due on {lesson['next_probe_at'][:10]}")
    yield Text()
    for item in lesson["evidence"][:20]:
        side = "withdrawn" if item["withdrawn"] else "for" if item["supports"] else "against"
        place = f"run {item['run_id'][:SHORT_ID]}, step {item['step']}"
        yield Text(f"  {side:<9} {place}  {one_line(item['task'], 60)}")
