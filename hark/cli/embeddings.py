"""`hark calibrate` and `hark reembed`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich.console import Console
from rich.table import Table

from hark.cli.context import console, json_option, open_instance, print_json, progress
from hark.domain.embeddings import Embedder
from hark.domain.errors import BadInput, Unavailable
from hark.settings import Settings

if TYPE_CHECKING:
    from hark.store.database import Database


@click.command()
@click.argument("examples", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Print the result and store nothing.")
@click.option("--reset", is_flag=True, help="Go back to the embedder's default threshold.")
@json_option
def calibrate(examples: Path | None, dry_run: bool, reset: bool, as_json: bool) -> None:
    """Set the embedder's recall threshold from example tasks.

    EXAMPLES is JSON, {"groups": [["a task", "a rewording"], ["another task"]]}: tasks in one group are
    related, and the rest are not. The default is a bundled, model-written set.
    """
    from hark.memory.recall import spaces
    from hark.memory.recall.calibration import read_examples

    if reset and (examples or dry_run):
        raise BadInput("--reset takes no examples and no --dry-run.")
    groups = read_examples(examples) if examples else None
    with _store_and_embedder() as (database, embedder):
        before = spaces.space_status(database, embedder).threshold
        if reset:
            spaces.forget_calibration(database, embedder)
            if as_json:
                print_json(
                    {"space": embedder.space, "threshold": embedder.default_threshold, "previous": before}
                )
            else:
                console.print(f"The threshold of {embedder.space} is {embedder.default_threshold:.2f} again.")
            return
        result = spaces.calibrate(None if dry_run else database, embedder, groups)
    if as_json:
        report = asdict(result)
        print_json(
            {
                "space": embedder.space,
                **report.pop("chosen"),
                "previous": before,
                "stored": not dry_run,
                **report,
            }
        )
        return
    table = Table("Threshold", "Precision", "Recall", "", box=None)
    for score in result.curve:
        precision = "-" if score.precision is None else f"{score.precision:.0%}"
        mark = "best F1" if score == result.chosen else ""
        table.add_row(
            f"{score.threshold:.2f}", precision, f"{score.recall:.0%}", mark, style="bold" if mark else ""
        )
    pairs = f"{result.related_pairs} related and {result.unrelated_pairs} unrelated pairs"
    console.print(f"{embedder.space}, on {pairs}:", soft_wrap=True)
    console.print(table)
    verb = "would be" if dry_run else "is now"
    console.print(f"The threshold {verb} {result.chosen.threshold:.2f} (from {before:.2f}).")


@click.command()
@click.option("--dry-run", is_flag=True, help="Only say what cannot be recalled.")
@json_option
def reembed(dry_run: bool, as_json: bool) -> None:
    """Move every experience to the current embedder. Safe to stop and run again."""
    from hark.memory.recall import spaces

    with _store_and_embedder() as (database, embedder):
        waiting = sum(spaces.space_status(database, embedder).unreachable.values())
        moved = 0 if dry_run else _move(database, embedder, waiting)
        status = spaces.space_status(database, embedder)
    if as_json:
        remaining = sum(status.unreachable.values())
        print_json(
            {"space": status.space, "moved": moved, "reachable": status.reachable, "remaining": remaining}
        )
        return
    if not dry_run:
        console.print(f"Moved {moved} of {waiting} to {status.space}.")
    reach = f"Every experience can be recalled ({status.reachable})."
    console.print(status.warning or reach, soft_wrap=True)
    if not status.calibrated:
        console.print(f"Its threshold, {status.threshold:.2f}, is uncalibrated. Run `hark calibrate`.")


def _move(database: "Database", embedder: Embedder, total: int) -> int:
    from rich.progress import Progress

    from hark.memory.recall import spaces

    stderr = Console(stderr=True)
    with Progress(console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task("Embedding", total=total)
        try:
            return spaces.reembed(database, embedder, progress=lambda: bar.advance(task))
        except Unavailable as error:
            done = (
                f"{bar.tasks[0].completed:.0f} of {total} were moved; run `hark reembed` again for the rest."
            )
            raise Unavailable(f"{error.message} {done}") from error


@contextmanager
def _store_and_embedder() -> Iterator[tuple["Database", Embedder]]:
    settings = Settings()
    if settings.text("HARK_URL") and settings.database_url is None:
        raise BadInput(
            "This works on a database, not through HARK_URL. Set HARK_DATABASE_URL and HARK_EMBEDDER to the "
            "server's, or unset HARK_URL to work on the local store."
        )
    with open_instance(settings) as instance:
        embedder = instance.services.memory.index.embedder
        assert embedder is not None
        embedder.prepare(progress)
        yield instance.services.database, embedder
