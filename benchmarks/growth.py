"""How requests slow down as a run and a lesson's evidence grow, and how fast upkeep works.

Usage: python -m benchmarks.growth

Requests go through the API in this process, to an embedded Postgres whose statistics come from short runs.
Exits with 1 when a target is missed. docs/performance.md has the method.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import click
import psycopg
from rich.console import Console

from benchmarks.speed.copying import copy_run
from benchmarks.speed.corpus import Corpus, path_of
from benchmarks.speed.loading import OUTPUT, dead_end, load_experiences
from benchmarks.speed.targets import Target, report
from benchmarks.speed.timing import WARM_UP, interleaved
from hark.api.events import InProcessTransport
from hark.domain import limits
from hark.domain.access import Access
from hark.local.instance import LocalInstance
from hark.local.postgres import EmbeddedPostgres
from hark.memory.derivation import experience_id
from hark.memory.governance.erasure import erase_run
from hark.memory.governance.policies import Policy
from hark.settings import Settings

TASK = "Count last month's late invoices"
# What the large deployment in docs/performance.md finishes in a minute, over the 45 s of a round of upkeep.
_RUNS_A_SECOND = 6_000 / 45


class Subject:
    def __init__(self, instance: LocalInstance, owner_url: str) -> None:
        self.instance, self.owner_url = instance, owner_url
        self.access = instance.services.keys.authenticate(instance.key)
        self.api = InProcessTransport(instance.api, instance.key)

    def sql(self, statement: str) -> None:
        with psycopg.connect(self.owner_url, autocommit=True) as connection:
            connection.execute(statement)

    def open_run(self, environment: str, steps: int) -> str:
        """One step in 25 fails, the first as it does in every run."""
        run_id: str = self.api.request("POST", "/v1/runs", {"scope": _scope(environment), "task": TASK})["id"]
        for first in range(0, steps, 500):
            self.add_steps(run_id, [_step(number) for number in range(first, min(steps, first + 500))])
        return run_id

    def add_steps(self, run_id: str, steps: list[dict[str, Any]]) -> None:
        """As a client's outbox does for a run that has finished."""
        run = {"id": run_id, "scope": _scope("any"), "task": TASK, "partial": True, "keep_scope": True}
        answer = self.api.request("POST", "/v1/imports", {"runs": [run | {"steps": steps}]})
        if answer["steps"] != len(steps):
            raise RuntimeError(f"Steps were not stored: {answer}")

    def step(self, run_id: str, number: int) -> None:
        self.api.request("POST", f"/v1/runs/{run_id}/steps", _step(number))

    def finish(self, run_id: str) -> None:
        self.api.request("POST", f"/v1/runs/{run_id}/finish", {"outcome": "succeeded"})

    def show(self, run_id: str) -> None:
        """Every page."""
        after = 0
        while after is not None:
            after = self.api.request("GET", f"/v1/runs/{run_id}", query={"after": after})["next_after"]

    def invalidate(self, run_id: str) -> None:
        path = f"/v1/experiences/{experience_id(UUID(run_id))}/invalidate"
        self.api.request("POST", path, {"reason": "Measured"})

    def erase(self, run_id: str) -> None:
        interval = self.instance.services.memory.probe_after
        self.instance.maintenance.transaction(
            lambda tx: erase_run(tx, self.access, UUID(run_id), None, interval)
        )


def _scope(environment: str) -> dict[str, str]:
    return {"skill": "reporting", "workflow": "growth", "environment": environment}


