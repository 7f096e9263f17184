"""`hark replay`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hark.cli.context import console, json_option, open_instance, print_json, progress
from hark.cli.scoring import LOOK_AHEAD, SESSIONS_NOT_COUNTED, Score
from hark.domain.access import Access
from hark.domain.errors import BadInput, TooLarge

if TYPE_CHECKING:
    from hark.services import Services

_LEGEND = f"""\
right      warnings whose call then failed, or printed an error
foreseen   right warnings, against failures
recovered  failures that came back with a recovery
agreed     recoveries that brought in something used in the next {LOOK_AHEAD} calls
fit        recoveries that name no other task's file or number
briefed    build and test commands that a session's first brief had
used       commands of that brief which the session ran
Refused, cancelled and background calls are left out. So are the briefs of
each scope's first {SESSIONS_NOT_COUNTED} sessions."""
_OF_A_RULE = ("warnings", "precision", "recoveries", "agreement", "fit")
_ADVICE = {
    "right": "precision",
    "foreseen": "foreseen_share",
    "recovered": "recovery_share",
    "agreed": "agreement",
    "fit": "fit",
}


@click.command()
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--contents", is_flag=True, help="Keep output and file contents, as `hark import --contents` does."
)
@json_option
def replay(paths: tuple[Path, ...], contents: bool, as_json: bool) -> None:
    """Score memory on recorded runs.

    Sends the runs in order through start, check, step and finish, so that each sees only the earlier
    ones, and compares the advice with what happened. Takes whatever `hark import` takes. It uses a
    workspace of its own, and removes it afterwards.
    """
    from hark.cli.replaying import Replay
    from hark.formats.importers import read_runs
    from hark.formats.importers.payloads import without_contents
    from hark.memory.service import Memory

    problems: list[str] = []

    def report(problem: str) -> None:
        problems.append(problem)
        progress(problem)

    with open_instance() as instance, throwaway_workspace(instance.services) as access:
        # Lessons are found by key, so no embedder is needed.
        memory = Memory(instance.services.database, None, instance.services.memory.probe_after)
        replayed = Replay(memory, access)
        with Console(stderr=True).status("Replaying") as status:
            for count, run in enumerate(read_runs(paths, report, contents=True), 1):
                status.update(f"Replaying run {count:,}")
                try:
                    replayed.add(run if contents else without_contents(run))
                except (BadInput, TooLarge) as error:
                    report(f"{run.source}: run {run.name or run.id} was passed over. {error.message}")
    scores = replayed.files
    if not scores:
        raise BadInput("There was no run to replay. Give files that `hark import` can read.")

    total = sum(scores.values(), Score())
    rules = dict(sorted(replayed.rules.items()))
    if as_json:
        files = [{"file": name, **score.to_json()} for name, score in scores.items()]
        by_rule = [
            {"rule": name, **{key: score.to_json()[key] for key in _OF_A_RULE}}
            for name, score in rules.items()
        ]
        print_json({**total.to_json(), "files": files, "rules": by_rule, "problems": problems})
        return
    rows = [(Path(name).name, score) for name, score in scores.items()] + [("all", total)] * (len(scores) > 1)
    console.print(
        _table("file", rows, {"runs": "runs", "failures": "failures", "warnings": "warnings", **_ADVICE})
    )
    if rules:
        console.print(
            "",
            _table(
                "rule",
                rules.items(),
                dict(zip(("warnings", "right", "recoveries", "agreed", "fit"), _OF_A_RULE, strict=True)),
            ),
            sep="",
        )
    if total.commands_run:
        console.print(
            f"\nBriefs of {total.brief_characters // total.briefs:,} characters: "
            f"{_cell(total.shares['briefed_share'])} "
            f"of commands briefed, {_cell(total.shares['used_share'])} used."
        )
    console.print(f"\n{_LEGEND}", style="dim")


@contextmanager
def throwaway_workspace(services: "Services") -> Iterator[Access]:
    # If this process is killed, upkeep removes the workspace once it has expired.
    expires_at = datetime.now(UTC) + timedelta(days=1)
    workspace_id = services.database.only(
        "create_workspace", id=uuid4(), name=f"replay-{uuid4()}", is_demo=False, expires_at=expires_at
    )["id"]
    try:
        yield Access(workspace_id)
    finally:
        (services.maintenance or services.database).execute("delete_workspace", workspace_id=workspace_id)


def _table(first: str, rows: Iterable[tuple[str, Score]], columns: dict[str, str]) -> Table:
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    table.add_column(first, overflow="fold")
    for heading in columns:
        table.add_column(heading, justify="right", no_wrap=True)
    for name, score in rows:
        table.add_row(Text(name), *(_cell(score.to_json()[figure]) for figure in columns.values()))
    return table


def _cell(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:,}" if isinstance(figure, int) else f"{figure:.1%}"
