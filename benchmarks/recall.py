"""Measures recall, check and step against mem0 and LangGraph's store, on one embedded Postgres.

The peers are no dependency of Hark: install benchmarks/requirements.txt in an environment of its own.
Exits with 1 when a target is missed. docs/performance.md has the method.
"""

import json
import os
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.table import Table

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.speed import in_process, served
from benchmarks.speed.bench import open_bench
from benchmarks.speed.targets import Target, report, targets
from hark.domain.errors import HarkError

PACKAGES = {"mem0": "mem0ai", "LangGraph": "langgraph-checkpoint-postgres"}
say = partial(click.echo, err=True)


def peer_versions() -> dict[str, str]:
    try:
        return {name: version(package) for name, package in PACKAGES.items()}
    except PackageNotFoundError as error:
        raise click.UsageError(
            f"{error.name} is not installed. Install benchmarks/requirements.txt, or pass --no-peers."
        ) from None


def measure(
    home: Path | None, scale: float, rounds: int, peers: list[str], with_tenfold: bool
) -> dict[str, Any]:
    with ExitStack() as stack:
        if home is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hark-benchmark-")))
            folder.chmod(0o711)
            home = folder / "home"
        bench = open_bench(stack, home, scale, peers, say, with_tenfold=with_tenfold)
        say("Measuring in process")
        figures: dict[str, Any] = {
            "small scope": in_process.small_scopes(bench, rounds),
            "big scope": in_process.big_scope(bench, rounds),
            "lessons": in_process.lessons(bench, rounds),
            "writes": in_process.writes(bench, rounds),
        }
        say("Measuring over HTTP")
        with served.serving(bench.hark.store, bench.hark.key, home / "server") as server:
            figures["over HTTP"] = served.one_agent(server, max(2, rounds // 4))
            figures["many agents"] = served.many_agents(server, max(1, rounds // 50))
        return figures


def show(figures: dict[str, Any], reached: list[Target]) -> None:
    console = Console(highlight=False)
    for part, rows in figures.items():
        if part == "many agents":
            console.print(f"{part}: {json.dumps(rows)}\n", markup=False)
            continue
        table = Table(part, *next(iter(rows.values())), box=None)
        for name, row in rows.items():
            table.add_row(name, *map(str, row.values()))
        console.print(table, "")
    report(reached, console)


@click.command(help=__doc__)
@click.option("--scale", default=1.0, type=click.FloatRange(min=0.01), help="1 is 50,000 and 500,000 rows.")
@click.option("--rounds", default=500, type=click.IntRange(10, 5_000), help="Timed calls of each contender.")
@click.option("--home", type=click.Path(file_okay=False, path_type=Path), help="Keep the loaded data here.")
@click.option("--no-peers", is_flag=True, help="Measure Hark and the bare statement alone.")
@click.option("--no-tenfold", is_flag=True, help="Leave out the larger store, which is most of the loading.")
@click.option("--json", "as_json", is_flag=True)
def main(
    scale: float, rounds: int, home: Path | None, no_peers: bool, no_tenfold: bool, as_json: bool
) -> None:
    peers = {} if no_peers else peer_versions()
    try:
        figures = measure(home, scale, rounds, list(peers), not no_tenfold)
    except HarkError as error:
        raise click.ClickException(error.message) from error
    reached = list(targets(figures, list(peers)))
    machine = {"cores": os.cpu_count(), "load": round(os.getloadavg()[0], 1)}
    if as_json:
        run = {"scale": scale, "rounds": rounds, "peers": peers, **machine}
        verdicts = [asdict(target) | {"met": target.met} for target in reached]
        click.echo(json.dumps({"run": run, "figures": figures, "targets": verdicts}, indent=2))
    else:
        show(figures, reached)
    sys.exit(not all(target.met for target in reached))


if __name__ == "__main__":
    main()
