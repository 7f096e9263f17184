"""`hark replay`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import click
from rich.console import Console
from rich.table import Table

from hark.cli.context import console, json_option, open_instance, print_json, progress
from hark.cli.scoring import LOOK_AHEAD, Score, agrees
from hark.domain.access import Access
from hark.domain.errors import BadInput, TooLarge
from hark.domain.limits import STEPS_PER_RUN, TASK_CHARACTERS
from hark.domain.recordings import RecordedRun
from hark.domain.runs import Call

if TYPE_CHECKING:
    from hark.memory.service import Memory
    from hark.services import Services

_HEADINGS = ("runs", "failures", "warnings", "right", "foreseen", "recovered", "agreed")
_LEGEND = f"""\
right      warnings whose call then failed
foreseen   failures that had a warning
recovered  failures that came back with a recovery
agreed     recoveries that brought in something which the agent used in its next {LOOK_AHEAD} calls"""


@click.command()
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@json_option
def replay(paths: tuple[Path, ...], as_json: bool) -> None:
    """Score memory on recorded runs.

    Sends the runs in order through start, check, step and finish, so that each sees only the earlier
    ones, and compares the advice with what happened. Takes whatever `hark import` takes. It uses a
    workspace of its own, and removes it afterwards.
    """
    from hark.formats.importers import read_runs
    from hark.memory.service import Memory

    scores: dict[str, Score] = defaultdict(Score)
    problems: list[str] = []

    def report(problem: str) -> None:
        problems.append(problem)
        progress(problem)

    with open_instance() as instance, _throwaway_workspace(instance.services) as access:
        # Lessons are found by key, so no embedder is needed.
        memory = Memory(instance.services.database, None, instance.services.memory.probe_after)
        with Console(stderr=True).status("Replaying") as status:
            for count, run in enumerate(read_runs(paths, report), 1):
                status.update(f"Replaying run {count:,}")
                try:
                    scores[run.source] += replay_run(memory, access, run)
                except (BadInput, TooLarge) as error:
                    report(f"{run.source}: run {run.name or run.id} was passed over. {error.message}")
    if not scores:
        raise BadInput("There was no run to replay. Give files that `hark import` can read.")

    total = sum(scores.values(), Score())
    if as_json:
        files = [{"file": name, **score.to_json()} for name, score in scores.items()]
        print_json({**total.to_json(), "files": files, "problems": problems})
    else:
        console.print(_table(scores, total))
        console.print(f"\n{_LEGEND}", style="dim")


def replay_run(memory: "Memory", access: Access, run: RecordedRun) -> Score:
    run_id = memory.start(access, run.scope, run.task[:TASK_CHARACTERS], revision=run.revision)["id"]
    steps = run.steps[:STEPS_PER_RUN]
    score = Score(runs=1, steps=len(steps))
    for place, step in enumerate(steps, 1):
        warned = memory.check(access, run_id, step.call) is not None
        recovery = memory.step(access, run_id, step.call, step.result).recovery
        score.failures += not step.result.ok
        score.warnings += warned
        score.foreseen += warned and not step.result.ok
        if recovery:
            score.recoveries += 1
            advised = Call.from_json(recovery["calls"][-1])
            score.agreeing += agrees(step.call, advised, steps[place : place + LOOK_AHEAD])
    memory.finish(access, run_id, run.outcome.value, run.summary)
    return score


@contextmanager
def _throwaway_workspace(services: "Services") -> Iterator[Access]:
    # If this process is killed, upkeep removes the workspace once it has expired.
    expires_at = datetime.now(UTC) + timedelta(days=1)
    workspace_id = services.database.only(
        "create_workspace", id=uuid4(), name=f"replay-{uuid4()}", is_demo=False, expires_at=expires_at
    )["id"]
    try:
        yield Access(workspace_id)
    finally:
        (services.maintenance or services.database).execute("delete_workspace", workspace_id=workspace_id)


def _table(scores: dict[str, Score], total: Score) -> Table:
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    table.add_column("file", overflow="fold")
    for heading in _HEADINGS:
        table.add_column(heading, justify="right", no_wrap=True)
    for name, score in scores.items():
        table.add_row(Path(name).name, *_cells(score))
    if len(scores) > 1:
        table.add_row("all", *_cells(total), style="bold")
    return table


def _cells(score: Score) -> list[str]:
    shares = ["-" if share is None else f"{share:.1%}" for share in score.shares.values()]
    return [f"{score.runs:,}", f"{score.failures:,}", f"{score.warnings:,}", *shares]
