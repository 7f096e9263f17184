"""The ratios that Hark is held to, from one run's figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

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


def targets(figures: dict[str, Any], peers: Sequence[str]) -> Iterator[Target]:
    def ratio(part: str, name: str, *others: str) -> float:
        medians = {contender: float(own["median_ms"]) for contender, own in figures[part].items()}
        return round(medians[name] / min(medians[other] for other in others), 3)

    for part, least, growth in (("small scope", 1.0, 1.5), ("big scope", 0.97, 2.0)):
        if peers:
            yield Target(f"Recall against the faster peer, {part}", ratio(part, "Hark", *peers), most=0.4)
        yield Target(f"Recall@5, {part}", figures[part]["Hark"]["recall_at_5"], least=least)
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
