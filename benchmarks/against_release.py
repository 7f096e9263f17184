"""Time for 16 agents' runs, and for an import, as multiples of release 0ea5e2b's.

Usage: python -m benchmarks.against_release [--rounds N] [FILE]...   (recorded runs to import)

Each version has its own embedded Postgres and the local embedder, and they take turns. Exits with 1 when a
target is missed. docs/performance.md has the method.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import click
from rich.console import Console

from benchmarks.speed.served import Agent, new_scope, running_server, task_of
from benchmarks.speed.targets import Target, report
from benchmarks.speed.versions import both_versions, environ_of
from hark.discovery import key_path
from hark.hosted.models.embedders import open_embedder

AGENTS, RUNS_EACH = 16, 10
_PATIENCE = {"HARK_DATABASE_TIMEOUT_SECONDS": "60"}


def agents_seconds(url: str, key: str) -> float:
    """In one scope. Every run has a task of its own, and meets the failure that all the others do."""
    scope = new_scope()

    def work(place: int) -> None:
        with closing(Agent(url, key, scope)) as agent:
            for number in range(place * RUNS_EACH, (place + 1) * RUNS_EACH):
                agent.whole_run(f"{task_of('Count', number)} in {scope.environment}", number)

    began = time.perf_counter()
    with ThreadPoolExecutor(AGENTS) as pool:
        list(pool.map(work, range(AGENTS)))
    return time.perf_counter() - began


def agents(versions: Mapping[str, Path], rounds: int) -> Target:
    # The release has one process and no option for more.
    options = {"release": [], "now": ["--workers", str(os.cpu_count())]}
    with ExitStack() as stack:
        servers = {}
        for name, version in versions.items():
            home = str(version / "served")
            environ = environ_of(version, HARK_HOME=home, **_PATIENCE)
            url = stack.enter_context(running_server(environ, *options[name]))
            servers[name] = url, Path(key_path(home)).read_text().strip()
        _warm_up, *taken = (
            {name: agents_seconds(*server) for name, server in servers.items()} for _ in range(rounds + 1)
        )
    for name in versions:
        seconds = statistics.median(each[name] for each in taken)
        click.echo(f"{name:8}{seconds:6.2f} s, {7 * AGENTS * RUNS_EACH / seconds:.0f} requests a second")
    ratio = statistics.median(each["now"] / each["release"] for each in taken)
    return Target(f"Time for {AGENTS} agents' runs", ratio, most=0.5)


def importing(versions: Mapping[str, Path], paths: Sequence[Path]) -> Target:
    taken = {}
    for name, version in versions.items():
        environ = environ_of(version, HARK_HOME=str(version / "imported"), **_PATIENCE)
        command = [sys.executable, "-m", "hark", "import", "--json", *map(str, paths)]
        began, used = time.perf_counter(), _children_seconds()
        counts = json.loads(subprocess.check_output(command, env=environ))
        taken[name] = time.perf_counter() - began
        click.echo(f"{name:8}{taken[name]:6.1f} s, {_children_seconds() - used:.1f} s of processor, {counts}")
    return Target("Time for the import", taken["now"] / taken["release"], most=0.4)


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--rounds", default=5, type=click.IntRange(min=0), help="Of the agents' runs. 0 leaves them out."
)
def main(paths: Sequence[Path], rounds: int) -> None:
    open_embedder("local", lambda _: None).prepare(click.echo)
    with tempfile.TemporaryDirectory(prefix="hark-benchmark-") as name:
        Path(name).chmod(0o711)
        versions = both_versions(Path(name))
        reached = [agents(versions, rounds)] if rounds else []
        reached += [importing(versions, paths)] if paths else []
    report(reached, Console(highlight=False))
    sys.exit(not all(target.met for target in reached))


if __name__ == "__main__":
    main()