def _step(number: int) -> dict[str, Any]:
    call, result = dead_end(number // 25)
    if number % 25:
        return path_of(number)[2].to_json() | {"id": uuid4().hex, "ok": True, "output": OUTPUT}
    return call.to_json() | {"id": uuid4().hex, "ok": False, "output": result.output}


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _compared(measure: str, milliseconds: Mapping[Any, float], most: float) -> Target:
    """The second against the first."""
    click.echo(f"{measure}: " + ", ".join(f"{ms:,.1f} ms ({name})" for name, ms in milliseconds.items()))
    first, second = milliseconds.values()
    return Target(measure, second / first, most=most)


def _medians(contenders: Mapping[str, Callable[[int], object]], rounds: int) -> dict[str, float]:
    return {name: timed.figures()["median_ms"] for name, timed in interleaved(contenders, rounds).items()}


def long_runs(subject: Subject, rounds: int) -> Iterator[Target]:
    # With room for the late steps.
    sizes = (limits.STEPS_PER_RUN // 10 - 10, limits.STEPS_PER_RUN - 100)
    runs = [{size: subject.open_run(uuid4().hex, size) for size in sizes} for _ in range(rounds)]
    for name, work in (("Finish", subject.finish), ("Show", subject.show)):
        taken = [{size: 1000 * _seconds(partial(work, run)) for size, run in pair.items()} for pair in runs]
        medians = {f"{size:,} steps": statistics.median(each[size] for each in taken) for size in sizes}
        yield _compared(f"{name}, on a run ten times as long", medians, 12)

    def late(run_id: str, number: int) -> None:
        subject.add_steps(run_id, [_step(number)])

    lates = {f"{size:,} steps": partial(late, run_id) for size, run_id in runs[0].items()}
    yield _compared("A late step, on a run ten times as long", _medians(lates, 70), 12)
    # Each has calls of its own, so that neither finds them read already.
    ordinary = partial(subject.step, subject.open_run("open", sizes[0]))
    both = {"ordinary": lambda n: ordinary(20_000 + n), "late": lambda n: late(runs[0][sizes[0]], 30_000 + n)}
    yield _compared("A late step against an ordinary one", _medians(both, 200), 2)


def much_evidence(subject: Subject, rounds: int) -> Iterator[Target]:
    runs = {}
    for size in (500, 5_000):
        first, *runs[size] = (subject.open_run(f"evidence-{size}", 3) for _ in range(1 + WARM_UP + rounds))
        subject.finish(first)
        copy_run(subject.owner_url, UUID(first), size - 1)

    def on_each(work: Callable[[str], None], own: list[str], number: int) -> None:
        work(own[number])

    for work in (subject.finish, subject.invalidate, subject.erase):
        contenders = {f"{size:,} runs": partial(on_each, work, own) for size, own in runs.items()}
        measure = f"{work.__name__.capitalize()}, with ten times the evidence"
        yield _compared(measure, _medians(contenders, rounds), 1.2)
        if work == subject.invalidate:
            # So that the erasures have evidence to take back.
            for size, own in runs.items():
                own[:] = (subject.open_run(f"evidence-{size}", 3) for _ in own)
                for run_id in own:
                    subject.finish(run_id)


def upkeep(subject: Subject, count: int) -> Iterator[Target]:
    services = subject.instance.services
    services.upkeep.run()

    def rate(measure: str, chore: str) -> Target:
        began = time.perf_counter()
        done = services.upkeep.run()[chore] or 0
        return Target(
            f"{measure}, a second", round(done / (time.perf_counter() - began)), least=round(_RUNS_A_SECOND)
        )

    workspace_id = Access(services.keys.workspace("unembedded")).workspace_id
    load_experiences(subject.owner_url, workspace_id, Corpus([count // 20] * 20), with_steps=False)
    subject.sql(
        "UPDATE hark.experiences SET space = NULL, embedding = NULL, group_id = NULL WHERE space = 'prepared'"
    )
    yield rate("Vectors filled in", "vectors_filled")

    run_id = subject.open_run("retired", 20)
    subject.finish(run_id)
    copy_run(subject.owner_url, UUID(run_id), count - 1)
    policy = Policy("erase", environment="retired")
    services.database.execute(
        "add_policy", workspace_id=subject.access.workspace_id, id=policy.id, **vars(policy)
    )
    yield rate("Runs of 20 steps erased by a policy", "runs_erased")


@click.command(help=__doc__)
@click.option("--rounds", default=3, type=click.IntRange(min=1), help="Pairs of long runs.")
def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory(prefix="hark-benchmark-") as name:
        Path(name).chmod(0o711)
        home = Path(name) / "home"
        with (
            EmbeddedPostgres(home) as postgres,
            LocalInstance(Settings({"HARK_HOME": str(home)})) as instance,
        ):
            instance.prepare_embedder()
            subject = Subject(instance, postgres.maintenance_url)
            for _ in range(50):
                subject.finish(subject.open_run("short", 3))
            subject.sql("ANALYZE")
            for table in ("steps", "step_contents", "step_readings"):
                subject.sql(f"ALTER TABLE hark.{table} SET (autovacuum_enabled = false)")
            reached = [*long_runs(subject, rounds), *much_evidence(subject, 100), *upkeep(subject, 2_000)]
    report(reached, Console(highlight=False))
    sys.exit(not all(target.met for target in reached))


if __name__ == "__main__":
    main()
