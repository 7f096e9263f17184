"""`hark demo`: a cold run, a warm one, and one after the memory is invalidated."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import click
from rich import box
from rich.table import Table
from rich.text import Text

from hark.cli.context import console, every_item, json_option, open_instance, print_json
from hark.cli.investigate import run_to_end
from hark.cli.rendering import counted, status_text
from hark.domain.access import Access
from hark.domain.errors import NotFound
from hark.domain.transport import Transport
from hark.hosted.runs.jobs import Job

_TITLES = ("1. No memory", "2. With memory", "3. Memory invalidated")


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """Three investigations of a real database, in a fresh workspace."""
    from hark.api.events import InProcessTransport

    workspace = f"demo-{uuid4().hex[:8]}"
    with open_instance() as instance:
        plan = instance.services.investigations.catalog.demo()
        if plan is None:
            raise NotFound(
                "No installed workflow has a [demo] table. `hark workflow list` shows what is wrong."
            )
        instance.prepare_investigations()
        access = Access(instance.services.keys.workspace(workspace))
        api = InProcessTransport(instance.api, access)
        job = Job(plan.workflow, plan.environment)

        runs = [run_to_end(instance, access, job, task) for task in (plan.task, plan.related_task)]
        asked = {"scope": runs[0]["scope"], "task": plan.unrelated_task, "explain": True}
        unrelated = api.request("POST", "/v1/recall", asked) | {"task": plan.unrelated_task}
        _invalidate_everything(api)
        runs.append(run_to_end(instance, access, job, plan.related_task))
        audit = list(every_item(api, "/v1/audit"))

    if as_json:
        reports = [run["report"] for run in runs]
        print_json({"runs": reports, "workspace": workspace, "unrelated": unrelated, "audit": audit})
    else:
        console.print(_side_by_side(runs))
        console.print(*_closing_lines(runs, unrelated, audit, workspace), sep="\n")
    if any(run["status"] != "succeeded" for run in runs):
        raise SystemExit(1)


def _invalidate_everything(api: Transport) -> None:
    for path in ("/v1/lessons", "/v1/experiences"):
        for memory in list(every_item(api, path, {"state": "active"})):
            api.request("POST", f"{path}/{memory['id']}/invalidate", {"reason": "To show a run without it"})


def _side_by_side(runs: Sequence[Any]) -> Table:
    numbers = {run["id"]: number for number, run in enumerate(runs, 1)}
    table = Table(box=box.ROUNDED, show_lines=True, width=min(console.width, 132))
    table.add_column("", style="dim", no_wrap=True)
    for title in _TITLES:
        table.add_column(title, ratio=1, overflow="fold")
    table.add_row("Task", *(Text(run["task"]) for run in runs))
    table.add_row("Memory", *(_memory_cell(run, numbers) for run in runs))
    table.add_row("Steps", *(_steps_cell(run) for run in runs))
    table.add_row("Result", *(_result_cell(run) for run in runs))
    return table


def _memory_cell(run: Any, numbers: dict[str, int]) -> Text:
    lines = [
        f"recalled run {numbers[found['source_run_id']]}\nsimilarity {found['similarity']:.2f}\n"
        f"threshold  {run['threshold']:.2f}"
        for found in run["experiences"]
    ]
    return Text("\n".join(lines), "cyan") if lines else Text("nothing recalled", "dim")


def _steps_cell(run: Any) -> Text:
    lines = [Text(f"⊘ {tool}\n  withheld", "cyan") for tool in run["report"]["withheld"]]
    for step in run["steps"]:
        failure = f"\n  {step['failure_kind']} {step['error_code'] or ''}"
        lines.append(Text(f"✓ {step['tool']}") if step["ok"] else Text(f"✗ {step['tool']}{failure}", "red"))
    return Text("\n").join(lines)


def _result_cell(run: Any) -> Text:
    report = run["report"]
    totals = f"{counted(report['tool_calls'], 'call')}, {counted(report['failures'], 'failure')}"
    return Text.assemble(status_text(run["status"]), "\n", (totals, "bold"))


def _closing_lines(runs: Sequence[Any], unrelated: Any, audit: Sequence[Any], workspace: str) -> list[Text]:
    warm = runs[1]
    nearest = max((item["similarity"] for item in unrelated["misses"]), default=None)
    missed = "" if nearest is None else f" (nearest {nearest:.2f}, threshold {unrelated['threshold']:.2f})"
    recalled = counted(len(unrelated["experiences"]), "experience")
    used = dict.fromkeys(f"{use['memory_kind']} {use['memory_id']}" for use in warm["uses"])
    return [
        Text.assemble("\n", ("Diagnosis of run 2. ", "bold"), warm["summary"] or ""),
        *(Text(notice, "dim") for notice in warm["report"]["notices"]),
        Text.assemble(
            "\n", ("An unrelated task ", "bold"), f"recalled {recalled}{missed}: {unrelated['task']}"
        ),
        Text.assemble("\n", ("The audit trail ", "bold"), f"holds {counted(len(audit), 'invalidation')}."),
        *(Text(f"  Run 2 used {memory}") for memory in used),
        Text(f"  hark show {warm['id']} --workspace {workspace}", "dim"),
    ]
