"""The ratios that Hark is held to, from one run's figures."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Console
from rich.table import Table

from benchmarks.speed.in_process import TENFOLD


@dataclass(frozen=True)
class Target:
    measure: str
    reached: float
    most: float | None = None
    least: float | None = None

    @property
    def met(self) -> bool:
        return (self.most is None or self.reached <= self.most) and self.reached >= (self.least or 0)


def report(reached: Sequence[Target], console: Console) -> None:
    table = Table("measure", "reached", "target", "", box=None)
    for target in reached:
        bound = f"at least {target.least}" if target.most is None else f"at most {target.most}"
        table.add_row(target.measure, f"{target.reached:.3g}", bound, "met" if target.met else "MISSED")
    console.print(table, f"\nOn {os.cpu_count()} cores, at a load of {os.getloadavg()[0]:.1f}.")


def targets(figures: dict[str, Any], peers: Sequence[str]) -> Iterator[Target]:
    def ratio(part: str, name: str, *others: str) -> float:
        medians = {contender: float(own["median_ms"]) for contender, own in figures[part].items()}
        return round(medians[name] / min(medians[other] for other in others), 3)

    for part, most, least, growth in (("small scope", 0.3, 1.0, 1.5), ("big scope", 0.35, 0.97, 2.0)):
        if peers:
            yield Target(f"Recall against the faster peer, {part}", ratio(part, "Hark", *peers), most=most)
        yield Target(f"Recall@5, {part}", figures[part]["Hark"]["recall_at_5"], least=least)
        if TENFOLD not in figures[part]:
            continue
        yield Target(
            f"Recall@5 with ten times the data, {part}", figures[part][TENFOLD]["recall_at_5"], least=least
        )
        yield Target(f"Recall with ten times the data, {part}", ratio(part, TENFOLD, "Hark"), most=growth)
    for verdict in ("go", "avoid"):
        reached = ratio("lessons", f"{verdict}, many", f"{verdict}, few")
        yield Target(f"Check with many lessons against few, {verdict}", reached, most=1.5)
    if peers:
        yield Target("Step against the faster peer's add", ratio("writes", "Hark", *peers), most=0.5)
    crowd = figures["many agents"]
    yield Target("Errors among concurrent agents", sum(crowd["errors"].values()), most=0)
    yield Target("Counts lost among them", crowd["lost_counts"], most=0)
    yield Target("Locks on a whole table seen", crowd["global_locks"], most=0)
